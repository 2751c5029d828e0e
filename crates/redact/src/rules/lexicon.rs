//! Every key, label and cue in one trie, read backwards from the end of a word.

use serde::Deserialize;

use super::RuleId;
use super::spec::spellings;
use crate::syntax::bytes::{Around, is_alnum, is_ascii_letter};
use crate::syntax::letters::{letter_before, plain_letters, starts_word};
use crate::syntax::set::set;

pub(crate) type EntryId = u16;
/// The root is zero.
pub(crate) type NodeId = u16;

/// No shorter phrase has a blank or a digit among its letters: `c in` is no `cin`, and `0x1d4dd` no `ddd`.
pub(crate) const SHORTEST_PARTED: usize = 4;
/// No more separators than this stand between two letters of a phrase.
pub(crate) const MAX_SEPARATORS: usize = 3;

/// What the vocabulary says of a phrase; `patterns/vocabulary.toml` explains each.
pub(crate) mod role {
    pub const PERSON: u32 = 1;
    pub const PARTY: u32 = 1 << 1;
    pub const TITLE: u32 = 1 << 2;
    pub const AFFIX: u32 = 1 << 3;
    pub const FACT: u32 = 1 << 4;
    pub const DESCRIPTOR: u32 = 1 << 5;
    pub const DESCRIBED: u32 = 1 << 6;
    pub const MEASURE: u32 = 1 << 7;
    pub const REFERENCE: u32 = 1 << 8;
    pub const HARMLESS: u32 = 1 << 9;
    pub const KIND: u32 = 1 << 10;
    pub const CLASSIFIER: u32 = 1 << 11;
    pub const THING: u32 = 1 << 23;
    /// These start detectors.
    pub const PRIVATE_KEY: u32 = 1 << 12;
    pub const RESOURCE_TYPE: u32 = 1 << 13;
    pub const INSERTED_ROWS: u32 = 1 << 14;
    pub const FAMILY: u32 = 1 << 15;
    pub const COPIED_ROWS: u32 = 1 << 24;
    pub const DEFINITION: u32 = 1 << 25;
    pub const PARAMETERS: u32 = 1 << 26;
    pub const COLUMNS: u32 = 1 << 27;
    pub const SEGMENT: u32 = 1 << 28;
    pub const QUOTED_PRINTABLE: u32 = 1 << 29;
}

/// What follows a word: something that may make it a key or introduce a value, something that joins it to a longer
/// key, or just more prose or the end of a string.
pub(crate) const ENDED: u8 = 1;
pub(crate) const JOINED: u8 = 2;
pub(crate) const PROSE: u8 = 4;
pub(crate) const ANY: u8 = ENDED | JOINED | PROSE;

/// Stands among the followers of every node that leads to a phrase.
const PHRASE: u8 = ANY + 1;

#[derive(Debug, Default)]
pub(crate) struct Entry {
    pub letters: Vec<u8>,
    pub roles: u32,
    pub key: Option<KeyUse>,
    pub weak_key: Option<KeyUse>,
    pub label: Option<RuleId>,
    pub cue_of: Vec<RuleId>,
    /// The index of the message whose cue it is.
    pub message: Option<usize>,
    pub is_cue_in_lower_case: bool,
    pub member_of: Vec<RuleId>,
    pub sibling_of: Vec<RuleId>,
    /// The followers before which the phrase wakes the scanner: when no letter precedes it, when it starts at a
    /// hump as in `userAge`, and when it is glued to a letter as in `dbpassword`.
    pub wakes_apart: u8,
    pub wakes_at_hump: u8,
    pub wakes_glued: u8,
    /// Those of `wakes_apart` that hold without a capital.
    pub wakes_in_lower_case: u8,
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
    nodes: Vec<Node>,
    entries: Vec<Entry>,
}

/// Zero is no child, and no entry. Each step down the trie reads one cache line.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Node {
    children: [NodeId; 26],
    entry: EntryId,
    /// The followers before which a phrase here or further on wakes the scanner, and [`PHRASE`]. The root has none.
    followers: u8,
}

pub(crate) struct Phrase<'a> {
    pub start: usize,
    pub id: EntryId,
    pub entry: &'a Entry,
}

