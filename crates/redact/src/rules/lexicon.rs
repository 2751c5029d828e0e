//! Every key, label and cue in one trie, read backwards from the end of a word.

use serde::Deserialize;

use super::RuleId;
use super::spec::spellings;
use crate::syntax::bytes::Around;
use crate::syntax::letters::{letter_before, plain_letters};

pub(crate) type EntryId = u16;

/// What the vocabulary says of a phrase; `patterns/vocabulary.toml` explains each.
pub(crate) mod role {
    pub const PERSON: u16 = 1;
    pub const PARTY: u16 = 1 << 1;
    pub const TITLE: u16 = 1 << 2;
    pub const AFFIX: u16 = 1 << 3;
    pub const FACT: u16 = 1 << 4;
    pub const DESCRIPTOR: u16 = 1 << 5;
    pub const DESCRIBED: u16 = 1 << 6;
    pub const MEASURE: u16 = 1 << 7;
    pub const REFERENCE: u16 = 1 << 8;
    pub const HARMLESS: u16 = 1 << 9;
    pub const KIND: u16 = 1 << 10;
    /// These two start detectors.
    pub const PRIVATE_KEY: u16 = 1 << 11;
    pub const RESOURCE_TYPE: u16 = 1 << 12;
}

/// What follows a word: something that ends it, or that joins it to a longer key.
pub(crate) const ENDED: u8 = 1;
pub(crate) const JOINED: u8 = 2;

#[derive(Debug, Default)]
pub(crate) struct Entry {
    pub letters: Vec<u8>,
    pub roles: u16,
    pub key: Option<KeyUse>,
    pub weak_key: Option<KeyUse>,
    pub label: Option<RuleId>,
    pub cue_of: Vec<RuleId>,
    pub member_of: Vec<RuleId>,
    pub sibling_of: Vec<RuleId>,
    /// The followers before which the phrase wakes the scanner, when it stands apart and when a letter precedes it.
    pub wakes_apart: u8,
    pub wakes_glued: u8,
}

/// A rule's use of a phrase as a key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyUse {
    pub rule: RuleId,
    /// Bit `left + 2 * right` is set if other words may stand on those sides.
    sides: u8,
}

#[derive(Debug)]
pub(crate) struct Lexicon {
    /// Children by letter; the last slot holds the node's entry. Zero is none.
    nodes: Vec<[u16; 27]>,
    entries: Vec<Entry>,
}

pub(crate) struct Phrase<'a> {
    pub start: usize,
    pub id: EntryId,
    pub entry: &'a Entry,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vocabulary {
    people: Vec<String>,
    parties: Vec<String>,
    titles: Vec<String>,
    affixes: Vec<String>,
    facts: Vec<String>,
    descriptors: Vec<String>,
    described: Vec<String>,
    kinds: Vec<String>,
    measures: Vec<String>,
    references: Vec<String>,
    harmless: Vec<String>,
}

impl Lexicon {
    pub fn with_vocabulary() -> Result<Self, String> {
        let words: Vocabulary =
            toml::from_str(sigilo_patterns::VOCABULARY).map_err(|error| error.to_string())?;
        let mut nodes = Vec::with_capacity(1 << 13);
        nodes.push([0; 27]);
        let mut lexicon = Self { nodes, entries: vec![Entry::default()] };
        for (phrases, role) in [
            (words.people, role::PERSON),
            (words.parties, role::PARTY),
            (words.titles, role::TITLE),
            (words.affixes, role::AFFIX),
            (words.facts, role::FACT),
            (words.descriptors, role::DESCRIPTOR),
            (words.described, role::DESCRIBED),
            (words.kinds, role::KIND),
            (words.measures, role::MEASURE),
            (words.references, role::REFERENCE),
            (words.harmless, role::HARMLESS),
        ] {
            lexicon.add(&phrases, |entry, _| entry.roles |= role)?;
        }
        Ok(lexicon)
    }

