#![allow(dead_code, reason = "each test file uses its own share")]

use jiff::{SignedDuration, Timestamp};
use sigilo_core::event::{Body, Code, Event};
use sigilo_core::{Home, Origin};
use sigilo_ledger::{EventSource, Filter, Ledger, Verdict};
use tempfile::TempDir;

pub struct Scratch {
    pub home: Home,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { home: Home::at(folder.path()), _folder: folder }
    }

    pub fn with(events: &[Event]) -> Self {
        let scratch = Self::new();
        scratch.open().append(events).unwrap();
        scratch
    }

    pub fn open(&self) -> Ledger {
        Ledger::open(&self.home).unwrap()
    }

    pub fn verify(&self) -> Verdict {
        Ledger::read(&self.home).unwrap().unwrap().verify(&[]).unwrap()
    }

    pub fn events(&self) -> Vec<Event> {
        let ledger = Ledger::read(&self.home).unwrap().unwrap();
        ledger
            .arrivals(&Filter::default(), 0, u64::MAX)
            .map(|stored| stored.unwrap().event().unwrap())
            .collect()
    }

    /// The database as anybody with write access to the file sees it.
    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.path().join("ledger.db")).unwrap()
    }
}

pub fn days_ago(days: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(24 * days)
}

pub fn alive(what: impl ToString, time: Timestamp) -> Event {
    Event::at(time, &Origin::default(), Body::Alive { what: Code::parse(&what.to_string()) })
}

pub fn what(event: &Event) -> &str {
    match &event.body {
        Body::Alive { what } | Body::Start { what, .. } => what.as_str(),
        _ => "",
    }
}
