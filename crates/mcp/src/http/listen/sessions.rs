//! The sessions that HTTP clients have open with the guard.
//!
//! A client that greets gets one of its own. Requests of 2026-07-28 have none, so they share: each joins the first where
//! its id is free, which keeps clients apart without rewriting their messages.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hyper::header::HeaderValue;

use super::routes::{Routes, ToClient};
use crate::guard::{Inbox, Relays};

pub const MOST_SESSIONS: usize = 32;
const LONGEST_IDLE: Duration = Duration::from_secs(30 * 60);

#[derive(Debug)]
pub struct Sessions {
    relays: Relays,
    open: Mutex<Vec<Session>>,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub key: Key,
    pub routes: Arc<Routes>,
    pub inbox: Inbox,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    Named(HeaderValue),
    /// Among the requests with this `Authorization`.
    Shared(Option<HeaderValue>),
}

impl Key {
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        let name = format!("{:032x}", u128::from_le_bytes(bytes));
        name.parse().map(Self::Named).map_err(io::Error::other)
    }
}

impl Sessions {
    pub fn new(relays: Relays) -> Self {
        Self { relays, open: Mutex::default() }
    }

    pub fn with(&self, key: &Key) -> Vec<Session> {
        self.lock().iter().filter(|session| session.key == *key).cloned().collect()
    }

    /// At the limit the longest idle makes way, since few clients say when they are done.
    pub fn start(&self, key: Key) -> io::Result<Session> {
        let mut open = self.lock();
        if open.len() >= MOST_SESSIONS {
            let idle = open
                .iter()
                .enumerate()
                .filter_map(|(at, session)| Some((session.routes.idle_time()?, at)));
            let busy = || io::Error::other(format!("all {MOST_SESSIONS} sessions are in use"));
            let (_, longest) = idle.max().ok_or_else(busy)?;
            open.remove(longest).end();
        }
        let routes = Arc::new(Routes::new(matches!(key, Key::Shared(_))));
        let inbox =
            self.relays.open_with(Box::new(ToClient(routes.clone())), Some(routes.clone()))?;
        let session = Session { key, routes, inbox };
        open.push(session.clone());
        Ok(session)
    }

    pub fn end_idle(&self) {
        let is_idle = |session: &mut Session| {
            session.routes.idle_time().is_some_and(|time| time > LONGEST_IDLE)
        };
        self.lock().extract_if(.., is_idle).for_each(|session| session.end());
    }

    /// Returns what to watch for the servers' end.
    pub fn end_all(&self) -> Vec<std::sync::Weak<Routes>> {
        let all = std::mem::take(&mut *self.lock());
        all.iter().for_each(Session::end);
        all.iter().map(|session| Arc::downgrade(&session.routes)).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Session>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.extract_if(.., |session| session.routes.is_closed()).for_each(|session| session.end());
        open
    }
}

impl Session {
    /// Ending twice does no harm.
    pub fn end(&self) {
        self.routes.close();
        let inbox = self.inbox.clone();
        tokio::task::spawn_blocking(move || inbox.end());
    }
}
