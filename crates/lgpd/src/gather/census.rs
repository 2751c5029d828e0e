//! Counts people, keeping the keys and the kinds of exposure apart.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sigilo_core::People;
use sigilo_core::event::{FindingCount, SubjectRecord};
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
    /// By key, the distinct records and the classes that each is in.
    records: BTreeMap<String, HashMap<SubjectRecord, [bool; 3]>>,
    sums: [Sums; 3],
}

#[derive(Default)]
struct Sums {
    findings: BTreeMap<(String, Category), u64>,
    methods: BTreeSet<Method>,
    unidentified: u64,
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

    pub fn add_unidentified(&mut self, class: Class, records: u64) {
        let sum = &mut self.sums[class as usize].unidentified;
        *sum = sum.saturating_add(records);
    }

    pub fn add_subjects(
        &mut self,
        classes: &[Class],
        key_id: String,
        subjects: Vec<SubjectRecord>,
    ) {
        let records = self.records.entry(key_id).or_default();
        for subject in subjects {
            let is_in = records.entry(subject).or_default();
            classes.iter().for_each(|&class| is_in[class as usize] = true);
        }
    }

    /// `None` if no data was seen.
    pub fn count(&self, classes: &[Class], at_least: Vec<Shortfall>) -> Option<Count> {
        let mut count = Count { at_least, ..Count::default() };
        let (mut findings, mut methods) = (BTreeMap::new(), BTreeSet::new());
        for sums in classes.iter().map(|&class| &self.sums[class as usize]) {
            methods.extend(&sums.methods);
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
        let mut categories: BTreeSet<_> = count.findings.iter().map(|it| it.category).collect();
        let mut bands = [0; 4];
        for key_id in self.records.keys() {
            let mut records = self.records_of(key_id, classes).peekable();
            if records.peek().is_none() {
                continue;
            }
            let People { floor, upper, bands: seen } =
                People::of(records.inspect(|record| categories.extend(&record.categories)));
            (count.floor, count.upper) = (count.floor.max(floor), count.upper + upper);
            bands = std::array::from_fn(|band| bands[band].max(seen[band]));
            count.keys.push(KeyCount { key_id: key_id.clone(), floor, upper });
        }
        count.categories = categories.into_iter().collect();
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
            let floors = self.records.keys().map(|key_id| {
                let records = self.records_of(key_id, AFFECTED);
                People::of(records.filter(|record| record.categories.contains(&category))).floor
            });
            let findings = affected.into_iter().flat_map(|count| &count.findings);
            Criterion {
                kind,
                support: seen(affected.map(|count| count.categories.contains(&category))),
                subjects: floors.max().filter(|&floor| floor > 0),
                findings: findings.filter(|found| found.category == category).cloned().collect(),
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
                let classes = [class];
                let mut records: Vec<_> = self.records_of(key_id, &classes).collect();
                records.sort_unstable();
                records.into_iter().map(move |subject| Affected {
                    exposure,
                    key_id: key_id.clone(),
                    subject: subject.clone(),
                })
            })
        })
    }

    fn records_of<'a>(
        &'a self,
        key_id: &str,
        classes: &[Class],
    ) -> impl Iterator<Item = &'a SubjectRecord> {
        let records = self.records[key_id].iter();
        records
            .filter(|(_, is_in)| classes.iter().any(|&class| is_in[class as usize]))
            .map(|it| it.0)
    }
}
