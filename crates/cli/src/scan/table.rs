//! A scan for people: by file, by rule and by category, and then how many people.

use std::cmp::Reverse;
use std::io::{self, Write};

use indicatif::DecimalBytes;
use jiff::Timestamp;
use sigilo_lgpd::Language;
use sigilo_lgpd::words;
use sigilo_redact::{Category, Redactor, Rule};
use sigilo_scan::{Finding, Report};

use super::{Out, Printer, Summary};
use crate::output::{counted, table};

/// A file's row names this many of its rules, the commonest first.
const RULES_SHOWN: usize = 4;

pub struct Table<'a> {
    rules: &'a [Rule],
    files: Vec<[String; 6]>,
}

impl<'a> Table<'a> {
    pub fn new(redactor: &'a Redactor) -> Self {
        Self { rules: redactor.rules(), files: Vec::new() }
    }

    fn tables(&mut self, out: &mut Out, summary: &Summary) -> io::Result<()> {
        table(
            out,
            ["FILE", "FINDINGS", "SUBJECTS", "FIRST", "LAST", "RULES"],
            self.files.drain(..),
        )?;
        writeln!(out)?;
        let mut rules: Vec<_> = self
            .rules
            .iter()
            .filter_map(|rule| Some((rule, summary.counts.rules.get(rule.id())?)))
            .collect();
        rules.sort_by_key(|&(rule, count)| (Reverse(count), rule.id()));
        let rules = rules
            .iter()
            .map(|(rule, count)| [rule.id().into(), name(rule.category()), count.to_string()]);
        table(out, ["RULE", "CATEGORY", "FINDINGS"], rules)?;
        writeln!(out)?;
        let categories = summary.counts.categories.iter();
        table(
            out,
            ["CATEGORY", "FINDINGS"],
            categories.map(|(&category, count)| [name(category), count.to_string()]),
        )?;
        writeln!(out)
    }
}

impl Printer for Table<'_> {
    fn finding(&mut self, _: &mut Out, _: &str, _: Finding<'_>) -> io::Result<()> {
        Ok(())
    }

    fn file(&mut self, _: &mut Out, path: &str, report: &Report) -> io::Result<()> {
        let counts = &report.counts;
        if counts.findings == 0 {
            return Ok(());
        }
        let mut rules: Vec<_> = counts.rules.iter().collect();
        rules.sort_by_key(|&(_, count)| Reverse(count));
        let mut shown: Vec<_> =
            rules.iter().take(RULES_SHOWN).map(|(rule, count)| format!("{rule} {count}")).collect();
        if rules.len() > RULES_SHOWN {
            shown.push(format!("{} more", rules.len() - RULES_SHOWN));
        }
        let at_least = if report.problem.is_some() { "+" } else { "" };
        self.files.push([
            path.into(),
            format!("{}{at_least}", counts.findings),
            format!("{}{at_least}", report.headcount.floor),
            time(counts.period.first),
            time(counts.period.last),
            shown.join(", "),
        ]);
        Ok(())
    }

    fn summary(&mut self, out: &mut Out, summary: &Summary) -> io::Result<()> {
        let Summary { counts, headcount, .. } = summary;
        let scanned =
            format!("{} ({})", counted(summary.files, "file"), DecimalBytes(counts.bytes));
        if counts.findings > 0 {
            self.tables(out, summary)?;
            let findings = counted(counts.findings, "finding");
            writeln!(out, "{findings} in {} of {scanned}", summary.files_with_findings)?;
            if counts.period.first.is_some() {
                writeln!(
                    out,
                    "From {} to {}",
                    time(counts.period.first),
                    time(counts.period.last)
                )?;
            }
            let assumed = words::assumptions(Language::English, &counts.assumed);
            if !assumed.is_empty() {
                writeln!(out, "Assumed: {}", assumed.join("; "))?;
                writeln!(out, "If that is wrong, --time-zone and --date-order correct it")?;
            }
            writeln!(
                out,
                "Data subjects: at least {}; upper estimate {}",
                headcount.floor, headcount.upper
            )?;
        } else if summary.unreadable == 0 {
            writeln!(out, "Nothing found in {scanned}")?;
        }
        if !headcount.identifiers.is_empty() {
            let kinds: Vec<_> = headcount
                .identifiers
                .iter()
                .map(|(kind, count)| format!("{kind} {count}"))
                .collect();
            writeln!(out, "Distinct identifiers: {}", kinds.join(", "))?;
        }
        if headcount.unidentified_records > 0 {
            let records = counted(headcount.unidentified_records, "record");
            writeln!(out, "Not counted as subjects: {records} with no identifier")?;
        }
        if headcount.doubtful_identifiers > 0 {
            let values = words::doubtful(Language::English, headcount.doubtful_identifiers);
            writeln!(out, "Not counted as subjects: {values}")?;
        }
        if summary.unreadable > 0 {
            let unreadable = summary.unreadable;
            writeln!(out, "Incomplete: {unreadable} of {scanned} could not be read in full")?;
        }
        Ok(())
    }
}

fn name(category: Category) -> String {
    format!("{category:?}").to_lowercase()
}

fn time(time: Option<Timestamp>) -> String {
    time.map_or("-".into(), |time| format!("{time:.0}"))
}
