//! Queries go through the schema and the indexes, so an edit there could hide an event whose chain is sound.
//!
//! SQLite's own integrity check reads the whole file again, and backwards, which crawls once it outgrows memory.

use std::hash::{BuildHasher, RandomState};

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::{Fault, FaultKind};
use crate::store::SCHEMA;
use crate::{Error, Row};

/// What each index should hold, as a sum of hashes under a key that a forger cannot know.
#[derive(Default)]
pub(super) struct Filed {
    hasher: RandomState,
    by_time: u64,
    by_type: u64,
}

impl Filed {
    pub fn add(&mut self, Row { position, time, kind, .. }: Row<'_>) {
        let (time, kind) = (time.unwrap_or_default(), kind.unwrap_or_default().as_bytes());
        self.by_time = self.by_time.wrapping_add(self.hash(b"", time, position));
        self.by_type = self.by_type.wrapping_add(self.hash(kind, time, position));
    }

    fn hash(&self, kind: &[u8], time: i64, position: i64) -> u64 {
        self.hasher.hash_one((kind, time, position))
    }
}

pub(super) fn wrong_schema(snapshot: &Connection) -> Result<Option<Fault>, Error> {
    // In any order, since VACUUM puts the indexes last.
    let mut statements: Vec<&str> = SCHEMA.split_inclusive('\n').collect();
    statements.sort_unstable();
    let expected = statements.concat();
    let query = "SELECT coalesce(group_concat(sql || ';' || char(10), '' ORDER BY sql), '') FROM sqlite_schema WHERE name NOT LIKE 'sqlite_stat%'";
    let is_ours = snapshot
        .query_row(query, [], |row| Ok(row.get_ref(0)? == ValueRef::Text(expected.as_bytes())))?;
    Ok((!is_ours).then(|| {
        Fault::new(FaultKind::Damaged, 1, "the database's tables are not those that Sigilo made")
    }))
}

pub(super) fn wrong_index(snapshot: &Connection, filed: &Filed) -> Result<Option<Fault>, Error> {
    let indexes = [
        ("events_by_time", "''", "time", filed.by_time),
        ("events_by_type", "type", "type, time", filed.by_type),
    ];
    for (index, kind, order, expected) in indexes {
        let query = format!(
            "SELECT {kind}, time, position FROM events INDEXED BY {index} ORDER BY {order}"
        );
        if sum_in_order(snapshot, &query, filed)? != Some(expected) {
            return Ok(Some(Fault::new(
                FaultKind::Damaged,
                1,
                format!("the index {index} does not list the events as they are"),
            )));
        }
    }
    Ok(None)
}

/// `None` if an entry is out of order, where a search would not find it.
fn sum_in_order(snapshot: &Connection, query: &str, filed: &Filed) -> Result<Option<u64>, Error> {
    let mut query = snapshot.prepare(query)?;
    let mut rows = query.query([])?;
    let (mut sum, mut last_kind, mut last) = (0_u64, Vec::new(), (i64::MIN, i64::MIN));
    while let Some(row) = rows.next()? {
        let (ValueRef::Text(kind), ValueRef::Integer(time), ValueRef::Integer(position)) =
            (row.get_ref(0)?, row.get_ref(1)?, row.get_ref(2)?)
        else {
            return Ok(None);
        };
        if (kind, (time, position)) <= (last_kind.as_slice(), last) {
            return Ok(None);
        }
        kind.clone_into(&mut last_kind);
        (sum, last) = (sum.wrapping_add(filed.hash(kind, time, position)), (time, position));
    }
    Ok(Some(sum))
}