pub(crate) struct Phrases<'a, 't> {
    lexicon: &'a Lexicon,
    text: &'t [u8],
    node: NodeId,
    /// No further is read than the phrases need that have one of these bits among their followers.
    wanted: u8,
    /// A blank or a digit stands among the letters so far.
    is_parted: bool,
    /// How far back the text has been read.
    start: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vocabulary {
    people: Vec<String>,
    parties: Vec<String>,
    titles: Vec<String>,
    families: Vec<String>,
    affixes: Vec<String>,
    facts: Vec<String>,
    descriptors: Vec<String>,
    described: Vec<String>,
    kinds: Vec<String>,
    classifiers: Vec<String>,
    measures: Vec<String>,
    references: Vec<String>,
    harmless: Vec<String>,
    things: Vec<String>,
    columns: Vec<String>,
    parameters: Vec<String>,
}

impl Lexicon {
    pub fn with_vocabulary() -> Result<Self, String> {
        let words: Vocabulary =
            toml::from_str(sigilo_patterns::VOCABULARY).map_err(|error| error.to_string())?;
        let mut nodes = Vec::with_capacity(1 << 13);
        nodes.push(Node::default());
        let mut lexicon = Self { nodes, entries: vec![Entry::default()] };
        for (phrases, role) in [
            (words.people, role::PERSON),
            (words.parties, role::PARTY),
            (words.titles, role::TITLE),
            (words.families, role::FAMILY),
            (words.affixes, role::AFFIX),
            (words.facts, role::FACT),
            (words.descriptors, role::DESCRIPTOR),
            (words.described, role::DESCRIBED),
            (words.kinds, role::KIND),
            (words.classifiers, role::CLASSIFIER),
            (words.measures, role::MEASURE),
            (words.references, role::REFERENCE),
            (words.harmless, role::HARMLESS),
            (words.things, role::THING),
            (words.columns, role::COLUMNS),
            (words.parameters, role::PARAMETERS),
        ] {
            lexicon.add(&phrases, |entry, _| entry.roles |= role)?;
        }
        for (phrases, role) in [
            (&["values", "unnest"][..], role::INSERTED_ROWS),
            (&["from stdin"], role::COPIED_ROWS),
            (&["quoted printable"], role::QUOTED_PRINTABLE),
            (&["create[ temp][ temporary][ unlogged] table"], role::DEFINITION),
        ] {
            lexicon.add(phrases, |entry, _| entry.roles |= role)?;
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

    /// To be called after the last [`add`](Self::add).
    pub fn mark_waking_paths(&mut self) {
        for entry in &self.entries {
            entry.letters.iter().rev().fold(0, |node: usize, letter| {
                let child = usize::from(self.nodes[node].children[usize::from(letter - b'a')]);
                self.nodes[child].followers |= entry.wakes() | PHRASE;
                child
            });
        }
    }

    /// The nodes one letter further back that lead to a phrase that wakes the scanner, each after that letter's index.
    pub fn waking_children(&self, node: NodeId) -> impl Iterator<Item = (usize, NodeId)> {
        let children = self.nodes[usize::from(node)].children.iter().copied().enumerate();
        children.filter(|&(_, child)| child != 0 && self.followers_from(child) != 0)
    }

    pub fn followers_from(&self, node: NodeId) -> u8 {
        if node == 0 { ANY } else { self.nodes[usize::from(node)].followers & ANY }
    }

    /// An empty one where no phrase ends.
    pub fn entry_at(&self, node: NodeId) -> &Entry {
        &self.entries[usize::from(self.nodes[usize::from(node)].entry)]
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The phrases that end at `end`, shortest first, wherever they start.
    #[inline]
    pub fn ending_at<'a, 't>(&'a self, text: &'t [u8], end: usize) -> Phrases<'a, 't> {
        Phrases { lexicon: self, text, node: 0, wanted: PHRASE, is_parted: false, start: end }
    }

    /// [`ending_at`](Self::ending_at), reading no further than the phrases need that wake the scanner before
    /// `follower`.
    #[inline]
    pub fn waking_at<'a, 't>(
        &'a self,
        text: &'t [u8],
        end: usize,
        follower: u8,
    ) -> Phrases<'a, 't> {
        Phrases { wanted: follower, ..self.ending_at(text, end) }
    }

    /// The roles of the phrases that end at `end` and start a word.
    pub fn roles_at(&self, text: &[u8], end: usize) -> u32 {
        self.ending_at(text, end)
            .filter(|phrase| starts_word(text, phrase.start))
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
            if self.nodes[node].children[letter] == 0 {
                self.nodes[node].children[letter] = self.nodes.len() as u16;
                self.nodes.push(Node::default());
            }
            node = usize::from(self.nodes[node].children[letter]);
        }
        if self.nodes[node].entry == 0 {
            self.nodes[node].entry = self.entries.len() as u16;
            self.entries.push(Entry { letters, ..Entry::default() });
        }
        Ok(&mut self.entries[usize::from(self.nodes[node].entry)])
    }
}

impl<'a> Iterator for Phrases<'a, '_> {
    type Item = Phrase<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Phrase<'a>> {
        loop {
            let id = self.next_entry()?;
            let entry = &self.lexicon.entries[usize::from(id)];
            if !self.is_parted || entry.letters.len() >= SHORTEST_PARTED {
                return Some(Phrase { start: self.start, id, entry });
            }
        }
    }
}

impl Phrases<'_, '_> {
    /// On its own, the loop has the registers to itself.
    #[inline(never)]
    fn next_entry(&mut self) -> Option<EntryId> {
        let (nodes, wanted) = (&self.lexicon.nodes[..], self.wanted);
        let (mut unread, mut node) = (self.text.get(..self.start)?, &nodes[usize::from(self.node)]);
        loop {
            let letter;
            (letter, unread) = match unread {
                [earlier @ .., byte]
                    if is_ascii_letter(*byte)
                        && earlier.last().is_some_and(|&last| last != b'\\') =>
                {
                    (byte | 0x20, earlier)
                }
                [.., byte]
                    if byte.is_ascii() && !is_ascii_letter(*byte) && !is_separator(*byte) =>
                {
                    return None;
                }
                _ => {
                    let (letter, start) =
                        self.letter_further_back(unread.len(), node.followers == 0)?;
                    (letter, &unread[..start])
                }
            };
            let child = *node.children.get(usize::from(letter - b'a'))?;
            node = nodes.get(usize::from(child)).filter(|node| node.followers & wanted != 0)?;
            if node.entry != 0 {
                (self.start, self.node) = (unread.len(), child);
                return Some(node.entry);
            }
        }
    }

