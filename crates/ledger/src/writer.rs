//! The ledger as the far end of an [`Outbox`].

use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::{io, slice};

use jiff::SignedDuration;
use sigilo_core::event::Event;
use sigilo_core::{Home, IoError, Origin, Outbox, Reserve, Sink};

use crate::upkeep::{Moment, Upkeep};
use crate::{Error, Ledger};

struct Writer {
    ledger: Ledger,
    reserve: Reserve,
    upkeep: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

/// Opens the home's ledger for group commits from a background thread. For as long as the outbox lives, the spool is
/// chained in, checkpoints are signed, and events older than `retention` are pruned.
///
/// `origin` is that of any gap events, and `warn` is told of losses and of trouble with the upkeep.
pub fn start_writer(
    home: &Home,
    retention: SignedDuration,
    origin: Origin,
    warn: fn(&str),
) -> Result<Outbox, Error> {
    let reserve = Reserve::in_folder(home.path());
    // Even opening takes a little room.
    let ledger = reserve.spend_on(|| Ledger::open(home))?;
    // Appends touch only the last pages, and a host runs one writer for each guarded server.
    ledger.connection.pragma_update(None, "cache_size", -256)?;
    let upkeep = Upkeep::new(Ledger::open(home)?, retention, Moment::now(), Box::new(warn))?;
    let (stopper, stop) = mpsc::channel();
    let no_thread = || IoError::on("start a thread for", home.path());
    let thread = thread::Builder::new()
        .name("sigilo-upkeep".into())
        .spawn(move || upkeep.run(&stop))
        .map_err(no_thread())?;
    let writer = Writer { ledger, reserve, upkeep: Some((stopper, thread)) };
    Ok(Outbox::start(writer, origin, warn).map_err(no_thread())?)
}

impl Sink for Writer {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        crate::notice::announce(events);
        self.reserve.claim()?;
        Ok(self.ledger.append(events)?)
    }

    fn write_gap(&mut self, gap: &Event) -> io::Result<()> {
        Ok(self.reserve.spend_on(|| self.ledger.append(slice::from_ref(gap)))?)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((stopper, thread)) = self.upkeep.take() {
            drop(stopper);
            let _ = thread.join();
        }
    }
}
