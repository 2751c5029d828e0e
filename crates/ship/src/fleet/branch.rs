//! One history of one ledger in the store, read and verified by the same code as a home's ledger.

use std::ops::ControlFlow;

use hex::FromHex;
use jiff::Timestamp;
use sigilo_core::event::{Body, Event, KeyKind};
use sigilo_ledger::{
    ChainSource, Checkpoint, Entry, Error, EventSource, Expiry, Fault, FaultKind, Hash, Order,
    Page, PublicKey, Row, Salt, Verdict, Verifier, verify_chain,
};
use tokio_postgres::types::Type;

use super::Fleet;

/// $2 to $4 are a page's bounds, and $5 and $6 are texts that a wanted event must have.
const PAGE: &str = "SELECT position, microseconds, type, event FROM sigilo.events
    WHERE branch = $1 AND microseconds < $3 AND ($5 IS NULL OR strpos(event, $5) > 0) AND ($6 IS NULL OR strpos(event, $6) > 0)";
const ENTRIES: &str =
    "SELECT position, microseconds, type, event, salt, digest, link FROM sigilo.events
    WHERE branch = $1 AND position BETWEEN $2 AND $3 ORDER BY position";
/// As on a host, the last of each hour is enough.
const CHECKPOINTS: &str = "SELECT checkpoint FROM (
        SELECT count, checkpoint, hour IS DISTINCT FROM lead(hour) OVER (ORDER BY count) AS is_last
        FROM sigilo.checkpoints WHERE branch = $1 AND count <= $2 AND checkpoint IS NOT NULL
    ) all_of_them WHERE is_last ORDER BY count";

#[derive(Clone, Debug)]
pub struct Branch {
    fleet: Fleet,
    pub number: i32,
    /// The one that shipped it first.
    pub machine: String,
    /// The branch that it forked from.
    pub parent: Option<i32>,
    /// Why its fork is harmless, in the owner's words.
    pub explanation: Option<String>,
    ledger: String,
    /// The key that came with its first events, then each that its host has rotated to.
    keys: Vec<PublicKey>,
    origin: (u64, Hash),
    /// Whether the history before its first event is there.
    is_rooted: bool,
    head: i64,
    expiry: Option<Expiry>,
    pub(super) page_rows: u32,
}

impl Branch {
    pub(super) const QUERY: &str = "SELECT branch, machine, parent, explanation, ledger, public_key, after, follows,
            after = 0 OR EXISTS (SELECT FROM sigilo.events e WHERE (e.branch, e.position, e.link) = (b.parent, b.after, b.follows)),
            greatest(after, (SELECT max(position) FROM sigilo.events e WHERE e.branch = b.branch),
                (SELECT max(count) FROM sigilo.checkpoints c WHERE c.branch = b.branch)),
            expired_through, extract(epoch FROM expired_before)::bigint,
            ARRAY(SELECT e.event FROM sigilo.branches kin JOIN sigilo.events e USING (branch)
                WHERE kin.ledger = b.ledger AND e.type = 'rotation' AND e.event IS NOT NULL
                    AND (e.branch = b.branch OR (e.branch < b.branch AND e.position <= b.after))
                ORDER BY e.position),
            (SELECT checkpoint FROM sigilo.checkpoints c WHERE c.branch = b.branch AND checkpoint IS NOT NULL
                AND count <= b.expired_through ORDER BY count DESC LIMIT 1)
        FROM sigilo.branches b ORDER BY branch";

    pub(super) fn of(
        fleet: &Fleet,
        row: &tokio_postgres::Row,
    ) -> Result<Self, tokio_postgres::Error> {
        let after = row.try_get::<_, i64>(6)?.max(0) as u64;
        let follows = fixed(row, 7)?.filter(|_| after > 0).unwrap_or_default();
        let (through, before): (Option<i64>, Option<i64>) = (row.try_get(10)?, row.try_get(11)?);
        let before = before.and_then(|second| Timestamp::from_second(second).ok());
        Ok(Self {
            expiry: through
                .zip(before)
                .map(|(through, before)| Expiry { through: through as u64, before }),
            fleet: fleet.clone(),
            number: row.try_get(0)?,
            machine: row.try_get(1)?,
            parent: row.try_get(2)?,
            explanation: row.try_get(3)?,
            ledger: row.try_get(4)?,
            keys: keys(row)?,
            origin: (after, follows),
            is_rooted: row.try_get(8)?,
            head: row.try_get(9)?,
            page_rows: 0,
        })
    }