    /// A letter of any kind before `end`, and its start. Separators may come between, but not after a phrase's last.
    #[inline(never)]
    fn letter_further_back(&mut self, mut end: usize, is_last: bool) -> Option<(u8, usize)> {
        let mut separators = 0;
        loop {
            let byte = self.text.back(end, 1);
            if is_separator(byte) && separators < MAX_SEPARATORS && !is_last {
                (end, separators) = (end - 1, separators + 1);
                self.is_parted |= byte == b' ' || byte.is_ascii_digit();
                continue;
            }
            let letter = letter_before(self.text, end)?;
            end -= letter.width;
            if let Some(plain) = letter.plain {
                return Some((plain, end));
            }
        }
    }
}

impl Phrase<'_> {
    /// The followers before which the scanner has to look at the phrase, given how it starts.
    #[inline]
    pub fn followers(&self, text: &[u8], follows_letter: bool) -> u8 {
        match follows_letter {
            false if text[self.start].is_ascii_lowercase() => self.entry.wakes_in_lower_case,
            false => self.entry.wakes_apart,
            true if starts_word(text, self.start) => {
                self.entry.wakes_at_hump | self.entry.wakes_glued
            }
            true => self.entry.wakes_glued,
        }
    }
}

impl Entry {
    pub fn has(&self, roles: u32) -> bool {
        self.roles & roles != 0
    }

    /// A generic key that something else must vouch for.
    pub fn is_slot(&self) -> bool {
        self.has(role::DESCRIBED) || !self.member_of.is_empty() || !self.sibling_of.is_empty()
    }