    /// Lets `mark` change the entry of each spelling of each phrase.
    pub fn add(
        &mut self,
        phrases: &[impl AsRef<str>],
        mark: impl Fn(&mut Entry, &str),
    ) -> Result<(), String> {
        for phrase in phrases {
            for spelling in spellings(phrase.as_ref())? {
                let entry = self.entry_for(&spelling)?;
                mark(entry, &spelling);
                entry.update_wakes();
            }
        }
        Ok(())
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The phrases that end at `end`, shortest first, wherever they start.
    #[inline]
    pub fn ending_at<'a>(&'a self, text: &[u8], end: usize) -> impl Iterator<Item = Phrase<'a>> {
        let (mut node, mut start) = (0, end);
        std::iter::from_fn(move || {
            let mut separators = 0;
            loop {
                let Some(letter) = letter_before(text, start) else {
                    separators += 1;
                    if !is_separator(text.back(start, 1)) || separators > 3 || start == end {
                        return None;
                    }
                    start -= 1;
                    continue;
                };
                start -= letter.width;
                separators = 0;
                let Some(plain) = letter.plain else { continue };
                node = usize::from(self.nodes[node][usize::from(plain - b'a')]);
                match self.nodes[node][26] {
                    _ if node == 0 => return None,
                    0 => {}
                    id => return Some(Phrase { start, id, entry: &self.entries[usize::from(id)] }),
                }
            }
        })
    }

    /// The roles of the phrases that end at `end` and start a word.
    pub fn roles_at(&self, text: &[u8], end: usize) -> u16 {
        self.ending_at(text, end)
            .filter(|phrase| crate::syntax::letters::starts_word(text, phrase.start))
            .fold(0, |roles, phrase| roles | phrase.entry.roles)
    }

    fn entry_for(&mut self, spelling: &str) -> Result<&mut Entry, String> {
        let letters: Vec<u8> = plain_letters(spelling.as_bytes()).collect();
        if letters.is_empty() {
            return Err(format!("`{spelling}` has no Latin letters; find it with a `pattern`"));
        }
        if self.nodes.len() + letters.len() > usize::from(u16::MAX) {
            return Err("the keys, labels and cues of all rules exceed 65,535 letters".to_owned());
        }
        let mut node = 0;
        for letter in letters.iter().rev().map(|letter| usize::from(letter - b'a')) {
            if self.nodes[node][letter] == 0 {
                self.nodes[node][letter] = self.nodes.len() as u16;
                self.nodes.push([0; 27]);
            }
            node = usize::from(self.nodes[node][letter]);
        }
        if self.nodes[node][26] == 0 {
            self.nodes[node][26] = self.entries.len() as u16;
            self.entries.push(Entry { letters, ..Entry::default() });
        }
        Ok(&mut self.entries[usize::from(self.nodes[node][26])])
    }
}

impl Entry {
    pub fn has(&self, roles: u16) -> bool {
        self.roles & roles != 0
    }

    /// A generic key that something else must vouch for.
    pub fn is_slot(&self) -> bool {
        self.has(role::DESCRIBED) || !self.member_of.is_empty() || !self.sibling_of.is_empty()
    }

    pub fn is_key(&self) -> bool {
        self.key.is_some() || self.weak_key.is_some()
    }

    fn update_wakes(&mut self) {
        let when = |condition: bool, followers: u8| if condition { followers } else { 0 };
        let is_anywhere = self.is_key()
            || self.label.is_some()
            || !self.cue_of.is_empty()
            || self.has(role::TITLE);
        let is_final = self.is_slot()
            || self.has(role::PERSON | role::PARTY | role::PRIVATE_KEY | role::RESOURCE_TYPE);
        self.wakes_apart = when(is_anywhere, ENDED | JOINED)
            | when(is_final, ENDED)
            | when(self.has(role::PRIVATE_KEY), JOINED);
        // Two letters end too many words to be looked for before a joiner as well.
        self.wakes_glued = when(self.is_key(), ENDED | when(self.letters.len() > 2, JOINED))
            | when(
                self.has(role::PERSON)
                    || (self.letters.len() > 3 && (is_final || self.has(role::AFFIX))),
                ENDED,
            );
    }
}

impl KeyUse {
    /// Adds the sides that `spelling` leaves open. A later rule takes the key from an earlier one.
    pub fn widen(key: &mut Option<Self>, rule: RuleId, spelling: &str) {
        let sides = match (spelling.starts_with('*'), spelling.ends_with('*')) {
            (false, false) => 0b0001,
            (true, false) => 0b0011,
            (false, true) => 0b0101,
            (true, true) => 0b1111,
        };
        *key = Some(Self {
            rule,
            sides: sides | key.filter(|key| key.rule == rule).map_or(0, |key| key.sides),
        });
    }

    pub fn allows(self, left: bool, right: bool) -> bool {
        self.sides >> (u8::from(left) + 2 * u8::from(right)) & 1 == 1
    }
}

pub(crate) const fn follower(byte: u8) -> u8 {
    match byte {
        b'_' | b'-' | b'.' | b'/' | b'0'..=b'9' | b'A'..=b'Z' => JOINED,
        _ => ENDED,
    }
}

/// What may stand between the words of a phrase.
pub(crate) fn is_separator(byte: u8) -> bool {
    matches!(byte, b'_' | b'-' | b'.' | b' ' | b'/' | b'0'..=b'9')
}
