//! Counts distinct data subjects. The result depends on neither the order nor the repetition of
//! records, except for the number of those that identify nobody.
//!
//! Millions must fit in memory, so an identifier takes nine bytes and a record about fifteen more.

mod people;
mod tag;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use jiff::civil::Date;
use serde::Serialize;
use sigilo_redact::{Category, Subject, Token};

use crate::event::{AgeBand, Pseudonym, SubjectRecord};
pub use people::People;
use tag::{Firmness, KINDS, Kinds, Tag};

/// The distinct records seen so far. All their tokens must be under one key.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The identifiers of all records, end to end, and the tag of each.
    tokens: Vec<Token>,
    tags: Vec<Tag>,
    records: Vec<Record>,
    kinds: Kinds,
    /// Finds a place in `records` by the record's tokens. It lacks those that were added before [`Tally::shrink`].
    places: HashTable<u32>,
    hasher: RandomState,
    unidentified: u64,
    unidentified_categories: Categories,
}

/// How many people a [`Tally`] holds.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize)]
pub struct Headcount {
    /// The larger of the numbers of distinct confirmed CPFs and distinct confirmed SSNs.
    #[serde(rename = "subjects")]
    pub floor: u64,
    /// Takes records for different people unless they share an identifier. Never below the floor.
    #[serde(rename = "subjects_upper")]
    pub upper: u64,
    /// Distinct values by kind, confirmed or not.
    pub identifiers: BTreeMap<&'static str, u64>,
    /// Those of them that may be chance. They are in neither count.
    pub doubtful_identifiers: u64,
    /// Records of personal data with no identifier, such as a name alone. They are in neither count.
    pub unidentified_records: u64,
}

#[derive(Clone, Copy, Debug)]
struct Record {
    /// Where its identifiers end. They start where those of the record before end.
    end: u32,
    categories: Categories,
    band: Option<AgeBand>,
}

/// A bit for each.
#[derive(Clone, Copy, Debug, Default)]
struct Categories(u8);

impl Tally {
    /// The subject's age is that on `today`.
    pub fn add(&mut self, subject: &Subject, today: Date) {
        let categories = Categories::of(&subject.categories);
        if subject.identifiers.is_empty() {
            self.unidentified += 1;
            self.unidentified_categories.0 |= categories.0;
            return;
        }
        for identifier in &subject.identifiers {
            let firmness = Firmness::of(identifier.confirmed, subject.doubts(identifier));
            self.push(identifier.kind, identifier.token, firmness);
        }
        self.end_record(categories, subject.birth_date.and_then(|date| AgeBand::of(date, today)));
    }

    /// Adds a record as an event stores it.
    pub fn add_record(&mut self, record: &SubjectRecord) {
        for (place, pseudonym) in record.pseudonyms().enumerate() {
            let firmness =
                Firmness::of(place < record.confirmed.len(), record.doubtful.contains(pseudonym));
            self.push(&pseudonym.kind, pseudonym.token, firmness);
        }
        self.end_record(Categories::of(&record.categories), record.band);
    }

    /// Adds the records of `other`, whose tokens must be under the same key. A record that both have counts once.
    pub fn merge(&mut self, mut other: Self) {
        if other.records.len() > self.records.len() {
            std::mem::swap(self, &mut other);
        }
        self.unidentified += other.unidentified;
        self.unidentified_categories.0 |= other.unidentified_categories.0;
        for (place, record) in other.records.iter().enumerate() {
            for at in span(&other.records, place) {
                let tag = other.tags[at];
                self.push(&other.kinds.name(tag), other.tokens[at], tag.firmness());
            }
            self.end_record(record.categories, record.band);
        }
    }

    /// Lets the doubtful identifiers of one kind count, once it is known that they are not chance.
    pub fn stop_doubting(&mut self, kind: &str) {
        let doubtful = self.kinds.tag(kind, Firmness::Doubtful);
        let likely = self.kinds.tag(kind, Firmness::Likely);
        for tag in self.tags.iter_mut().filter(|tag| **tag == doubtful) {
            *tag = likely;
        }
    }

    /// Frees the memory that only adding needs. Adding more takes it again.
    pub fn shrink(&mut self) {
        self.places = HashTable::new();
    }

