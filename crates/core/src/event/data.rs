//! Events about personal data: counts and pseudonyms, never a value.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sigilo_redact::{BirthDate, Category, Identifier, Subject, Token};

/// What passed between `since` and the event's own time.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Data {
    /// When the period began.
    pub since: Timestamp,
    /// The tool that the data passed through, masked. Absent if it is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The run's [`Call`](super::Call) that the data was in, and where.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
    /// Whether the data was in that call's arguments or in its result. Absent if there is no `call`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<super::Part>,
    /// How many values each rule found. Where data is [split](Self::split), only the first part has these.
    pub findings: Vec<FindingCount>,
    /// Tokens can be compared only under one key.
    pub key_id: String,
    /// The records that identify somebody. One person may have several, so count them with a [`Tally`](crate::Tally).
    pub subjects: Vec<SubjectRecord>,
    /// Where data is [split](Self::split), how many subjects all the parts have. It shows a part that was never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
}

/// How many values one rule found.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct FindingCount {
    /// The rule's id, such as `cpf`.
    pub rule: String,
    /// The kind of data that the rule finds.
    pub category: Category,
    /// Occurrences: a value that is found twice counts twice.
    pub count: u64,
}

/// One record's identifier tokens, categories and age band.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct SubjectRecord {
    /// Valid, and labelled or punctuated. The CPFs and SSNs among these make the floor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirmed: Vec<Pseudonym>,
    /// The identifiers that are not confirmed, such as an e-mail address or a bare number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Pseudonym>,
    /// Those of `others` that may be chance. They can be looked up, but count nobody.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<Pseudonym>,
    /// The kinds of data in the record, including those of values that identify nobody.
    pub categories: Vec<Category>,
    /// By the age on the day that the record was seen. Absent if it had no usable birth date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub band: Option<AgeBand>,
}

/// Written like a mask, `[CPF:3f9a1c0b2e7d4a65]`, so that it survives a redactor and can be searched for in masked logs.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pseudonym {
    /// The label of the identifier's mask, such as `CPF` or `EMAIL`.
    pub kind: Cow<'static, str>,
    /// Stands for the value. It can be compared only with tokens made under the same key.
    pub token: Token,
}

/// As Brazilian law divides ages: at 12, 18 and 60.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AgeBand {
    /// Under 12.
    Child,
    /// From 12 to 17.
    Adolescent,
    /// From 18 to 59.
    Adult,
    /// 60 or over.
    Elderly,
}

/// A file that `scan --record` read.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ScannedFile {
    /// Where the file was, with any personal data in the path masked.
    pub path: String,
    /// Of the file as it lies on disk. Absent if it could not be read to its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// How much was read of the file as it is stored, before any decompression.
    pub bytes: u64,
    /// How many values each rule found in the file.
    pub findings: Vec<FindingCount>,
    /// How many the `exposed` events that refer to this one hold in all, so that a reader can tell if any is missing.
    #[serde(default)]
    pub subject_records: u64,
    /// Records of personal data with no identifier, such as a name alone, which no `exposed` event lists.
    #[serde(default)]
    pub unidentified_records: u64,
    /// What those records hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unidentified_categories: Vec<Category>,
    /// The times of the first and last line with a finding, where lines carry one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earliest: Option<Timestamp>,
    /// The end of the period that `earliest` begins. Absent if no line with a finding carries a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest: Option<Timestamp>,
    /// What had to be assumed in order to read the file's times.
    #[serde(default, skip_serializing_if = "Assumed::is_nothing")]
    pub assumed: Assumed,
    /// Why the file was not read whole. If there is one, the counts cover only what was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What logs left unsaid about their times, and was supplied in order to read them.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default)]
pub struct Assumed {
    /// In which the times that name no zone were read.
    pub time_zones: BTreeSet<String>,
    /// `03/04/2027` was read as 3 April, though its file did not settle the order.
    pub day_first: bool,
    /// Likewise, as 4 March.
    pub month_first: bool,
    /// A date with no year was given the latest that its file's modification time allows.
    pub year: bool,
}

