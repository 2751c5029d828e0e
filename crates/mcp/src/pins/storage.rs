//! All that a [`Judge`](super::Judge) reads and writes.

use std::fmt::Debug;

use sigilo_core::event::{Event, EventType};
use sigilo_ledger::{EventSource, Filter, Ledger};

use super::disk::{self, Stamp};
use super::{Approved, Error, Seen, Store};

/// Where pins and withheld items are kept. A [`Store`] keeps them in files.
pub trait Storage: Debug + Send {
    /// It differs whenever the pins may have changed, and costs little.
    fn stamps(&self) -> [Stamp; 2];

    /// Whether an administrator's pins name the server, which then has no first use.
    fn is_administered(&self, server: &str) -> Result<bool, Error>;

    fn approved(&self, server: &str) -> Result<Approved, Error>;

    fn seen(&self, server: &str) -> Result<Seen, Error>;

    /// Calls `change` once, while no other process can change the pins.
    fn change_pins(&self, server: &str, change: &mut dyn FnMut(&mut Approved))
    -> Result<(), Error>;

    /// The same for what was seen.
    fn change_seen(&self, server: &str, change: &mut dyn FnMut(&mut Seen)) -> Result<(), Error>;

    /// Shows `visit` the server's `definition` and `drift` events, as far as they can be read.
    fn recorded(&self, server: Option<&str>, visit: &mut dyn FnMut(Event));
}

impl Storage for Store {
    fn stamps(&self) -> [Stamp; 2] {
        [disk::stamp(&self.system), disk::stamp(&self.pins)]
    }

    fn is_administered(&self, server: &str) -> Result<bool, Error> {
        Ok(self.administered(server)?.is_some())
    }

    fn approved(&self, server: &str) -> Result<Approved, Error> {
        Store::approved(self, server)
    }

    fn seen(&self, server: &str) -> Result<Seen, Error> {
        Store::seen(self, server)
    }

    fn change_pins(
        &self,
        server: &str,
        change: &mut dyn FnMut(&mut Approved),
    ) -> Result<(), Error> {
        Store::change_pins(self, server, change)
    }

    fn change_seen(&self, server: &str, change: &mut dyn FnMut(&mut Seen)) -> Result<(), Error> {
        Store::change_seen(self, server, change)
    }

    fn recorded(&self, server: Option<&str>, visit: &mut dyn FnMut(Event)) {
        let Ok(Some(ledger)) = Ledger::read(&self.home) else { return };
        let filter = Filter {
            server: server.map(String::from),
            ..Filter::of(&[EventType::Definition, EventType::Drift])
        };
        for stored in ledger.select(&filter, u64::MAX).map_while(Result::ok) {
            if let Ok(event) = stored.event() {
                visit(event);
            }
        }
    }
}