    /// For people.
    pub fn place(&self) -> String {
        format!("{}, branch {} ({})", self.fleet.address(), self.number, self.machine)
    }

    pub fn is_unexplained_fork(&self) -> bool {
        self.parent.is_some() && self.explanation.is_none()
    }

    fn verify(&self, held: &[Checkpoint]) -> Result<Verdict, Error> {
        let mut verdict = Verdict { ledger: self.ledger.clone(), ..Verdict::default() };
        let walked = verify_chain(self, held, &mut verdict, |_| {});
        let (after, _) = self.origin;
        if !self.is_rooted {
            let detail = format!("the events up to {after}, which it follows on from, are gone");
            verdict.fault = Some(Fault { kind: FaultKind::Removed, position: 1, detail });
        } else if let Some(parent) = self.parent.filter(|_| self.is_unexplained_fork()) {
            let position = after + 1;
            let detail = format!(
                "branch {parent} has another history of this ledger from event {position} on: the machine was cloned or restored, or its past was rewritten"
            );
            verdict.fault.get_or_insert(Fault { kind: FaultKind::Forked, position, detail });
        }
        // An event that this release cannot read must not hide a fork.
        if verdict.fault.is_none() {
            walked?;
        }
        Ok(verdict)
    }
}

impl EventSource for Branch {
    fn head(&self) -> Result<u64, Error> {
        Ok(self.head.max(0) as u64)
    }

    fn bodies(&self, positions: &[u64]) -> Result<Vec<Option<(Salt, String)>>, Error> {
        const QUERY: &str = "SELECT salt, event FROM unnest($2) WITH ORDINALITY AS wanted (position, place)
            LEFT JOIN LATERAL (SELECT salt, event FROM sigilo.events e WHERE branch = $1 AND e.position = wanted.position LIMIT 1) found ON true
            ORDER BY place";
        let positions: Vec<_> = positions.iter().map(|&position| position as i64).collect();
        let values = [(&self.number as _, Type::INT4), (&positions as _, Type::INT8_ARRAY)];
        Ok(self.fleet.all(QUERY, &values, |row| Ok(fixed(row, 0)?.zip(row.try_get(1)?)))?)
    }

    fn page(
        &self,
        page: &Page<'_>,
        visit: &mut dyn FnMut(Row<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        const IN_TIME: &str = "(microseconds, position) > ($7, $2) ORDER BY microseconds, position";
        let (rest, from, kind) = match page.order {
            Order::Position => ("position > $2 ORDER BY position".into(), 0, None),
            Order::Time { from, kind: None } => (IN_TIME.into(), from, None),
            Order::Time { from, kind } => (format!("type = $8 AND {IN_TIME}"), from, kind),
        };
        let quoted = |name: &Option<String>| {
            name.as_ref().map(|name| serde_json::Value::from(name.as_str()).to_string())
        };
        let (agent, server) = (quoted(&page.filter.agent), quoted(&page.filter.server));
        Ok(self.fleet.each(
            &format!("{PAGE} AND {rest} LIMIT $4"),
            &[
                (&self.number, Type::INT4),
                (&page.after, Type::INT8),
                (&page.until, Type::INT8),
                (&i64::from(page.rows), Type::INT8),
                (&agent, Type::TEXT),
                (&server, Type::TEXT),
                (&from, Type::INT8),
                (&kind, Type::TEXT),
            ],
            |row| Ok(visit(filed(row)?)?),
        )?)
    }

    fn expiry(&self) -> Option<Expiry> {
        self.expiry
    }

    fn page_rows(&self) -> u32 {
        self.page_rows
    }
}

impl ChainSource for Branch {
    fn ledger_id(&self) -> &str {
        &self.ledger
    }

    fn public_key(&self) -> Option<PublicKey> {
        self.keys.last().copied()
    }

