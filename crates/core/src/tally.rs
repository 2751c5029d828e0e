//! Counts distinct data subjects. The result depends on neither the order nor the repetition of
//! records, except for the number of those that identify nobody.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use serde::Serialize;
use sigilo_redact::{BirthDate, Category, Identifier, Subject, Token};

use crate::event::{AgeBand, SubjectRecord};

/// Kinds of identifier that belong to one person. A family or an office may share the others.
const DOCUMENTS: [&str; 8] = ["CPF", "SSN", "ITIN", "RG", "CNH", "PIS", "CNS", "VOTER_ID"];
/// A company is not a data subject.
const COMPANY: &str = "CNPJ";

/// The distinct records seen so far. All their tokens must be under one key.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Those of all records, end to end. An allocation for each record would take most of a scan's time.
    identifiers: Vec<Identifier>,
    records: Vec<Record>,
    /// Finds a record by a hash of its identifiers. If another record has that hash, it is under the next number.
    places: HashMap<u64, usize>,
    unidentified: u64,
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
    /// Records of personal data with no identifier, such as a name alone. They are in neither count.
    pub unidentified_records: u64,
}

/// How many people some stored records are, counted as a [`Headcount`] is.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct People {
    pub floor: u64,
    pub upper: u64,
    /// Children, adolescents, adults and the elderly. Somebody seen in two bands is in the more protected.
    pub bands: [u64; 4],
}

#[derive(Clone, Debug)]
struct Record {
    identifiers: Range<usize>,
    /// A bit for each.
    categories: u8,
    birth_date: Option<BirthDate>,
}

impl Tally {
    pub fn add(&mut self, subject: Subject) {
        let Subject { identifiers, categories, birth_date } = subject;
        let categories = categories.into_iter().fold(0, |bits, category| bits | bit(category));
        match identifiers.is_empty() {
            true => self.unidentified += 1,
            false => self.insert(&identifiers, categories, birth_date),
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        if other.records.len() > self.records.len() {
            std::mem::swap(self, &mut other);
        }
        self.unidentified += other.unidentified;
        for Record { identifiers, categories, birth_date } in other.records {
            self.insert(&other.identifiers[identifiers], categories, birth_date);
        }
    }

    /// One subject for each distinct set of identifiers, in no particular order.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.records.iter().map(|record| Subject {
            identifiers: self.identifiers_of(record).to_vec(),
            categories: (Category::ALL.into_iter())
                .filter(|&category| record.categories & bit(category) != 0)
                .collect(),
            birth_date: record.birth_date,
        })
    }

    pub fn headcount(&self) -> Headcount {
        let mut graph = Graph::default();
        graph.indices.reserve(self.records.len());
        for record in self.records.iter().map(|record| self.identifiers_of(record)) {
            graph.add(record.iter().map(|it| (it.kind, it.token, it.confirmed)), None);
        }
        let mut identifiers = BTreeMap::new();
        for node in &graph.nodes {
            *identifiers.entry(node.kind).or_default() += 1;
        }
        let (floor, upper) = (graph.floor(), graph.people(|_| true));
        Headcount { floor, upper, identifiers, unidentified_records: self.unidentified }
    }

    fn identifiers_of(&self, record: &Record) -> &[Identifier] {
        &self.identifiers[record.identifiers.clone()]
    }

    fn insert(
        &mut self,
        identifiers: &[Identifier],
        categories: u8,
        birth_date: Option<BirthDate>,
    ) {
        let hasher = self.places.hasher();
        let mut hash = identifiers.iter().fold(0, |hash, it| hasher.hash_one((hash, it)));
        loop {
            let place = *self.places.entry(hash).or_insert(self.records.len());
            let Some(known) = self.records.get_mut(place) else { break };
            if self.identifiers[known.identifiers.clone()] == *identifiers {
                known.categories |= categories;
                known.birth_date = known.birth_date.or(birth_date);
                return;
            }
            hash = hash.wrapping_add(1);
        }
        let start = self.identifiers.len();
        self.identifiers.extend_from_slice(identifiers);
        let identifiers = start..self.identifiers.len();
        self.records.push(Record { identifiers, categories, birth_date });
    }
}

fn bit(category: Category) -> u8 {
    1 << category as u8
}

impl People {
    /// All the records' tokens must be under one key.
    pub fn of<'a>(records: impl IntoIterator<Item = &'a SubjectRecord>) -> Self {
        let mut graph = Graph::default();
        for record in records {
            let identifiers = record.pseudonyms().enumerate();
            let confirmed = record.confirmed.len();
            let identifiers: Vec<_> =
                identifiers.map(|(place, it)| (&*it.kind, it.token, place < confirmed)).collect();
            graph.add(identifiers.into_iter(), record.band);
        }
        let bands = [AgeBand::Child, AgeBand::Adolescent, AgeBand::Adult, AgeBand::Elderly]
            .map(|band| graph.people(|node| node.band == Some(band)));
        Self { floor: graph.floor(), upper: graph.people(|_| true), bands }
    }
}

/// Identifiers, joined into groups (a disjoint-set forest) by the records that hold them.
#[derive(Default)]
struct Graph<'a> {
    indices: HashMap<Token, usize>,
    nodes: Vec<Node<'a>>,
}

struct Node<'a> {
    kind: &'a str,
    parent: usize,
    confirmed: bool,
    /// A contact seen beside a document, so that its owner is counted there.
    is_claimed: bool,
    band: Option<AgeBand>,
}

