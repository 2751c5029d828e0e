//! Events folded into few moments.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use sigilo_core::Origin;

use crate::assessment::{MOST_LISTED, Moment, MomentKind};

type Key = (MomentKind, Option<Arc<str>>, Option<String>);

#[derive(Default)]
pub(super) struct Timeline(BTreeMap<Key, (Timestamp, Timestamp, u64)>);

impl Timeline {
    pub fn add(
        &mut self,
        kind: MomentKind,
        origin: &Origin,
        name: Option<&str>,
        (first, last): (Timestamp, Timestamp),
        count: u64,
    ) {
        let key = (kind, origin.server.clone(), name.map(String::from));
        let sum = self.0.entry(key).or_insert((first, last, 0));
        *sum = (sum.0.min(first), sum.1.max(last), sum.2.saturating_add(count));
    }

    /// The moments in time order, and how many were left out. Every kind keeps its earliest.
    pub fn finish(self) -> (Vec<Moment>, u64) {
        let moments = self.0.into_iter().map(|((kind, server, name), (time, until, count))| {
            Moment { time, until, kind, server: server.as_deref().map(String::from), name, count }
        });
        let mut moments: Vec<_> = moments.collect();
        moments.sort_by_key(|moment| (moment.kind, moment.time));
        let kinds = moments.chunk_by(|a, b| a.kind == b.kind);
        let mut ranked: Vec<_> = kinds.flat_map(|kind| kind.iter().enumerate()).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut kept: Vec<_> = ranked.iter().take(MOST_LISTED).map(|&(_, it)| it.clone()).collect();
        kept.sort_by_key(|moment| (moment.time, moment.kind));
        let omitted = (moments.len() - kept.len()) as u64;
        (kept, omitted)
    }
}
