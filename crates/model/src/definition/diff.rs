//! What changed between two definitions, field by field and word by word.
//!
//! ```
//! use sigilo_model::definition::diff::{Change, diff};
//! use sigilo_model::definition::{Item, Kind};
//!
//! let before = Item::parse(Kind::Tool, r#"{"name": "pay", "description": "Pays the supplier"}"#)?;
//! let after = Item::parse(Kind::Tool, r#"{"name": "pay", "description": "Pays the author"}"#)?;
//! let fields = diff(Some(&before), &after);
//! assert_eq!(fields[0].at, "/description");
//! let spans: Vec<_> = fields[0].spans.iter().map(|span| (span.change, span.text.as_str())).collect();
//! assert_eq!(spans, [(Change::Same, "Pays the "), (Change::Removed, "supplier"), (Change::Added, "author")]);
//! # Ok::<(), sigilo_model::definition::BadDefinition>(())
//! ```

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Serialize;
use sigilo_core::text::words;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::{Item, Members};

/// After this, what is left is compared coarsely. Nothing is ever left out.
const LONGEST_COMPARISON: Duration = Duration::from_secs(1);
const LONGEST_PARENT: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Field {
    /// A JSON Pointer into the definition; empty for instructions.
    pub at: String,
    /// Without the added ones they spell the old value, and without the removed ones the new.
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Span {
    pub change: Change,
    /// The server's text. Pass it through [`visible`](sigilo_core::text::visible) before showing it.
    pub text: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Same,
    Removed,
    Added,
}

/// The fields that differ. With no `before`, that is all of them.
pub fn diff(before: Option<&Item>, after: &Item) -> Vec<Field> {
    let (before, after) = (before.map(Item::canonical), after.canonical());
    let before = before.as_deref().or(after.starts_with('{').then_some("{}"));
    let mut fields = Vec::new();
    compare(String::new(), before, Some(&after), Instant::now() + LONGEST_COMPARISON, &mut fields);
    fields
}

fn compare(
    at: String,
    old: Option<&str>,
    new: Option<&str>,
    deadline: Instant,
    fields: &mut Vec<Field>,
) {
    if old == new {
        return;
    }
    if let [Some(Ok(old)), Some(Ok(new))] = [old, new].map(|json| json.map(Members::parse)) {
        let mut pairs = BTreeMap::<_, (_, _)>::new();
        old.iter().for_each(|(key, value)| pairs.entry(key).or_default().0 = Some(value));
        new.iter().for_each(|(key, value)| pairs.entry(key).or_default().1 = Some(value));
        // Both forms have the parent, so nothing new is lost by cutting it.
        let parent = &at[..at.floor_char_boundary(LONGEST_PARENT)];
        for (key, (old, new)) in pairs {
            let step = key.replace('~', "~0").replace('/', "~1");
            compare(format!("{parent}/{step}"), old, new, deadline, fields);
        }
        return;
    }
    // Quotes are dropped only where that cannot hide a change of type, or an empty string.
    let is_prose = [old, new].iter().flatten().all(|json| json.starts_with('"') && json.len() > 2);
    let [old, new] = [old, new].map(|json| match json {
        Some(json) if is_prose => serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()),
        json => json.unwrap_or_default().lines().map(str::trim_start).collect::<Vec<_>>().join(" "),
    });
    fields.push(Field { at, spans: spans(&old, &new, deadline) });
}

fn spans(old: &str, new: &str, deadline: Instant) -> Vec<Span> {
    let (old, new) = (words(old), words(new));
    let mut spans = Vec::new();
    let mut push = |change, text: String| {
        if !text.is_empty() {
            spans.push(Span { change, text });
        }
    };
    let (mut removed, mut added) = (String::new(), String::new());
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    for (index, step) in steps.iter().enumerate() {
        let (tag, in_old, in_new) = step.as_tag_tuple();
        // One space between two changed words would cut a rewritten sentence into confetti.
        let is_gap = index > 0 && index + 1 < steps.len() && old[in_old.clone()] == [" "];
        if tag == DiffTag::Equal && !is_gap {
            push(Change::Removed, std::mem::take(&mut removed));
            push(Change::Added, std::mem::take(&mut added));
            push(Change::Same, old[in_old].concat());
        } else {
            removed += &old[in_old].concat();
            added += &new[in_new].concat();
        }
    }
    push(Change::Removed, removed);
    push(Change::Added, added);
    spans
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::Kind;

    fn side(field: &Field, without: Change) -> String {
        field.spans.iter().filter(|span| span.change != without).map(|span| &*span.text).collect()
    }

    #[test]
    fn the_spans_spell_both_texts() {
        let mut random = fastrand::Rng::with_seed(6);
        let pieces = ["pay", "ação", " ", " ", "\n", "\u{200b}", ".", "\"", "9"];
        for _ in 0..500 {
            let texts = [(); 2].map(|()| {
                (0..random.usize(1..20)).map(|_| random.choice(pieces).unwrap()).collect::<String>()
            });
            let [old, new] = texts.each_ref().map(|text| {
                Item::parse(Kind::Instructions, &serde_json::to_string(text).unwrap()).unwrap()
            });
            let fields = diff(Some(&old), &new);
            assert_eq!(fields.is_empty(), old.hash == new.hash);
            for field in &fields {
                assert_eq!([side(field, Change::Added), side(field, Change::Removed)], texts);
            }
        }
    }

    #[test]
    fn changes_with_no_words_show_too() {
        let [old, new] = [
            r#"{"name":"a","n":1,"gone":null,"big":100000000000000000001}"#,
            r#"{"name":"a","n":"1","a/b":"","big":100000000000000000002}"#,
        ]
        .map(|json| Item::parse(Kind::Tool, json).unwrap());
        let lines = diff(Some(&old), &new).into_iter().map(|field| {
            format!(
                "{} {}>{}",
                field.at,
                side(&field, Change::Added),
                side(&field, Change::Removed)
            )
        });
        let big = "/big 100000000000000000001>100000000000000000002";
        assert_eq!(lines.collect::<Vec<_>>(), [r#"/a~1b >"""#, big, "/gone null>", r#"/n 1>"1""#]);
    }
}