    pub fn is_key(&self) -> bool {
        self.key.is_some() || self.weak_key.is_some()
    }

    /// The followers before which it wakes the scanner, however it starts.
    pub fn wakes(&self) -> u8 {
        self.wakes_apart | self.wakes_glued
    }

    fn update_wakes(&mut self) {
        let when = |condition: bool, followers: u8| if condition { followers } else { 0 };
        let as_key = when(self.key.is_some(), ANY) | when(self.weak_key.is_some(), ENDED | JOINED);
        let is_final = self.is_slot()
            || self.has(role::PERSON | role::PARTY | role::RESOURCE_TYPE | role::COLUMNS);
        self.wakes_at_hump = as_key | when(is_final, ENDED);
        self.wakes_in_lower_case = self.wakes_at_hump
            | when(self.label.is_some() || self.is_cue_in_lower_case || self.message.is_some(), ANY)
            | when(self.has(role::COPIED_ROWS | role::DEFINITION | role::PARAMETERS), ENDED | PROSE)
            | when(self.has(role::INSERTED_ROWS | role::QUOTED_PRINTABLE), ENDED)
            | when(self.has(role::TITLE | role::PRIVATE_KEY), JOINED)
            // Logs are full of `ms`, so that title needs its dot.
            | when(self.has(role::TITLE | role::PRIVATE_KEY) && !self.has(role::MEASURE), ENDED)
            | when(self.has(role::PERSON), PROSE);
        self.wakes_apart = self.wakes_in_lower_case
            | when(!self.cue_of.is_empty() || self.has(role::FAMILY), ANY)
            | when(self.has(role::SEGMENT), ENDED | JOINED);
        // Short phrases end too many ordinary words: `age` ends "message", and `rg` ends "org".
        let is_left_open =
            [self.key, self.weak_key].into_iter().flatten().any(|key| key.allows(true, false));
        let shortest = if is_left_open || self.has(role::PERSON) {
            3
        } else if self.has(role::AFFIX) {
            4
        } else {
            5
        };
        self.wakes_glued = when(
            self.letters.len() >= shortest,
            as_key | when(self.has(role::PERSON | role::AFFIX), ENDED),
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

/// The kind of follower that the word ending at `end` has.
#[inline(always)]
pub(crate) fn follower(text: &[u8], end: usize) -> u8 {
    let next = text.get(end..).and_then(<[u8]>::first_chunk).copied();
    match next.unwrap_or_else(|| [0, 1, 2].map(|place| text.at(end + place))) {
        // A path such as `client::pool`.
        [b':', b':', _] => 0,
        // The word goes on.
        [0xC3, 0xA0..=0xB6, _] => 0,
        // A tag's attributes follow it like prose.
        [b' ', b'a'..=b'z', _]
            if matches!(
                text.back(text.skip_back_long(end, 8, set!(is_alnum)), 1),
                b'<' | b':' | b'-'
            ) =>
        {
            ENDED
        }
        [b' ', b'a'..=b'z', _]
        | [b'"', b',' | b'}', b'"' | b'}' | b',' | b'\n']
        | [b'\\', b'"', b',' | b'}'] => PROSE,
        [first, ..] => possible_followers(first) & !PROSE,
    }
}

/// The kinds of follower that may start with `byte`.
#[inline(always)]
pub(crate) fn possible_followers(byte: u8) -> u8 {
    const FOLLOWERS: [u8; 256] = {
        let (mut table, mut byte) = ([ENDED; 256], 0);
        while byte < 128 {
            table[byte] = match byte as u8 {
                b'_' | b'-' | b'.' | b'/' | b'0'..=b'9' | b'A'..=b'Z' => JOINED,
                b' ' | b'"' | b'\\' => ENDED | PROSE,
                _ => ENDED,
            };
            byte += 1;
        }
        table
    };
    FOLLOWERS[usize::from(byte)]
}

/// What may stand between the words of a phrase.
fn is_separator(byte: u8) -> bool {
    matches!(byte, b'_' | b'-' | b'.' | b' ' | b'/' | b'0'..=b'9')
}
