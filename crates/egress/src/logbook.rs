//! Connections that are told of rather than captured.

use std::borrow::Cow;
use std::time::Duration;

use crate::event::timestamp;
use crate::hosts::Hosts;
use crate::usage::{Amount, Sums, interval_of};
use crate::{Contact, Event, Host, Judge, Route};

/// Judges and sums what a proxy relays, as a [`Monitor`](crate::Monitor) does with packets.
#[derive(Debug)]
pub struct Logbook {
    pub judge: Judge,
    hosts: Hosts,
    sums: Sums,
}

impl Logbook {
    pub fn new(judge: Judge, mask: impl Fn(&str) -> Cow<'_, str> + Send + 'static) -> Self {
        Self { judge, hosts: Hosts::new(Box::new(mask)), sums: Sums::default() }
    }

    /// A name or an address, masked.
    pub fn host(&mut self, name: &str) -> Option<Host> {
        self.hosts.get(name.as_bytes())
    }

    pub fn connection(&mut self, contact: Contact) {
        let time = contact.time.as_duration().unsigned_abs();
        self.sums.add(&Route::from(&contact), Amount::contact(time));
        self.judge.connection(contact);
    }

    pub fn sent(&mut self, route: &Route, time: Duration, bytes: u64) {
        self.sums.add(route, Amount::bytes(time, bytes));
        self.sums.sent.drain(..).for_each(|sent| self.judge.weigh(sent));
    }

    /// Tells the time, a few times a second.
    pub fn tick(&mut self, now: Duration) {
        self.judge.tick(timestamp(now));
        self.sums.close_before(interval_of(now));
    }

    /// Gives out everything that is still held.
    pub fn finish(&mut self) {
        self.sums.close_before(u64::MAX);
        self.judge.sum_up(self.sums.closed.drain(..));
        self.judge.finish();
    }

    /// Takes the events so far. They pile up until this is called.
    pub fn events(&mut self) -> impl Iterator<Item = Event> {
        self.judge.sum_up(self.sums.closed.drain(..));
        self.judge.events()
    }
}
