//! Ships a ledger's chain. Each transaction ends at a checkpoint, so an honest host leaves no unsigned tail in the store.

use std::time::{Duration, Instant};

use sigilo_core::Origin;
use sigilo_core::event::{Body, Event, EventType};
use sigilo_ledger::{ChainSource, Checkpoint, EventSource, Filter, Ledger};
use tokio_postgres::types::Type;

use super::connection::Connection;
use super::shipment::{Chunk, End, Stops, last_prune};
use super::{Address, Error};
use crate::{Destination, Failure};

/// A quiet host gives its connection back.
const LONGEST_IDLE: Duration = Duration::from_secs(10);

/// Whatever the server's defaults, a commit must be durable, and a host that died must not keep its ledger's lock.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
const MAY_REWRITE: &str = "SELECT has_table_privilege('sigilo.events', 'UPDATE, DELETE, TRUNCATE')";
const RECEIVE: &str =
    "SELECT sigilo.receive($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)";

pub struct Writer {
    address: Address,
    origin: Origin,
    tell: Box<dyn Fn(Notice) + Send>,
    connection: Option<(Connection, Instant)>,
    /// The position up to which the store is known to agree with the ledger.
    agreed: Option<u64>,
    has_connected: bool,
    recorded_fork: u64,
    stops: Stops,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Notice {
    /// The store has another event at this position. A `fork` event was recorded.
    Fork(u64),
    /// The role could also change what it has shipped.
    MayRewrite,
}

/// How far the store has the ledger, and the position at which that history forked, or 0.
#[derive(Clone, Copy, Default)]
struct Held {
    position: u64,
    fork: u64,
}

impl Writer {
    pub fn new(address: Address, tell: impl Fn(Notice) + Send + 'static) -> Self {
        Self {
            address,
            origin: Origin::here(),
            tell: Box::new(tell),
            connection: None,
            agreed: None,
            has_connected: false,
            recorded_fork: 0,
            stops: Stops::default(),
        }
    }

    fn ship(&mut self, ledger: &mut Ledger, after: u64) -> Result<u64, Error> {
        let is_agreed = self.agreed.take() == Some(after);
        if is_agreed && ledger.head()? <= after {
            self.connection.take_if(|(_, used)| used.elapsed() > LONGEST_IDLE);
            return Ok(after);
        }
        let store = match self.connection.take() {
            Some((store, _)) => store,
            None => self.connect()?,
        };
        let sent = if is_agreed { self.send_stretch(&store, ledger, after)? } else { None };
        let held = match sent {
            Some(held) => held,
            None => {
                let common = common_end(&store, ledger, after)?;
                match common.position < ledger.head()? {
                    true => (self.send_stretch(&store, ledger, common.position)?)
                        .ok_or(Error::OutOfStep(common.position))?,
                    false => common,
                }
            }
        };
        self.connection = Some((store, Instant::now()));
        self.record_fork(ledger, held.fork)?;
        Ok(held.position)
    }

    fn connect(&mut self) -> Result<Connection, Error> {
        let store = Connection::to_store(&self.address)?;
        if !self.has_connected && store.value(MAY_REWRITE, &[])? {
            (self.tell)(Notice::MayRewrite);
        }
        self.has_connected = true;
        Ok(store)
    }

    /// Sends from `after` to a checkpoint. `None` if that is not where the store's copy ends.
    fn send_stretch(
        &mut self,
        store: &Connection,
        ledger: &Ledger,
        mut after: u64,
    ) -> Result<Option<Held>, Error> {
        let mut end = self.stops.next(ledger, after)?;
        let mut has_met_pruned = false;
        store.run(BEGIN)?;
        loop {
            let mut chunk = Chunk::read(ledger, after, end.position)?;
            if !has_met_pruned && chunk.events.contains(&None) {
                // Without the `prune` events that account for them, missing bodies would look like tampering.
                has_met_pruned = true;
                end = End::at_or_past(ledger, after, last_prune(ledger).max(end.position))?;
                chunk = Chunk::read(ledger, after, end.position)?;
            }
            let last = chunk.positions.last().map_or(after, |&last| last as u64);
            let checkpoint = end.checkpoint.as_ref().filter(|it| it.count == last);
            let Some(fork) = self.insert(store, ledger, after, &chunk, checkpoint)? else {
                return store.run("ROLLBACK").map(|()| None);
            };
            after = last;
            if !chunk.is_cut {
                return store.run("COMMIT").map(|()| Some(Held { position: after, fork }));
            }
        }
    }

