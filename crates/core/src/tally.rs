//! Counts distinct data subjects. The result depends on neither the order nor the repetition of
//! records, except for the number of those that identify nobody.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde::Serialize;
use sigilo_redact::{BirthDate, Category, Identifier, Subject, Token};

/// Kinds of identifier that belong to one person. A family or an office may share the others.
const DOCUMENTS: [&str; 8] = ["CPF", "SSN", "ITIN", "RG", "CNH", "PIS", "CNS", "VOTER_ID"];
/// A company is not a data subject.
const COMPANY: &str = "CNPJ";

/// The distinct records seen so far. All their tokens must be under one key.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    records: HashMap<Vec<Identifier>, Details>,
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

#[derive(Clone, Debug)]
struct Details {
    categories: Vec<Category>,
    birth_date: Option<BirthDate>,
}

impl Tally {
    pub fn add(&mut self, subject: Subject) {
        let Subject { identifiers, categories, birth_date } = subject;
        match identifiers.is_empty() {
            true => self.unidentified += 1,
            false => self.insert(identifiers, Details { categories, birth_date }),
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        if other.records.len() > self.records.len() {
            std::mem::swap(self, &mut other);
        }
        self.unidentified += other.unidentified;
        for (identifiers, details) in other.records {
            self.insert(identifiers, details);
        }
    }

    /// One subject for each distinct set of identifiers, in no particular order.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.records.iter().map(|(identifiers, details)| Subject {
            identifiers: identifiers.clone(),
            categories: details.categories.clone(),
            birth_date: details.birth_date,
        })
    }

    pub fn headcount(&self) -> Headcount {
        let mut graph = Graph::default();
        self.records.keys().for_each(|record| graph.add(record));
        let mut identifiers = BTreeMap::new();
        for node in &graph.nodes {
            *identifiers.entry(node.kind).or_default() += 1;
        }
        let confirmed =
            |kind| graph.nodes.iter().filter(|node| node.confirmed && node.kind == kind).count();
        let floor = confirmed("CPF").max(confirmed("SSN")) as u64;
        let upper = graph.people();
        Headcount { floor, upper, identifiers, unidentified_records: self.unidentified }
    }

    fn insert(&mut self, identifiers: Vec<Identifier>, details: Details) {
        match self.records.entry(identifiers) {
            Entry::Vacant(entry) => drop(entry.insert(details)),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                known.categories.extend(details.categories);
                known.categories.sort_unstable();
                known.categories.dedup();
                known.birth_date = known.birth_date.or(details.birth_date);
            }
        }
    }
}

/// Identifiers, joined into groups (a disjoint-set forest) by the records that hold them.
#[derive(Default)]
struct Graph {
    indices: HashMap<Token, usize>,
    nodes: Vec<Node>,
}

struct Node {
    kind: &'static str,
    parent: usize,
    confirmed: bool,
    /// A contact seen beside a document, so that its owner is counted there.
    is_claimed: bool,
}

impl Graph {
    /// Documents join only documents: a help desk's address must not make one person of everybody.
    fn add(&mut self, record: &[Identifier]) {
        let has_document = record.iter().any(|identifier| DOCUMENTS.contains(&identifier.kind));
        let mut group = None;
        for identifier in record {
            let index = self.index(identifier);
            if identifier.kind == COMPANY {
                continue;
            }
            if has_document && !DOCUMENTS.contains(&identifier.kind) {
                self.nodes[index].is_claimed = true;
                continue;
            }
            let root = self.root(index);
            self.nodes[root].parent = *group.get_or_insert(root);
        }
    }

    /// A group is as many people as it has values of its commonest kind, less those counted elsewhere.
    fn people(mut self) -> u64 {
        let mut members: Vec<_> = (0..self.nodes.len())
            .map(|index| (self.root(index), self.nodes[index].kind, self.nodes[index].is_claimed))
            .filter(|&(_, kind, _)| kind != COMPANY)
            .collect();
        members.sort_unstable();
        let people = members.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let commonest = group.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max().unwrap_or(0);
            commonest.saturating_sub(group.iter().filter(|member| member.2).count())
        });
        people.sum::<usize>() as u64
    }

    fn index(&mut self, identifier: &Identifier) -> usize {
        // The kind went into the token, so the token alone tells identifiers apart.
        let index = *self.indices.entry(identifier.token).or_insert(self.nodes.len());
        if index == self.nodes.len() {
            let kind = identifier.kind;
            self.nodes.push(Node { kind, parent: index, confirmed: false, is_claimed: false });
        }
        self.nodes[index].confirmed |= identifier.confirmed;
        index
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
