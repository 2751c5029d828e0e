//! What a scan gives. None of it holds a value.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::event::Assumed;
use sigilo_core::{Headcount, Tally};
use sigilo_redact::{Category, Rule};

use crate::ReadError;

#[derive(Clone, Copy, Debug)]
pub struct Finding<'a> {
    pub rule: &'a Rule,
    /// From 1, in the text as it is once unpacked.
    pub line: u64,
    pub time: Option<Timestamp>,
}

/// One file's results.
#[derive(Debug, Default)]
pub struct Report {
    pub counts: Counts,
    pub tally: Tally,
    pub headcount: Headcount,
    /// Of the file as it is stored, if the scanner was asked for it.
    pub sha256: Option<[u8; 32]>,
    /// With a problem, the rest covers only what could be read.
    pub problem: Option<ReadError>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    /// Read from the file as it is stored.
    pub bytes: u64,
    pub findings: u64,
    #[serde(flatten)]
    pub period: Period,
    /// What was supplied in order to read those times.
    pub assumed: Assumed,
    /// Findings by rule id.
    pub rules: BTreeMap<String, u64>,
    pub categories: BTreeMap<Category, u64>,
}

/// The earliest and latest time of the findings that have one.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
pub struct Period {
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

impl Counts {
    pub fn merge(&mut self, other: &Self) {
        self.bytes += other.bytes;
        self.findings += other.findings;
        self.period.include(other.period.first);
        self.period.include(other.period.last);
        self.assumed.merge(&other.assumed);
        for (rule, count) in &other.rules {
            *self.rules.entry(rule.clone()).or_default() += count;
        }
        for (&category, count) in &other.categories {
            *self.categories.entry(category).or_default() += count;
        }
    }

    pub(crate) fn add(&mut self, rule: &Rule, count: u64) {
        self.findings += count;
        *self.rules.entry(rule.id().into()).or_default() += count;
        *self.categories.entry(rule.category()).or_default() += count;
    }
}

impl Period {
    pub(crate) fn include(&mut self, time: Option<Timestamp>) {
        self.first = self.first.into_iter().chain(time).min();
        self.last = self.last.max(time);
    }
}