    fn retired_keys(&self) -> Vec<PublicKey> {
        self.keys.iter().rev().skip(1).copied().collect()
    }

    fn checkpoints(&self) -> Result<Vec<Option<Checkpoint>>, Error> {
        let values = [(&self.number as _, Type::INT4), (&self.head as _, Type::INT8)];
        Ok(self
            .fleet
            .all(CHECKPOINTS, &values, |row| Ok(serde_json::from_str(row.try_get(0)?).ok()))?)
    }

    fn link(&self, position: u64) -> Result<Option<Hash>, Error> {
        const QUERY: &str = "SELECT link FROM sigilo.events WHERE branch = $1 AND position = $2";
        if position == self.origin.0 {
            return Ok(Some(self.origin.1));
        }
        let values = [(&self.number as _, Type::INT4), (&(position as i64) as _, Type::INT8)];
        Ok(self.fleet.all(QUERY, &values, |row| fixed(row, 0))?.pop().flatten())
    }

    fn digests(&self, after: u64, through: u64) -> Result<Vec<Hash>, Error> {
        const QUERY: &str =
            "SELECT coalesce(string_agg(digest, '' ORDER BY position), '') FROM sigilo.events
            WHERE branch = $1 AND position > $2 AND position <= $3";
        let [after, through] = [after, through].map(|position| position as i64);
        let values = [
            (&self.number as _, Type::INT4),
            (&after as _, Type::INT8),
            (&through as _, Type::INT8),
        ];
        let split =
            |row: &tokio_postgres::Row| Ok(row.try_get::<_, &[u8]>(0)?.as_chunks().0.to_vec());
        Ok(self.fleet.all(QUERY, &values, split)?.concat())
    }

    fn entries(
        &self,
        first: i64,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let values = [
            (&self.number as _, Type::INT4),
            (&first as _, Type::INT8),
            (&self.head as _, Type::INT8),
        ];
        Ok(self.fleet.each(ENTRIES, &values, |row| {
            let filed = filed(row)?;
            let salt = row.try_get::<_, Option<&[u8]>>(4)?;
            let is_pruned = salt.is_none() && filed.time.is_none() && filed.event.is_empty();
            let body = (!is_pruned).then_some((salt.unwrap_or_default(), filed));
            let (digest, link) = (row.try_get(5)?, row.try_get(6)?);
            Ok(visit(Entry { position: filed.position, digest, link, body })?)
        })?)
    }

    fn verifier(&self, held: Vec<Checkpoint>) -> Verifier {
        let branch = self.clone();
        Box::new(move || branch.verify(&held))
    }

    fn origin(&self) -> (u64, Hash) {
        self.origin
    }
}

/// Expiry drops `rotation` events too, so the key that signed the expired events stands for those.
fn keys(row: &tokio_postgres::Row) -> Result<Vec<PublicKey>, tokio_postgres::Error> {
    let mut keys = Vec::from_iter(fixed(row, 5)?);
    let expired = row.try_get::<_, Option<&str>>(13)?.map(serde_json::from_str::<Checkpoint>);
    keys.extend(expired.and_then(Result::ok).map(|checkpoint| checkpoint.public_key));
    for event in row.try_get::<_, Vec<&str>>(12)? {
        if let Ok(Event { body: Body::Rotation(rotation), .. }) = serde_json::from_str(event)
            && rotation.key == KeyKind::Signing
        {
            keys.extend(PublicKey::from_hex(rotation.new));
        }
    }
    Ok(keys)
}

/// `None` if the column is null or has another length.
fn fixed<const N: usize>(
    row: &tokio_postgres::Row,
    column: usize,
) -> Result<Option<[u8; N]>, tokio_postgres::Error> {
    Ok(row.try_get::<_, Option<&[u8]>>(column)?.and_then(|bytes| bytes.try_into().ok()))
}

fn filed(row: &tokio_postgres::Row) -> Result<Row<'_>, tokio_postgres::Error> {
    Ok(Row {
        position: row.try_get(0)?,
        time: row.try_get(1)?,
        kind: row.try_get(2)?,
        event: row.try_get::<_, Option<&str>>(3)?.unwrap_or_default().as_bytes(),
    })
}
