//! Asks servers what they offer now, and compares that with the pins. [`plan`] finds them, and a [`Checker`] asks.

mod outcome;
mod plan;
mod server;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::{Duration, Instant};

pub use outcome::{Change, Checked, Status};
use plan::{Attempt, Way};
pub use plan::{Plan, plan};
use server::ProbedServer;
use sigilo_core::{McpConfig, McpServer, Origin, Outbox, causes};
use sigilo_redact::Redactor;

use crate::guard::lock;
use crate::http::Remote;
use crate::pins::{Judge, Role, Store};
use crate::probe::{self, Deadline, Line, Offered};

const AT_ONCE: usize = 8;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

#[derive(Debug)]
pub struct Checker<'a> {
    pub config: &'a McpConfig,
    pub store: Store,
    pub redactor: &'a Redactor,
    /// Gets the events of what changed.
    pub outbox: &'a Outbox,
    /// For each server, in place of the configured one.
    pub timeout: Option<Duration>,
    pub is_interrupted: &'a AtomicBool,
}

impl Checker<'_> {
    /// Probes a few servers at a time. The results are in order of name.
    pub fn check_all(&self, plan: Plan) -> Vec<Checked> {
        let workers = AT_ONCE.min(plan.ways.len());
        let ways = Mutex::new(plan.ways.into_iter());
        let next = || lock(&ways).next();
        let results = Mutex::new(Vec::new());
        thread::scope(|scope| {
            for _ in 0..workers {
                scope.spawn(|| {
                    while let Some((name, way)) = next() {
                        let checked = way.and_then(|way| self.check(&name, way));
                        let checked = checked
                            .unwrap_or_else(|error| Checked::failed(&name, &error, self.redactor));
                        lock(&results).push(checked);
                    }
                });
            }
        });
        let mut results = std::mem::take(&mut *lock(&results));
        results.sort_by(|one, other| one.name.cmp(&other.name));
        results
    }

    fn check(&self, name: &str, way: Way) -> Attempt<Checked> {
        let origin = Origin { server: Some(name.into()), run: None, ..Origin::here() };
        let mut judge =
            Judge::open(self.store.clone(), name, origin, Role::Probe).map_err(worded)?;
        let verdicts = self.probe(name, way, &judge)?.judge(&mut judge);
        for event in judge.take_events() {
            self.outbox.send_waiting(event);
        }
        Ok(Checked::of(name, &verdicts.map_err(worded)?, &judge))
    }

    fn probe(&self, name: &str, way: Way, judge: &Judge) -> Attempt<Offered> {
        let pins: Vec<_> = judge.approved().pins().collect();
        let kinds: Vec<_> = pins.iter().map(|pin| pin.item.kind).collect();
        let label = pins.iter().max_by_key(|pin| pin.since).and_then(|pin| pin.client.as_deref());
        let client = probe::persona(self.store.seen(name).map_err(worded)?.client, label);
        let configured =
            self.config.server(name).map_or(McpServer::default().timeout, |table| table.timeout);
        let timeout = self.timeout.unwrap_or(configured).min(LONGEST_TIMEOUT);
        let deadline =
            Deadline { at: Instant::now() + timeout, is_interrupted: self.is_interrupted };
        let (offered, last_logged) = match way {
            Way::Url(target) => {
                let remote = Remote::new(target, self.redactor.clone(), |_| ()).map_err(worded)?;
                (probe::probe(|| Line::to(&remote), &client, &kinds, deadline), None)
            }
            Way::Command(mut command) => {
                let mut started = None;
                let connect = || {
                    let (server, line) = ProbedServer::spawn(&mut command)?;
                    started = Some(server);
                    Ok(line)
                };
                let offered = probe::probe(connect, &client, &kinds, deadline);
                (offered, started.and_then(|server| server.stop(self.redactor)))
            }
        };
        offered.map_err(|error| {
            let hint =
                last_logged.map(|line| format!("; it last logged: {line}")).unwrap_or_default();
            match error {
                probe::Error::Timeout => {
                    format!("no answer within {} s (see --timeout){hint}", timeout.as_secs())
                }
                error => worded(error) + &hint,
            }
        })
    }
}

fn worded(error: impl std::error::Error + 'static) -> String {
    causes(&error)
}