    fn insert(
        &self,
        store: &Connection,
        ledger: &Ledger,
        after: u64,
        chunk: &Chunk,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<Option<u64>, Error> {
        let key = ledger.public_key().unwrap_or_default();
        let follows = ledger.link(after)?.unwrap_or_default();
        let json = checkpoint.map(|it| serde_json::to_string(it).expect("it is plain data"));
        let machine: String = self.origin.machine.chars().take(256).collect();
        let answer: Option<i64> = store.value(
            RECEIVE,
            &[
                (&ledger.id(), Type::TEXT),
                (&&key[..], Type::BYTEA),
                (&machine, Type::TEXT),
                (&(after as i64), Type::INT8),
                (&&follows[..], Type::BYTEA),
                (&chunk.positions, Type::INT8_ARRAY),
                (&chunk.digests, Type::BYTEA_ARRAY),
                (&chunk.links, Type::BYTEA_ARRAY),
                (&chunk.salts, Type::BYTEA_ARRAY),
                (&chunk.times, Type::INT8_ARRAY),
                (&chunk.kinds, Type::TEXT_ARRAY),
                (&chunk.events, Type::TEXT_ARRAY),
                (&checkpoint.map(|it| it.time.as_second() / 3600), Type::INT8),
                (&json, Type::TEXT),
            ],
        )?;
        Ok(answer.map(|fork| fork as u64))
    }

    /// The store says so with every answer, so a crash before this cannot lose the alert.
    fn record_fork(&mut self, ledger: &mut Ledger, position: u64) -> Result<(), Error> {
        if position == 0 || position == self.recorded_fork {
            return Ok(());
        }
        let (fork, mut is_known) = (Body::Fork { position }, false);
        for stored in ledger.select(&Filter::of(&[EventType::Fork]), u64::MAX) {
            // One that is damaged must not stop the shipping.
            is_known |= stored.and_then(|it| it.event()).is_ok_and(|event| event.body == fork);
        }
        if !is_known {
            ledger.append(&[Event::now(&self.origin, fork)])?;
            (self.tell)(Notice::Fork(position));
        }
        self.recorded_fork = position;
        Ok(())
    }
}

impl Destination for Writer {
    fn name(&self) -> String {
        format!("postgres {}", self.address)
    }

    fn send(&mut self, ledger: &mut Ledger, after: u64) -> Result<u64, Failure> {
        let position = self.ship(ledger, after)?;
        Ok(*self.agreed.insert(position))
    }
}

impl std::fmt::Debug for Writer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Writer").field("address", &self.address).finish_non_exhaustive()
    }
}

/// The last of the ledger's links that the store has. A link stands for all before it, so the range can be halved.
fn common_end(store: &Connection, ledger: &Ledger, guess: u64) -> Result<Held, Error> {
    let (mut held, mut lacking) = (Held::default(), ledger.head()? + 1);
    let mut guesses = [guess, guess + 1].into_iter();
    while held.position + 1 < lacking {
        let open = held.position + 1..lacking;
        let position =
            guesses.find(|guess| open.contains(guess)).unwrap_or(held.position.midpoint(lacking));
        let link = ledger.link(position)?.unwrap_or_default();
        let answer: Option<i64> = store.value(
            "SELECT sigilo.holds($1, $2, $3)",
            &[
                (&ledger.id(), Type::TEXT),
                (&(position as i64), Type::INT8),
                (&&link[..], Type::BYTEA),
            ],
        )?;
        match answer {
            Some(fork) => held = Held { position, fork: fork as u64 },
            None => lacking = position,
        }
    }
    Ok(held)
}