impl Assumed {
    /// Whether every time could be read with no assumption.
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }

    /// Adds the assumptions of `other`, as for a summary of several files.
    pub fn merge(&mut self, other: &Self) {
        self.time_zones.extend(other.time_zones.iter().cloned());
        self.day_first |= other.day_first;
        self.month_first |= other.month_first;
        self.year |= other.year;
    }
}

impl Data {
    /// Container runtimes cut log lines at 16 KB, and an event may have to travel as one.
    const MOST_PSEUDONYMS: usize = 64;

    /// The same data in as many parts as it takes to keep each small. The first has the counts.
    pub fn split(mut self) -> Vec<Self> {
        let subjects = std::mem::take(&mut self.subjects);
        let total = subjects.len() as u64;
        let blank = Self { findings: Vec::new(), ..self.clone() };
        let (mut parts, mut pseudonyms) = (Vec::new(), 0);
        for subject in subjects {
            if pseudonyms >= Self::MOST_PSEUDONYMS {
                parts.push(std::mem::replace(&mut self, blank.clone()));
                pseudonyms = 0;
            }
            pseudonyms += subject.pseudonyms().count();
            self.subjects.push(subject);
        }
        parts.push(self);
        if parts.len() > 1 {
            for part in &mut parts {
                part.total = Some(total);
            }
        }
        parts
    }
}

impl SubjectRecord {
    /// `None` if nothing singles the person out.
    pub fn of(subject: &Subject, today: Date) -> Option<Self> {
        let pseudonyms = |is_wanted: &dyn Fn(&Identifier) -> bool| {
            let chosen = subject.identifiers.iter().filter(|identifier| is_wanted(identifier));
            chosen
                .map(|identifier| Pseudonym {
                    kind: identifier.kind.into(),
                    token: identifier.token,
                })
                .collect()
        };
        (!subject.identifiers.is_empty()).then(|| Self {
            confirmed: pseudonyms(&|it| it.confirmed),
            others: pseudonyms(&|it| !it.confirmed),
            doubtful: pseudonyms(&|it| subject.doubts(it)),
            categories: subject.categories.clone(),
            band: subject.birth_date.and_then(|date| AgeBand::of(date, today)),
        })
    }

    /// All of the record's identifiers, the confirmed ones first. The doubtful ones are included.
    pub fn pseudonyms(&self) -> impl Iterator<Item = &Pseudonym> {
        self.confirmed.iter().chain(&self.others)
    }
}

impl AgeBand {
    pub(crate) const ALL: [Self; 4] = [Self::Child, Self::Adolescent, Self::Adult, Self::Elderly];

    /// The band of somebody who was seen in both.
    pub(crate) fn more_protected(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).min_by_key(|&band| (band == Self::Adult, band))
    }

    /// Where the date can be read two ways, the band that the law protects more.
    pub fn of(birth: BirthDate, today: Date) -> Option<Self> {
        match birth.ages_on(today.year(), today.month(), today.day()) {
            (_, ..0) => None,
            (..12, _) => Some(Self::Child),
            (..18, _) => Some(Self::Adolescent),
            (_, ..60) => Some(Self::Adult),
            _ => Some(Self::Elderly),
        }
    }
}

impl fmt::Display for Pseudonym {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}:{}]", self.kind, self.token)
    }
}

impl From<Pseudonym> for String {
    fn from(pseudonym: Pseudonym) -> Self {
        pseudonym.to_string()
    }
}

impl TryFrom<String> for Pseudonym {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parts = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.split_once(':'));
        let is_sound = |(kind, token): &(&str, &str)| {
            token.len() == 16 && kind.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        };
        let parsed = parts.filter(is_sound).and_then(|(kind, token)| {
            Some(Self {
                kind: kind.to_owned().into(),
                token: Token(u64::from_str_radix(token, 16).ok()?),
            })
        });
        parsed.ok_or("not a pseudonym")
    }
}