    /// The number of [`records`](Self::records).
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether no record identifies anybody. There may still be records with no identifier.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// One for each distinct set of identifiers, in an order that tells nothing of how they came.
    pub fn records(&self) -> impl Iterator<Item = SubjectRecord> {
        let mut order: Vec<u32> = (0..self.records.len() as u32).collect();
        order.sort_unstable_by_key(|&place| {
            let span = span(&self.records, place as usize);
            (&self.tokens[span.clone()], &self.tags[span])
        });
        order.into_iter().map(|place| self.record(place as usize))
    }

    /// Those of the records that identify somebody.
    pub fn categories(&self) -> Vec<Category> {
        Categories(self.records.iter().fold(0, |bits, record| bits | record.categories.0)).list()
    }

    /// Those of the records that identify nobody.
    pub fn unidentified_categories(&self) -> Vec<Category> {
        self.unidentified_categories.list()
    }

    /// Works out how many people the records are. Each call goes through them all again.
    pub fn headcount(&self) -> Headcount {
        let people = People::of(&[self]);
        let kinds = KINDS.into_iter().zip(people.distinct);
        Headcount {
            floor: people.floor,
            upper: people.upper,
            identifiers: kinds.filter(|&(_, count)| count > 0).collect(),
            doubtful_identifiers: people.doubtful,
            unidentified_records: self.unidentified,
        }
    }

    fn record(&self, place: usize) -> SubjectRecord {
        let Record { categories, band, .. } = self.records[place];
        let mut record =
            SubjectRecord { categories: categories.list(), band, ..Default::default() };
        for at in span(&self.records, place) {
            let kind: Cow<'static, str> = self.kinds.name(self.tags[at]);
            let pseudonym = Pseudonym { kind, token: self.tokens[at] };
            match self.tags[at].firmness() {
                Firmness::Confirmed => record.confirmed.push(pseudonym),
                Firmness::Likely => record.others.push(pseudonym),
                Firmness::Doubtful => {
                    record.doubtful.push(pseudonym.clone());
                    record.others.push(pseudonym);
                }
            }
        }
        record
    }

    fn push(&mut self, kind: &str, token: Token, firmness: Firmness) {
        self.tags.push(self.kinds.tag(kind, firmness));
        self.tokens.push(token);
    }

    /// Makes a record of the identifiers pushed since the last, or adds to the record that has just those.
    fn end_record(&mut self, categories: Categories, band: Option<AgeBand>) {
        self.make_room();
        let Self { tokens, tags, records, places, hasher, .. } = self;
        let start = records.last().map_or(0, |last| last.end as usize);
        let hash = hasher.hash_one(&tokens[start..]);
        let is_same = |&place: &u32| {
            let span = span(records, place as usize);
            tokens[span.clone()] == tokens[start..] && tags[span] == tags[start..]
        };
        if let Some(&place) = places.find(hash, is_same) {
            let known = &mut records[place as usize];
            known.categories.0 |= categories.0;
            known.band = AgeBand::more_protected(known.band, band);
            tokens.truncate(start);
            tags.truncate(start);
            return;
        }
        let end = u32::try_from(tokens.len()).expect("memory runs out before four billion");
        records.push(Record { end, categories, band });
        self.index(self.records.len() - 1);
    }

    /// A table that grows by itself holds its old and new memory at once, and reads the records in no order.
    fn make_room(&mut self) {
        if self.places.capacity() > self.records.len() {
            return;
        }
        self.shrink();
        self.places = HashTable::with_capacity(self.records.len() + 1);
        for place in 0..self.records.len() {
            self.index(place);
        }
    }

    fn index(&mut self, place: usize) {
        let Self { tokens, records, places, hasher, .. } = self;
        let hash = |&place: &u32| hasher.hash_one(&tokens[span(records, place as usize)]);
        places.insert_unique(hash(&(place as u32)), place as u32, hash);
    }
}

/// Where the identifiers of the record at `place` are.
fn span(records: &[Record], place: usize) -> Range<usize> {
    let start = place.checked_sub(1).map_or(0, |before| records[before].end);
    start as usize..records[place].end as usize
}

impl Categories {
    fn of(categories: &[Category]) -> Self {
        Self(categories.iter().fold(0, |bits, &category| bits | 1 << category as u8))
    }

    fn has(self, category: Category) -> bool {
        self.0 & 1 << category as u8 != 0
    }

    fn list(self) -> Vec<Category> {
        Category::ALL.into_iter().filter(|&category| self.has(category)).collect()
    }
}
