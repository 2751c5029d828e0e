//! Counts people, keeping the keys and the kinds of exposure apart.

use std::collections::{BTreeMap, BTreeSet};

use sigilo_core::event::{FindingCount, SubjectRecord};
use sigilo_core::{People, Tally};
use sigilo_redact::Category;

use crate::assessment::{
    Ages, Count, Criterion, CriterionKind, KeyCount, Method, Shortfall, Support,
};
use crate::evidence::{Affected, Exposure};

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Class {
    Exposed,
    PossiblyExposed,
    Safeguarded,
}

pub(super) const AFFECTED: &[Class] = &[Class::Exposed, Class::PossiblyExposed];

#[derive(Default)]
pub(super) struct Census {
    /// By key, the distinct records of each class.
    records: BTreeMap<String, [Tally; 3]>,
    sums: [Sums; 3],
}

#[derive(Default)]
struct Sums {
    findings: BTreeMap<(String, Category), u64>,
    methods: BTreeSet<Method>,
    unidentified: u64,
    unidentified_categories: BTreeSet<Category>,
}

impl Census {
    pub fn add_findings(&mut self, class: Class, method: Method, findings: &[FindingCount]) {
        let sums = &mut self.sums[class as usize];
        sums.methods.insert(method);
        for found in findings {
            let sum = sums.findings.entry((found.rule.clone(), found.category)).or_default();
            *sum = sum.saturating_add(found.count);
        }
    }

    pub fn add_unidentified(&mut self, class: Class, records: u64, categories: &[Category]) {
        let sums = &mut self.sums[class as usize];
        sums.unidentified = sums.unidentified.saturating_add(records);
        sums.unidentified_categories.extend(categories);
    }

    pub fn add_subjects(
        &mut self,
        classes: &[Class],
        key_id: String,
        subjects: Vec<SubjectRecord>,
    ) {
        let records = self.records.entry(key_id).or_default();
        for &class in classes {
            for subject in &subjects {
                records[class as usize].add_record(subject);
            }
        }
    }

    /// Frees what only adding needs, before the counting takes its own memory.
    pub fn shrink(&mut self) {
        for tally in self.records.values_mut().flatten() {
            tally.shrink();
        }
    }

    /// `None` if no data was seen.
    pub fn count(&self, classes: &[Class], at_least: Vec<Shortfall>) -> Option<Count> {
        let mut count = Count { at_least, ..Count::default() };
        let (mut findings, mut methods) = (BTreeMap::new(), BTreeSet::new());
        let mut in_records = BTreeSet::new();
        for sums in classes.iter().map(|&class| &self.sums[class as usize]) {
            methods.extend(&sums.methods);
            in_records.extend(&sums.unidentified_categories);
            count.unidentified_records += sums.unidentified;
            for (rule, &found) in &sums.findings {
                let sum: &mut u64 = findings.entry(rule).or_default();
                *sum = sum.saturating_add(found);
            }
        }
        if methods.is_empty() {
            return None;
        }
        count.methods = methods.into_iter().collect();
        count.findings = (findings.into_iter())
            .map(|((rule, category), count)| FindingCount {
                rule: rule.clone(),
                category: *category,
                count,
            })
            .collect();
        count.findings.sort_by_key(|found| std::cmp::Reverse(found.count));
        let mut bands = [0; 4];
        for key_id in self.records.keys() {
            let tallies = self.tallies(key_id, classes);
            if tallies.iter().all(|tally| tally.is_empty()) {
                continue;
            }
            in_records.extend(tallies.iter().flat_map(|tally| tally.categories()));
            let People { floor, upper, bands: seen, doubtful, .. } = People::of(&tallies);
            count.doubtful_identifiers += doubtful;
            (count.floor, count.upper) = (count.floor.max(floor), count.upper + upper);
            bands = std::array::from_fn(|band| bands[band].max(seen[band]));
            count.keys.push(KeyCount { key_id: key_id.clone(), floor, upper });
        }
        count.categories = categories(&count, in_records);
        let [children, adolescents, adults, elderly] = bands;
        count.ages = (bands != [0; 4]).then_some(Ages { children, adolescents, adults, elderly });
        Some(count)
    }

    pub fn criteria(&self, affected: Option<&Count>) -> Vec<Criterion> {
        let seen = |is_seen: Option<bool>| match is_seen {
            Some(true) => Support::Supported,
            Some(false) => Support::NotSeen,
            None => Support::Unknown,
        };
        let of_category = |kind, category| {
            let support = affected.map(|count| count.categories.contains(&category));
            let keys = self.records.keys().filter(|_| support == Some(true));
            let floors =
                keys.map(|key_id| People::with(category, &self.tallies(key_id, AFFECTED)).floor);
            let findings = affected.into_iter().flat_map(Count::personal_findings);
            let findings: Vec<_> =
                findings.filter(|found| found.category == category).cloned().collect();
            Criterion {
                kind,
                // A password in nobody's record may be a subject's or the company's.
                support: seen(support.filter(|&is_seen| is_seen || findings.is_empty())),
                subjects: floors.max().filter(|&floor| floor > 0),
                findings,
            }
        };
        let plain = |kind, support, subjects: Option<u64>| Criterion {
            kind,
            support,
            subjects: subjects.filter(|&it| it > 0),
            findings: Vec::new(),
        };
        let ages = affected.and_then(|count| count.ages);
        let protected = ages.map(|ages| ages.children + ages.adolescents + ages.elderly);
        vec![
            of_category(CriterionKind::Sensitive, Category::Sensitive),
            plain(CriterionKind::ChildrenOrElderly, seen(protected.map(|it| it > 0)), protected),
            of_category(CriterionKind::Financial, Category::Financial),
            of_category(CriterionKind::Authentication, Category::Authentication),
            plain(CriterionKind::Secrecy, Support::ForController, None),
            plain(CriterionKind::LargeScale, Support::ForController, affected.map(|it| it.floor)),
        ]
    }

    /// In an order that depends only on the records.
    pub fn affected(&self) -> impl Iterator<Item = Affected> {
        self.records.keys().flat_map(move |key_id| {
            [
                (Class::Exposed, Exposure::Exposed),
                (Class::PossiblyExposed, Exposure::PossiblyExposed),
            ]
            .into_iter()
            .flat_map(move |(class, exposure)| {
                let records = self.records[key_id][class as usize].records();
                records.map(move |subject| Affected { exposure, key_id: key_id.clone(), subject })
            })
        })
    }

    fn tallies(&self, key_id: &str, classes: &[Class]) -> Vec<&Tally> {
        classes.iter().map(|&class| &self.records[key_id][class as usize]).collect()
    }
}

/// A secret is authentication data only if it is of a kind that people have, and was in somebody's record. The
/// findings have a say because older events give the category to a subject beside any secret.
fn categories(count: &Count, mut in_records: BTreeSet<Category>) -> Vec<Category> {
    let is_secret = |found: &FindingCount| found.category == Category::Authentication;
    if count.findings.iter().any(is_secret) && !count.personal_findings().any(is_secret) {
        in_records.remove(&Category::Authentication);
    }
    in_records.extend(count.findings.iter().filter(|it| !is_secret(it)).map(|it| it.category));
    in_records.into_iter().collect()
}
