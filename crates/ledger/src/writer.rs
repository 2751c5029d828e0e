//! The ledger as the far end of an [`Outbox`]. What it cannot take goes to the spool, and is chained in later.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, slice};

use jiff::SignedDuration;
use rusqlite::ErrorCode;
use sigilo_core::event::Event;
use sigilo_core::{Home, IoError, Origin, Outbox, Reserve, Sink, Spool, causes};

use crate::store::HASTY;
use crate::upkeep::{Moment, Upkeep};
use crate::{Error, Ledger};

/// After another writer's lock was awaited in vain, the ledger is left alone this long.
const BUSY_PAUSE: Duration = Duration::from_secs(5);

pub(crate) type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// The writer's connection, which the upkeep opens again if its files are replaced while it is idle.
#[derive(Clone, Default)]
pub(crate) struct SharedLedger(Arc<Mutex<Option<Ledger>>>);

/// It opens nothing until the first write, so that a wrapped program never waits for the ledger.
pub(crate) struct Writer {
    home: Home,
    ledger: SharedLedger,
    busy_until: Option<Instant>,
    /// Set while the ledger refuses events.
    spool: Option<Spool>,
    reserve: Reserve,
    warn: Warn,
    upkeep: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

/// Starts group commits to the home's ledger from a background thread. For as long as the outbox lives, the spool is
/// chained in, checkpoints are signed, and events older than `retention` are pruned. Events that the ledger cannot take
/// go to the spool, or else to stderr. It fails only if the home can take nothing from the start.
///
/// `origin` is that of any gap events, and `warn` is told of losses and of trouble with the upkeep.
pub fn start_writer(
    home: &Home,
    retention: SignedDuration,
    origin: Origin,
    warn: fn(&str),
) -> Result<Outbox, Error> {
    let writer = Writer::new(home, retention, Arc::new(warn));
    if let Err(error) = writer.with_ledger(|_| Ok(()))
        && Spool::open(home).is_err()
    {
        return Err(error);
    }
    Outbox::start_with_log(writer, io::stderr(), origin, warn)
        .map_err(|error| IoError::on("start a thread for", home.path())(error).into())
}

impl SharedLedger {
    pub fn lock(&self) -> MutexGuard<'_, Option<Ledger>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer {
    pub fn new(home: &Home, retention: SignedDuration, warn: Warn) -> Self {
        let ledger = SharedLedger::default();
        let upkeep =
            Upkeep::new(home.clone(), ledger.clone(), retention, Moment::now(), Arc::clone(&warn));
        let (stopper, stop) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("sigilo-upkeep".into())
            .spawn(move || upkeep.run(&stop))
            .inspect_err(|error| warn(&format!("cannot look after the ledger: {error}")));
        Self {
            home: home.clone(),
            ledger,
            busy_until: None,
            spool: None,
            reserve: Reserve::in_folder(home.path()).sparing(),
            warn,
            upkeep: thread.ok().map(|thread| (stopper, thread)),
        }
    }

    fn with_ledger(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut slot = self.ledger.lock();
        let ledger = match slot.take() {
            Some(ledger) => ledger,
            None => {
                let ledger = Ledger::open_with(&self.home, HASTY)?;
                // Appends touch only the last pages, and a host runs one writer for each guarded server.
                ledger.connection.pragma_update(None, "cache_size", -256)?;
                ledger
            }
        };
        work(slot.insert(ledger))
    }

    fn is_busy(&self) -> bool {
        self.busy_until.is_some_and(|until| Instant::now() < until)
    }

    fn append(&mut self, events: &[Event]) -> Result<(), Error> {
        let appended = self.with_ledger(|ledger| ledger.append(events));
        match appended.as_ref().err().map(Error::code) {
            // Letting go of the spool's file lets it be deleted once it is chained.
            None => self.spool = None,
            Some(Some(ErrorCode::DatabaseBusy)) => {
                self.busy_until = Some(Instant::now() + BUSY_PAUSE)
            }
            // SQLite opens a file that it cannot write as read-only, and never looks again.
            Some(Some(ErrorCode::ReadOnly)) => *self.ledger.lock() = None,
            Some(_) => {}
        }
        appended
    }

    fn spool(&mut self) -> &mut Spool {
        self.spool.get_or_insert_with(|| Spool::in_home(&self.home))
    }
}

impl Sink for Writer {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        crate::notice_socket::announce(events);
        // The spool says what is wrong with a home that has no room for the reserve.
        if self.is_busy() || self.home.create().is_err() || self.reserve.claim().is_err() {
            return self.spool().write(events);
        }
        let Err(error) = self.append(events) else { return Ok(()) };
        let is_news = self.spool.is_none() && !self.is_busy();
        self.spool().write(events)?;
        if is_news {
            (self.warn)(&format!("{}; meanwhile events wait in the spool", explained(&error)));
        }
        Ok(())
    }

    fn write_gap(&mut self, gap: &Event) -> io::Result<()> {
        let reserve = self.reserve.clone();
        if !self.is_busy() && reserve.spend_on(|| Ok(self.append(slice::from_ref(gap))?)).is_ok() {
            return Ok(());
        }
        self.spool().write_gap(gap)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((stopper, thread)) = self.upkeep.take() {
            drop(stopper);
            let _ = thread.join();
        }
        // Closing gives back the room of the log, which the reserve may have lent.
        if self.ledger.lock().take().is_some() {
            let _ = self.reserve.claim();
        }
    }
}

/// The error, and for a ledger that can take nothing more, the way out.
pub(crate) fn explained(error: &Error) -> String {
    let remedy = "; move ledger.db and its side files away to start a new one";
    format!("{}{}", causes(error), if error.is_damage() { remedy } else { "" })
}
