//! A scan as JSON Lines.

use std::io;

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::Headcount;
use sigilo_redact::Category;
use sigilo_scan::{Counts, Finding, Report};

use super::{Out, Printer, Summary};
use crate::output::json_line;

pub struct JsonLines;

impl Printer for JsonLines {
    fn finding(&mut self, out: &mut Out, path: &str, finding: Finding<'_>) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            path: &'a str,
            line: u64,
            rule: &'a str,
            category: Category,
            time: Option<Timestamp>,
        }
        let Finding { rule, line, time } = finding;
        json_line(
            out,
            "finding",
            &Line { path, line, rule: rule.id(), category: rule.category(), time },
        )
    }

    fn file(&mut self, out: &mut Out, path: &str, report: &Report) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            path: &'a str,
            #[serde(flatten)]
            counts: &'a Counts,
            #[serde(flatten)]
            headcount: &'a Headcount,
            error: Option<String>,
        }
        let Report { counts, headcount, problem, .. } = report;
        let error = problem.as_ref().map(ToString::to_string);
        json_line(out, "file", &Line { path, counts, headcount, error })
    }

    fn summary(&mut self, out: &mut Out, summary: &Summary) -> io::Result<()> {
        json_line(out, "summary", summary)
    }
}
