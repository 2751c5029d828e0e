//! The places of values that no key announces, from `patterns/layouts.toml`.

use std::collections::BTreeMap;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::lexicon::{Lexicon, role};
use super::pattern::Pattern;
use super::{Rule, RuleId};

#[derive(Debug)]
pub(crate) struct Layouts {
    pub segments: Vec<Segment>,
    pub records: Vec<Record>,
    pub messages: Vec<Message>,
}

/// Of HL7 v2.
#[derive(Debug)]
pub(crate) struct Segment {
    pub name: String,
    /// Each field's number and rule.
    pub fields: Vec<(usize, RuleId)>,
}

/// Of fixed width. Columns count from 1.
#[derive(Debug)]
pub(crate) struct Record {
    /// The column of the capital by which it is noticed.
    pub letter: usize,
    pub start: Pattern,
    /// Each field's first and last column, and its rule.
    pub fields: Vec<([usize; 2], RuleId)>,
}

/// An error that quotes a value.
#[derive(Debug)]
pub(crate) struct Message {
    pub pattern: Pattern,
    /// Rules out most cues before the pattern is tried.
    pub literal: Finder<'static>,
    pub is_list: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    segment: Vec<SegmentSpec>,
    record: Vec<RecordSpec>,
    message: Vec<MessageSpec>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SegmentSpec {
    name: String,
    fields: BTreeMap<String, Vec<usize>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordSpec {
    letter: usize,
    start: String,
    fields: BTreeMap<String, Vec<[usize; 2]>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MessageSpec {
    cues: Vec<String>,
    literal: String,
    pattern: String,
    #[serde(default)]
    list: bool,
}

impl Layouts {
    /// Also gives `lexicon` the words by which they are noticed.
    pub fn built_in(rules: &[Rule], lexicon: &mut Lexicon) -> Result<Self, String> {
        let file: File =
            toml::from_str(sigilo_patterns::LAYOUTS).map_err(|error| error.to_string())?;
        let mut layouts = Self { segments: Vec::new(), records: Vec::new(), messages: Vec::new() };
        for SegmentSpec { name, fields } in file.segment {
            lexicon.add(&[&name], |entry, _| entry.roles |= role::SEGMENT)?;
            layouts.segments.push(Segment { name, fields: places(rules, fields)? });
        }
        for RecordSpec { letter, start, fields } in file.record {
            let start = Pattern::new(start, false);
            layouts.records.push(Record { letter, start, fields: places(rules, fields)? });
        }
        for MessageSpec { cues, literal, pattern, list } in file.message {
            let index = layouts.messages.len();
            lexicon.add(&cues, |entry, _| entry.message = Some(index))?;
            layouts.messages.push(Message {
                pattern: Pattern::new(pattern, false),
                literal: Finder::new(&literal).into_owned(),
                is_list: list,
            });
        }
        Ok(layouts)
    }
}

/// Those of the rules that are on, in order.
fn places<P: Ord>(
    rules: &[Rule],
    fields: BTreeMap<String, Vec<P>>,
) -> Result<Vec<(P, RuleId)>, String> {
    let mut all = Vec::new();
    for (id, places) in fields {
        let rule = rules
            .iter()
            .position(|rule| rule.id() == id)
            .ok_or(format!("no rule is called {id}"))?;
        if rules[rule].enabled {
            all.extend(places.into_iter().map(|place| (place, rule as RuleId)));
        }
    }
    all.sort_unstable();
    Ok(all)
}
