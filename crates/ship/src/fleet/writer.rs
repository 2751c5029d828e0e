//! Ships a ledger's chain. Each transaction ends at a checkpoint, so an honest host leaves no unsigned tail in the store.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use postgres::types::Type;
use postgres::{Client, Row, Transaction};
use sigilo_core::Origin;
use sigilo_core::event::{Body, Event};
use sigilo_ledger::{ChainSource, Checkpoint, Entry, EventSource, Filter, Ledger};

use super::{Address, Error};
use crate::{Destination, Failure};

/// One statement carries events until it has either.
const CHUNK_EVENTS: usize = 8192;
const CHUNK_BYTES: usize = 4 << 20;
/// A quiet host gives its connection back.
const LONGEST_IDLE: Duration = Duration::from_secs(10);

/// Whatever the server's defaults, a commit must be durable, and a host that died must not keep its ledger's lock.
const SETTINGS: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
const MAY_REWRITE: &str = "SELECT has_table_privilege('sigilo.events', 'UPDATE, DELETE, TRUNCATE')";
const RECEIVE: &str =
    "SELECT sigilo.receive($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)";

pub struct Writer {
    address: Address,
    origin: Origin,
    tell: Box<dyn Fn(Notice) + Send>,
    connection: Option<(Client, Instant)>,
    /// The position up to which the store is known to agree with the ledger.
    agreed: Option<u64>,
    has_connected: bool,
    recorded_fork: u64,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Notice {
    /// The store has another event at this position. A `fork` event was recorded.
    Fork(u64),
    /// The role could also change what it has shipped.
    MayRewrite,
}

/// Entries, column by column.
#[derive(Default)]
struct Chunk {
    positions: Vec<i64>,
    digests: Vec<Vec<u8>>,
    links: Vec<Vec<u8>>,
    salts: Vec<Option<Vec<u8>>>,
    times: Vec<Option<i64>>,
    kinds: Vec<Option<String>>,
    events: Vec<Option<String>>,
    bytes: usize,
    /// Whether the stretch goes on past it.
    is_cut: bool,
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
        }
    }

    fn ship(&mut self, ledger: &mut Ledger, after: u64) -> Result<u64, Error> {
        let is_agreed = self.agreed.take() == Some(after);
        if is_agreed && ledger.head()? <= after {
            self.connection.take_if(|(_, used)| used.elapsed() > LONGEST_IDLE);
            return Ok(after);
        }
        let mut client = match self.connection.take() {
            Some((client, _)) => client,
            None => self.connect()?,
        };
        let sent = if is_agreed { self.send_stretch(&mut client, ledger, after)? } else { None };
        let held = match sent {
            Some(held) => held,
            None => {
                let common = common_end(&mut client, ledger, after)?;
                match common.position < ledger.head()? {
                    true => (self.send_stretch(&mut client, ledger, common.position)?)
                        .ok_or(Error::OutOfStep(common.position))?,
                    false => common,
                }
            }
        };
        self.connection = Some((client, Instant::now()));
        self.record_fork(ledger, held.fork)?;
        Ok(held.position)
    }

    fn connect(&mut self) -> Result<Client, Error> {
        let mut client = self.address.connect()?;
        if !self.has_connected && client.query_typed_one(MAY_REWRITE, &[])?.try_get(0)? {
            (self.tell)(Notice::MayRewrite);
        }
        self.has_connected = true;
        Ok(client)
    }

    /// Sends from `after` to the next checkpoint. `None` if that is not where the store's copy ends.
    fn send_stretch(
        &self,
        client: &mut Client,
        ledger: &Ledger,
        mut after: u64,
    ) -> Result<Option<Held>, Error> {
        // Events that nothing signs are evidence too. The head is read first, so that no honest commit passes for them.
        let head = ledger.head()?;
        let checkpoint = ledger.checkpoint_past(after)?;
        let through = checkpoint.as_ref().map_or(head, |checkpoint| checkpoint.count);
        let mut transaction = client.transaction()?;
        transaction.batch_execute(SETTINGS)?;
        loop {
            let chunk = Chunk::read(ledger, after, through)?;
            let checkpoint = checkpoint.as_ref().filter(|_| !chunk.is_cut);
            let answer = self.insert(&mut transaction, ledger, after, &chunk, checkpoint)?;
            let Some((fork, &last)) = answer.zip(chunk.positions.last()) else { return Ok(None) };
            after = last as u64;
            if !chunk.is_cut {
                transaction.commit()?;
                return Ok(Some(Held { position: after, fork }));
            }
        }
    }

    fn insert(
        &self,
        transaction: &mut Transaction<'_>,
        ledger: &Ledger,
        after: u64,
        chunk: &Chunk,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<Option<u64>, Error> {
        let key = ledger.public_key().unwrap_or_default();
        let follows = ledger.link(after)?.unwrap_or_default();
        let json = checkpoint.map(|it| serde_json::to_string(it).expect("it is plain data"));
        let machine: String = self.origin.machine.chars().take(256).collect();
        let rows = transaction.query_typed(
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
                (&checkpoint.map(|it| it.count as i64), Type::INT8),
                (&checkpoint.map(|it| it.time.as_second() / 3600), Type::INT8),
                (&json, Type::TEXT),
            ],
        )?;
        rows.first().map_or(Ok(None), fork_in)
    }

    /// The store says so with every answer, so a crash before this cannot lose the alert.
    fn record_fork(&mut self, ledger: &mut Ledger, position: u64) -> Result<(), Error> {
        if position == 0 || position == self.recorded_fork {
            return Ok(());
        }
        let (fork, mut is_known) = (Body::Fork { position }, false);
        for stored in
            ledger.select(&Filter { types: vec!["fork".into()], ..Filter::default() }, u64::MAX)
        {
            is_known |= stored?.event()?.body == fork;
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

impl Chunk {
    fn read(ledger: &Ledger, after: u64, through: u64) -> Result<Self, Error> {
        let mut chunk = Self::default();
        ledger.entries(after as i64 + 1, &mut |entry| {
            let is_wanted = entry.position as u64 <= through;
            let is_full = chunk.positions.len() == CHUNK_EVENTS || chunk.bytes >= CHUNK_BYTES;
            chunk.is_cut = is_wanted && is_full;
            if !is_wanted || is_full {
                return Ok(ControlFlow::Break(()));
            }
            chunk.push(entry);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(chunk)
    }

    fn push(&mut self, Entry { position, digest, link, body }: Entry<'_>) {
        // Only tampering leaves what PostgreSQL refuses as text. Mended, it ships, and shows there as an edit.
        let text = |bytes| String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
        let (salt, row) = body.unzip();
        self.positions.push(position);
        self.digests.push(digest.into());
        self.links.push(link.into());
        self.salts.push(salt.map(Vec::from));
        self.times.push(row.and_then(|row| row.time));
        self.kinds.push(row.and_then(|row| row.kind).map(|kind| text(kind.as_bytes())));
        self.events.push(row.map(|row| text(row.event)));
        self.bytes += row.map_or(0, |row| row.event.len());
    }
}

/// The last of the ledger's links that the store has. A link stands for all before it, so the range can be halved.
fn common_end(client: &mut Client, ledger: &Ledger, guess: u64) -> Result<Held, Error> {
    let (mut held, mut lacking) = (Held::default(), ledger.head()? + 1);
    let mut guesses = [guess, guess + 1].into_iter();
    while held.position + 1 < lacking {
        let open = held.position + 1..lacking;
        let position =
            guesses.find(|guess| open.contains(guess)).unwrap_or(held.position.midpoint(lacking));
        let link = ledger.link(position)?.unwrap_or_default();
        let answer = client.query_typed_one(
            "SELECT sigilo.holds($1, $2, $3)",
            &[
                (&ledger.id(), Type::TEXT),
                (&(position as i64), Type::INT8),
                (&&link[..], Type::BYTEA),
            ],
        )?;
        match fork_in(&answer)? {
            Some(fork) => held = Held { position, fork },
            None => lacking = position,
        }
    }
    Ok(held)
}

fn fork_in(answer: &Row) -> Result<Option<u64>, Error> {
    Ok(answer.try_get::<_, Option<i64>>(0)?.map(|position| position as u64))
}
