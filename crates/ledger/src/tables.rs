//! A home's ledger as a source of events.

use std::ops::ControlFlow;

use rusqlite::types::ValueRef;
use rusqlite::{OptionalExtension, named_params};

use crate::chain::{Hash, Salt};
use crate::checkpoint::{self, PublicKey};
use crate::source::{Entry, Order, Page, Row, Verifier};
use crate::{ChainSource, Checkpoint, Error, EventSource, Ledger, keys};

// The first part reads what is left of one instant, which a comparison of (time, position) would read again.
macro_rules! by_time {
    ($condition:literal) => {
        concat!(
            "SELECT position, time, type, event FROM events WHERE ",
            $condition,
            " AND time = :time AND position > :after AND time < :until",
            " UNION ALL SELECT position, time, type, event FROM events WHERE ",
            $condition,
            " AND time > :time AND time < :until",
            " ORDER BY time, position LIMIT :rows"
        )
    };
}

const BY_POSITION: &str = "SELECT position, time, type, event FROM events NOT INDEXED
    WHERE position > :after AND :type IS NULL AND :time IS NOT NULL AND time < :until ORDER BY position LIMIT :rows";
const ENTRIES: &str = "SELECT position, time, type, event, salt, digest, link FROM chain LEFT JOIN events USING (position)
    WHERE position >= ? ORDER BY position";

impl EventSource for Ledger {
    fn head(&self) -> Result<u64, Error> {
        let head: i64 = self
            .connection
            .prepare_cached("SELECT coalesce(max(position), 0) FROM chain")?
            .query_row([], |row| row.get(0))?;
        Ok(head.max(0) as u64)
    }

    fn bodies(&self, positions: &[u64]) -> Result<Vec<Option<(Salt, String)>>, Error> {
        let mut query =
            self.connection.prepare_cached("SELECT salt, event FROM events WHERE position = ?")?;
        let bodies = positions.iter().map(|&position| {
            query.query_row([position as i64], |row| Ok((row.get(0)?, row.get(1)?))).optional()
        });
        Ok(bodies.collect::<Result<_, _>>()?)
    }

    fn page(
        &self,
        page: &Page<'_>,
        visit: &mut dyn FnMut(Row<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let (query, time, kind) = match page.order {
            Order::Position => (BY_POSITION, 0, None),
            Order::Time { from, kind: None } => (by_time!(":type IS NULL"), from, None),
            Order::Time { from, kind } => (by_time!("type = :type"), from, kind),
        };
        let mut query = self.connection.prepare_cached(query)?;
        let mut rows = query.query(named_params! {
            ":type": kind, ":time": time, ":after": page.after, ":until": page.until, ":rows": page.rows
        })?;
        while let Some(row) = rows.next()?
            && visit(filed(row)?)?.is_continue()
        {}
        Ok(())
    }
}

impl ChainSource for Ledger {
    fn ledger_id(&self) -> &str {
        &self.id
    }

    fn public_key(&self) -> Option<PublicKey> {
        keys::home_key(&self.home)
    }

    fn retired_keys(&self) -> Vec<PublicKey> {
        keys::retired_keys(&self.home)
    }

    fn checkpoints(&self) -> Result<Vec<Option<Checkpoint>>, Error> {
        checkpoint::all(&self.connection)
    }

    fn link(&self, position: u64) -> Result<Option<Hash>, Error> {
        let mut query =
            self.connection.prepare_cached("SELECT link FROM chain WHERE position = ?")?;
        let link = query.query_row([position as i64], |row| Ok(bytes(row, 0).try_into().ok()));
        Ok(link.optional()?.flatten())
    }

    fn digests(&self, after: u64, through: u64) -> Result<Vec<Hash>, Error> {
        let mut query = self.connection.prepare_cached(
            "SELECT digest FROM chain WHERE position > ? AND position <= ? ORDER BY position",
        )?;
        let digests = query.query_map([after as i64, through as i64], |row| row.get(0))?;
        Ok(digests.collect::<Result<_, _>>()?)
    }

    fn entries(
        &self,
        first: i64,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let mut query = self.connection.prepare_cached(ENTRIES)?;
        let mut rows = query.query([first])?;
        while let Some(row) = rows.next()? {
            let filed = filed(row)?;
            let body = (row.get_ref(3)? != ValueRef::Null).then(|| (bytes(row, 4), filed));
            let (digest, link) = (bytes(row, 5), bytes(row, 6));
            if visit(Entry { position: filed.position, digest, link, body })?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn verifier(&self, held: Vec<Checkpoint>) -> Verifier {
        Self::home_verifier(self.home.clone(), held)
    }

    fn stray_body(&self, count: u64) -> Result<Option<i64>, Error> {
        let query = "SELECT position FROM events WHERE position < 1 UNION ALL SELECT position FROM events WHERE position > ? LIMIT 1";
        Ok(self.connection.query_row(query, [count as i64], |row| row.get(0)).optional()?)
    }
}

/// Whatever an edit made of the column, it is compared as bytes.
pub(crate) fn bytes<'a>(row: &'a rusqlite::Row<'_>, column: usize) -> &'a [u8] {
    row.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}

/// A type kept as a blob counts as none, since a query for the text would not find it.
fn filed<'a>(row: &'a rusqlite::Row<'_>) -> Result<Row<'a>, Error> {
    Ok(Row {
        position: row.get(0)?,
        time: row.get_ref(1)?.as_i64().ok(),
        kind: row.get_ref(2)?.as_str().ok(),
        event: bytes(row, 3),
    })
}
