//! An identifier's kind and firmness, in one byte.

use std::borrow::Cow;

/// The kinds that this release finds. The first eight belong to one person; a family or an office may share the rest.
pub(super) const KINDS: [&str; 14] = [
    "CPF", "SSN", "ITIN", "RG", "CNH", "PIS", "CNS", "VOTER_ID", "CNPJ", "PASSPORT", "DOCUMENT",
    "EMAIL", "PHONE", "PIX_KEY",
];
pub(super) const CPF: usize = 0;
pub(super) const SSN: usize = 1;
const DOCUMENTS: usize = 8;
const CNPJ: usize = 8;
/// Six bits.
const MOST_KINDS: usize = 64;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Tag(u8);

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Firmness {
    /// Counts nobody.
    Doubtful,
    /// Counts in the upper estimate.
    Likely,
    /// Counts in the floor too.
    Confirmed,
}

/// Numbers the kinds: first [`KINDS`], then those that only a later release's events have.
#[derive(Clone, Debug, Default)]
pub(super) struct Kinds {
    unknown: Vec<String>,
}

impl Kinds {
    /// Unknown kinds past the last number share it.
    pub fn tag(&mut self, kind: &str, firmness: Firmness) -> Tag {
        let unknown = self.unknown.iter().map(String::as_str);
        let number = KINDS.into_iter().chain(unknown).position(|name| name == kind);
        let number = number.unwrap_or_else(|| {
            if KINDS.len() + self.unknown.len() < MOST_KINDS {
                self.unknown.push(kind.into());
            }
            KINDS.len() + self.unknown.len() - 1
        });
        Tag((number as u8) << 2 | firmness as u8)
    }

    pub fn name(&self, tag: Tag) -> Cow<'static, str> {
        match KINDS.get(tag.kind()) {
            Some(&name) => name.into(),
            None => self.unknown[tag.kind() - KINDS.len()].clone().into(),
        }
    }
}

impl Tag {
    pub fn kind(self) -> usize {
        usize::from(self.0 >> 2)
    }

    pub fn firmness(self) -> Firmness {
        [Firmness::Doubtful, Firmness::Likely, Firmness::Confirmed][usize::from(self.0 & 3)]
    }

    pub fn is_document(self) -> bool {
        self.kind() < DOCUMENTS
    }

    /// A company is not a data subject.
    pub fn is_company(self) -> bool {
        self.kind() == CNPJ
    }
}

impl Firmness {
    pub fn of(is_confirmed: bool, is_doubtful: bool) -> Self {
        match (is_confirmed, is_doubtful) {
            (true, _) => Self::Confirmed,
            (false, true) => Self::Doubtful,
            (false, false) => Self::Likely,
        }
    }
}