impl<'a> Graph<'a> {
    /// Takes each identifier's kind, its token and whether it is confirmed. Documents join only documents: a help
    /// desk's address must not make one person of everybody.
    fn add(
        &mut self,
        record: impl Iterator<Item = (&'a str, Token, bool)> + Clone,
        band: Option<AgeBand>,
    ) {
        let has_document = record.clone().any(|(kind, ..)| DOCUMENTS.contains(&kind));
        let mut group = None;
        for (kind, token, confirmed) in record {
            let index = self.index(kind, token);
            let node = &mut self.nodes[index];
            node.confirmed |= confirmed;
            if kind == COMPANY {
                continue;
            }
            if has_document && !DOCUMENTS.contains(&kind) {
                node.is_claimed = true;
                continue;
            }
            let bands = node.band.into_iter().chain(band);
            node.band = bands.min_by_key(|&band| (band == AgeBand::Adult, band));
            let root = self.root(index);
            self.nodes[root].parent = *group.get_or_insert(root);
        }
    }

    fn floor(&self) -> u64 {
        let confirmed =
            |kind| self.nodes.iter().filter(|node| node.confirmed && node.kind == kind).count();
        confirmed("CPF").max(confirmed("SSN")) as u64
    }

    /// A group is as many people as it has values of its commonest kind, less those counted elsewhere.
    fn people(&mut self, is_wanted: impl Fn(&Node<'_>) -> bool) -> u64 {
        let mut members = Vec::new();
        for index in 0..self.nodes.len() {
            let node @ &Node { kind, is_claimed, .. } = &self.nodes[index];
            if kind != COMPANY && is_wanted(node) {
                members.push((self.root(index), kind, is_claimed));
            }
        }
        members.sort_unstable();
        let people = members.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let commonest = group.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max().unwrap_or(0);
            commonest.saturating_sub(group.iter().filter(|member| member.2).count())
        });
        people.sum::<usize>() as u64
    }

    fn index(&mut self, kind: &'a str, token: Token) -> usize {
        // The kind went into the token, so the token alone tells identifiers apart.
        let parent = *self.indices.entry(token).or_insert(self.nodes.len());
        if parent == self.nodes.len() {
            self.nodes.push(Node { kind, parent, confirmed: false, is_claimed: false, band: None });
        }
        parent
    }

    fn root(&mut self, mut index: usize) -> usize {
        while self.nodes[index].parent != index {
            self.nodes[index].parent = self.nodes[self.nodes[index].parent].parent;
            index = self.nodes[index].parent;
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use sigilo_redact::TokenKey;

    use super::*;

    /// Records such as `CPF1 EMAIL2`; a `?` marks an identifier that is not confirmed.
    fn tally(records: &[&'static str]) -> Tally {
        let identifier = |word: &'static str| {
            let value = word.trim_end_matches('?');
            let kind = value.trim_end_matches(char::is_numeric);
            let token = TokenKey::new(&[7; 32]).token(kind, value.as_bytes());
            Identifier { kind, token, confirmed: value == word }
        };
        let mut tally = Tally::default();
        for record in records {
            let identifiers = record.split_whitespace().map(identifier).collect();
            tally.add(Subject { identifiers, ..Subject::default() });
        }
        tally
    }

    fn bounds(records: &[&'static str]) -> (u64, u64) {
        let count = tally(records).headcount();
        (count.floor, count.upper)
    }

    #[test]
    fn the_floor_is_the_larger_of_confirmed_cpfs_and_ssns() {
        assert_eq!(bounds(&["CPF1 SSN1", "CPF2 SSN2", "CPF1"]), (2, 2));
        assert_eq!(bounds(&["CPF1", "SSN1", "SSN2"]), (2, 3));
        assert_eq!(bounds(&["CPF1?", "CPF2?", "CPF2"]), (1, 2));
    }

    #[test]
    fn records_that_share_an_identifier_are_one_person() {
        assert_eq!(bounds(&["CPF1 RG1", "RG1 SSN1", "SSN1"]), (1, 1));
        assert_eq!(bounds(&["CPF1 EMAIL1", "EMAIL1 PHONE1", "PHONE1", "EMAIL2"]), (1, 2));
    }

    #[test]
    fn a_shared_contact_or_employer_does_not_merge_people() {
        assert_eq!(bounds(&["CPF1 EMAIL1", "CPF2 EMAIL1", "SSN1 EMAIL1"]), (2, 3));
        assert_eq!(bounds(&["EMAIL1 PHONE1", "EMAIL2 PHONE1"]), (0, 2));
        assert_eq!(bounds(&["CNPJ1 EMAIL1", "CNPJ1 PHONE1", "CNPJ2"]), (0, 2));
    }

    #[test]
    fn a_repeated_record_keeps_the_categories_of_all_its_repeats() {
        let mut tally = tally(&["CPF1"]);
        let subject = tally.subjects().next().unwrap();
        for category in Category::ALL.into_iter().rev() {
            tally.add(Subject { categories: vec![category], ..subject.clone() });
        }
        let whole = Subject { categories: Category::ALL.into(), ..subject };
        assert!(whole.categories.is_sorted());
        assert_eq!(tally.subjects().collect::<Vec<_>>(), [whole]);
    }

    #[test]
    fn merged_parts_count_as_the_whole_does() {
        let records = ["CPF1 RG1", "", "EMAIL1", "RG1 SSN1", "CPF2? EMAIL1", "CPF2", ""];
        let whole = tally(&records).headcount();
        assert_eq!((whole.floor, whole.upper, whole.unidentified_records), (2, 2, 2));
        for cut in 0..records.len() {
            let mut merged = tally(&records[cut..]);
            merged.merge(tally(&records[..cut]));
            assert_eq!(merged.headcount(), whole);
            assert_eq!(merged.subjects().count(), 5);
        }
    }
}
