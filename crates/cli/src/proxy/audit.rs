//! Takes what the proxy did to the baseline, the ledger and the output.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{Body, Decision, Event, Outbound};
use sigilo_egress::{Contact, Judge, Logbook, NamedBy, Owner, Route, Summary, Who};
use sigilo_http::proxy::{Passage, Visit};

use crate::Context;
use crate::baseline::{describe, origin_of};
use crate::output::{Escaped, note};
use crate::watch::{Clerk, Duty, load_baseline};

const UPKEEP: Duration = Duration::from_millis(250);
/// News gathers this long, so that the proxy need not wake this thread for each piece.
const PAUSE: Duration = Duration::from_millis(10);
const MOST_AT_ONCE: usize = 4096;

pub enum News {
    Passage(Passage),
    /// Masked, and summed in a flood.
    Decision(Box<Event>),
}

pub struct Audit {
    /// Named as the baseline names the owner.
    pub origin: Origin,
    owner: Owner,
    logbook: Logbook,
    clerk: Clerk,
    json: bool,
    is_output_lost: bool,
}

impl Audit {
    /// Returns when the run's start is on disk.
    pub fn open(
        duty: &Duty<'_>,
        origin: Origin,
        output: Box<dyn Write + Send>,
        context: &Context,
    ) -> anyhow::Result<Self> {
        let redactor = context.redactor()?;
        let who = |name: &str| Who::called(&redactor.redact(name));
        let agent = origin.agent.as_deref().map_or_else(Who::local, who);
        let owner = Owner { agent, server: origin.server.as_deref().map(who) };
        let Origin { agent, server, .. } = origin_of(&owner, &origin, &redactor);
        let origin = Origin { agent, server, ..origin };

        let (baseline, mode) = load_baseline(duty, context)?;
        let mut logbook =
            Logbook::new(Judge::new(baseline, mode), move |name| redactor.redact(name));
        let mut clerk = Clerk::open(duty, origin.clone(), output, &mut logbook.judge, context)?;
        clerk.recorder.iter_mut().for_each(|recorder| recorder.start(None));
        Ok(Self { origin, owner, logbook, clerk, json: duty.json, is_output_lost: false })
    }

    /// Returns when the proxy has ended and all is stored.
    pub fn run(mut self, inbox: Receiver<News>) -> anyhow::Result<()> {
        let followed = self.follow(inbox);
        self.logbook.finish();
        self.deliver();
        let judge = &mut self.logbook.judge;
        followed.and(self.clerk.finish(judge, &Summary::default(), true))
    }

    fn follow(&mut self, inbox: Receiver<News>) -> anyhow::Result<()> {
        let mut last_upkeep = Instant::now();
        loop {
            let first = match inbox.recv_timeout(UPKEEP) {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                first => first.ok(),
            };
            let now = Timestamp::now().as_duration().unsigned_abs();
            let round = first.into_iter().chain(inbox.try_iter()).take(MOST_AT_ONCE);
            let taken = round.map(|news| self.take(news, now)).count();
            self.deliver();
            if last_upkeep.elapsed() >= UPKEEP {
                last_upkeep = Instant::now();
                self.logbook.tick(now);
                self.deliver();
                self.clerk.keep_up(&mut self.logbook.judge, &Summary::default())?;
            }
            if taken < MOST_AT_ONCE {
                std::thread::sleep(PAUSE);
            }
        }
    }

    fn take(&mut self, news: News, now: Duration) {
        match news {
            News::Passage(Passage::Dialled(visit)) => {
                let contact = self.contact(&visit);
                self.logbook.connection(contact);
            }
            News::Passage(Passage::Sent(visit, bytes)) => {
                let route = Route::from(&self.contact(&visit));
                self.logbook.sent(&route, now, bytes);
            }
            News::Decision(event) => {
                let printed = self.print(&event);
                self.check(printed);
                if let Some(recorder) = &self.clerk.recorder {
                    recorder.journal.outbox.send_waiting(*event);
                }
            }
        }
    }

    fn contact(&mut self, visit: &Visit) -> Contact {
        let host = self.logbook.host(&visit.destination.host_text());
        let unnamed = Contact::new(visit.time, self.owner.clone(), visit.client, visit.address);
        Contact { host, named_by: Some(NamedBy::Proxy), ..unnamed }
    }

    fn print(&mut self, event: &Event) -> io::Result<()> {
        let Body::Outbound(Outbound { decision, reason, url, count, .. }) = &event.body else {
            return Ok(());
        };
        let out = &mut self.clerk.printer.out;
        let kind = match decision {
            Decision::Allowed => return Ok(()),
            _ if self.json => return writeln!(out, "{}", serde_json::to_string(event)?),
            Decision::Reported => "would refuse",
            _ => "refused",
        };
        let (time, owner) = (event.time, describe(&self.owner));
        let (url, reason) = (
            Escaped(url.as_deref().unwrap_or("*")),
            reason.as_ref().map_or("-", |reason| reason.as_str()),
        );
        let times = if *count > 1 { format!(", {count} times") } else { String::new() };
        writeln!(out, "{time:.0}  {kind:<12}  {owner} -> {url}: {reason}{times}")
    }

    fn deliver(&mut self) {
        let printed = self.clerk.deliver(self.logbook.events());
        self.check(printed);
    }

    /// The clients need the proxy, and the ledger has it all, whether or not anyone reads along.
    fn check(&mut self, printed: io::Result<()>) {
        if let Err(error) = printed
            && !std::mem::replace(&mut self.is_output_lost, true)
        {
            note(format_args!("cannot write the output: {error}; the proxy goes on"));
        }
    }
}
