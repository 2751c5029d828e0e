//! The baseline as text.
//!
//! Every later release must read format 1 as this one does. More can be said about an entry in
//! `key=value` notes, which are kept without being understood; anything that changes what an entry
//! allows needs a new format number, so that an older release refuses the file.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use super::Owner;
use super::entry::parse_host;
use super::{Baseline, Endpoint, Entry, Service, SyntaxError};

const MARKER: &str = "sigilo-baseline";
const FORMAT: u32 = 1;
const LEGEND: &str = "# agent server host port transport";
const FIRST_SEEN: &str = "first_seen=";
const UNREVIEWED: &str = "reviewed=no";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    pub line: usize,
    pub problem: SyntaxError,
}

/// What a person wrote about an entry. It moves with the entry when the file is sorted.
#[derive(Clone, Debug, Default)]
pub(super) struct Notes {
    above: Vec<String>,
    beside: String,
}

impl FromStr for Baseline {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lines = text.lines().flat_map(|line| line.trim_end().split('\r'));
        // Joining files leaves a byte order mark in the middle.
        let lines: Vec<_> =
            (1..).zip(lines.map(|line| line.trim_start_matches('\u{feff}').trim())).collect();
        let at = |line| move |problem| ParseError { line, problem };
        // First, so that a newer file is refused as newer and not for some line that it holds.
        for &(number, line) in &lines {
            format_number(line).map(check_format).transpose().map_err(at(number))?;
        }
        let (mut baseline, mut comments) = (Self::default(), Vec::new());
        let mut entries = Vec::with_capacity(lines.len());
        for (number, line) in
            lines.into_iter().filter(|(_, line)| !line.is_empty() && !is_legend(line))
        {
            if line.starts_with('#') {
                comments.push(line.to_owned());
            } else if format_number(line).is_some() {
                comments.extend(line.find('#').map(|start| line[start..].to_owned()));
                baseline.preamble.append(&mut comments);
            } else {
                let (entry, beside) = parse_entry(line).map_err(at(number))?;
                entries.push((entry, Notes { above: std::mem::take(&mut comments), beside }));
            }
        }
        // The file is usually in order, and a map is built from that far faster than entry by entry.
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        entries.dedup_by(|(entry, notes), (first, kept)| {
            (entry == first).then(|| kept.add(notes)).is_some()
        });
        baseline.entries = entries.into_iter().collect();
        baseline.postscript = comments;
        Ok(baseline)
    }
}

impl fmt::Display for Baseline {
    /// Columns are not aligned, so that a long name never changes the lines around it.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.preamble.iter().try_for_each(|comment| writeln!(out, "{comment}"))?;
        writeln!(out, "{MARKER} {FORMAT}\n{LEGEND}")?;
        for (Entry { owner, endpoint }, notes) in &self.entries {
            notes.above.iter().try_for_each(|comment| writeln!(out, "{comment}"))?;
            let server = owner.server_column();
            let (port, transport) = endpoint.service.columns();
            let (agent, host, beside) = (&owner.agent, &endpoint.host, &notes.beside);
            writeln!(out, "{agent} {server} {host} {port} {transport}{beside}")?;
        }
        self.postscript.iter().try_for_each(|comment| writeln!(out, "{comment}"))
    }
}

impl Notes {
    pub fn learned(first_seen: Timestamp) -> Self {
        Self { above: Vec::new(), beside: format!(" {FIRST_SEEN}{first_seen:.0} {UNREVIEWED}") }
    }

    pub fn first_seen(&self) -> Option<Timestamp> {
        columns(&self.beside).find_map(|note| note.strip_prefix(FIRST_SEEN)?.parse().ok())
    }

    pub fn awaits_review(&self) -> bool {
        columns(&self.beside).any(|note| note == UNREVIEWED)
    }

    pub fn mark_reviewed(&mut self) {
        let comment = self.beside.find('#').map(|start| &self.beside[start..]);
        let kept = columns(&self.beside).filter(|note| *note != UNREVIEWED).chain(comment);
        self.beside = kept.flat_map(|note| [" ", note]).collect();
    }

    /// An entry that is listed twice keeps what was written on both lines.
    fn add(&mut self, Self { above, beside }: &mut Self) {
        self.above.append(above);
        if !self.beside.contains(&**beside) {
            self.beside.push_str(beside);
        }
    }
}

/// A line's words, without its comment.
pub fn columns(line: &str) -> impl Iterator<Item = &str> {
    line.split_once('#').map_or(line, |(columns, _)| columns).split_whitespace()
}

fn is_legend(line: &str) -> bool {
    line.starts_with('#') && line.to_ascii_lowercase().split_whitespace().eq(LEGEND.split(' '))
}

/// What follows the marker, on a format line. An agent with the marker's name has more columns.
fn format_number(line: &str) -> Option<&str> {
    line.get(..MARKER.len()).filter(|start| start.eq_ignore_ascii_case(MARKER))?;
    let mut words = columns(line);
    words.next().filter(|word| word.len() == MARKER.len())?;
    let number = words.next().unwrap_or_default();
    (words.count() < 3).then_some(number)
}

fn check_format(number: &str) -> Result<(), SyntaxError> {
    match number.parse() {
        Ok(1..=FORMAT) => Ok(()),
        Ok(0) | Err(_) => Err(SyntaxError::Version),
        Ok(newer) => Err(SyntaxError::Newer(newer)),
    }
}

/// Returns the entry, and its notes and comment with a space before each.
fn parse_entry(line: &str) -> Result<(Entry, String), SyntaxError> {
    let mut words = Vec::with_capacity(8);
    words.extend(columns(line));
    let [agent, server, host, port, transport, notes @ ..] = &words[..] else {
        return Err(SyntaxError::Columns);
    };
    let owner = Owner::from_columns(agent, server)?;
    let (host, service) = (parse_host(host)?, Service::from_columns(port, transport)?);
    if !notes.iter().all(|note| note.contains('=')) {
        return Err(SyntaxError::Trailing);
    }
    let comment = line.find('#').map(|start| &line[start..]);
    let beside = [&[""], notes, comment.as_slice()].concat().join(" ");
    Ok((Entry { owner, endpoint: Endpoint { host, service } }, beside))
}
