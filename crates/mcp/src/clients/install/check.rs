//! Applies changes, and reads the result back to see that it means what was intended.

use std::collections::HashSet;

use super::{Outcome, Plan};
use crate::clients::document::splice::Splice;
use crate::clients::document::{Document, Member, Node, Value};
use crate::clients::entry::{COMMAND, ENV, Entry, HEADERS, URL};
use crate::clients::{Problem, Source, Transport, sections};

/// Trying the changes one by one reads the file once for each.
const MOST_REREAD: usize = 256 << 20;

pub(super) struct Change {
    pub splices: Vec<Splice>,
    /// What the entry must read as afterwards.
    pub transport: Transport,
    pub env: Vec<(String, String)>,
    pub outcome: Outcome,
}

/// The new text, and each entry's outcome. A change that does not read back is left out.
pub(super) fn apply(
    document: &Document,
    source: &Source,
    entries: &[Entry<'_>],
    mut plans: Vec<Plan>,
) -> Result<(String, Vec<Outcome>), Problem> {
    let attempt = |plans: &[Plan], only: Option<usize>| {
        let changes = plans.iter().enumerate();
        let changes =
            changes.map(|(at, plan)| plan.as_ref().ok().filter(|_| only.is_none_or(|it| it == at)));
        checked(document, source, entries, &changes.collect::<Vec<_>>())
    };
    let mut text = attempt(&plans, None);
    if text.is_none() && plans.len() * document.text.len() <= MOST_REREAD {
        for at in 0..plans.len() {
            if plans[at].is_ok() && attempt(&plans, Some(at)).is_none() {
                plans[at] = super::skip("its layout cannot be changed safely; edit it by hand");
            }
        }
        text = attempt(&plans, None);
    }
    let text = text
        .ok_or_else(|| Problem::new("its layout cannot be changed safely, so it was left alone"))?;
    Ok((text, plans.into_iter().map(|plan| plan.map_or_else(|it| it, |it| it.outcome)).collect()))
}

fn checked(
    old: &Document,
    source: &Source,
    entries: &[Entry<'_>],
    changes: &[Option<&Change>],
) -> Option<String> {
    let text = old.spliced(changes.iter().flatten().flat_map(|change| &change.splices))?;
    let new = Document::parse(text, &source.path).ok()?;
    let (read, _) = sections::read(&new, source);
    let mut edited = HashSet::new();
    for ((before, change), after) in entries.iter().zip(changes).zip(&read) {
        let Some(change) = change else { continue };
        (after.server.transport == change.transport && after.server.env == change.env)
            .then_some(())?;
        edited.insert(std::ptr::from_ref(before.node));
    }
    (read.len() == entries.len() && is_same(&old.root, &new.root, &edited)).then_some(new.text)
}

/// Whether two trees are equal, but for the keys that launch an edited entry.
fn is_same(old: &Node, new: &Node, edited: &HashSet<*const Node>) -> bool {
    match (&old.value, &new.value) {
        (Value::Null, Value::Null) => true,
        (Value::Text(old), Value::Text(new)) => old == new,
        (Value::List(old), Value::List(new)) => {
            old.len() == new.len()
                && old.iter().zip(new).all(|(old, new)| is_same(old, new, edited))
        }
        (Value::Map(_), Value::Map(_)) => {
            let launch: [&[&str]; 5] = [&COMMAND, &URL, &ENV, &HEADERS, &["args", "type"]];
            let is_edited = edited.contains(&std::ptr::from_ref(old));
            let counts =
                |it: &&Member| !is_edited || !launch.iter().any(|keys| keys.contains(&&*it.key));
            let [old, new] =
                [old, new].map(|map| map.members().iter().filter(counts).collect::<Vec<_>>());
            old.len() == new.len()
                && old
                    .iter()
                    .zip(new)
                    .all(|(old, new)| old.key == new.key && is_same(&old.node, &new.node, edited))
        }
        _ => false,
    }
}
