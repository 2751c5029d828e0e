//! Judges connections that are told of rather than captured.

use std::net::SocketAddr;
use std::sync::Arc;
use std::{fmt, io, mem};

use jiff::Timestamp;
use sigilo_core::event::Event;
use sigilo_core::{Origin, Outbox};
use sigilo_egress::{Contact, Judge, Logbook, NamedBy, Owner, Route, Summary, Verdict, Who};
use sigilo_ledger::Context;

use crate::dispatcher::Dispatcher;
use crate::journal::origin_of;
use crate::{Error, Output, Settings};

/// A TCP connection that a program has made, or is about to make.
#[derive(Clone, Debug)]
pub struct Connection {
    pub time: Timestamp,
    /// The name or address that the program asked for. The monitor masks it.
    pub host: String,
    pub client: SocketAddr,
    pub address: SocketAddr,
}

/// Judges, learns and records one owner's connections.
pub struct ConnectionMonitor {
    origin: Origin,
    owner: Owner,
    logbook: Logbook,
    dispatcher: Dispatcher,
    is_output_lost: bool,
    warn: fn(&str),
}

impl ConnectionMonitor {
    /// `origin` names the agent and the server whose connections they are. Returns when the run's start is on disk.
    pub fn open(
        settings: &Settings,
        origin: Origin,
        output: Box<dyn Output>,
        context: &Context,
        now: Timestamp,
    ) -> Result<Self, Error> {
        let redactor = context.redactor()?;
        let who = |name: &str| Who::called(&redactor.redact(name));
        let agent = origin.agent.as_deref().map_or_else(Who::local, who);
        let owner = Owner { agent, server: origin.server.as_deref().map(who) };
        let Origin { agent, server, .. } = origin_of(&owner, &origin, &redactor);
        let origin = Origin { agent, server, ..origin };

        let (baseline, mode) = settings.load_baseline(context)?;
        let mut logbook =
            Logbook::new(Judge::new(baseline, mode), move |name| redactor.redact(name));
        let mut dispatcher =
            Dispatcher::open(settings, origin.clone(), output, &mut logbook.judge, context, now)?;
        logbook.judge.launch(&owner, now);
        if let Some(recorder) = &mut dispatcher.recorder {
            recorder.start(None, settings.learn, now);
        }
        Ok(Self { origin, owner, logbook, dispatcher, is_output_lost: false, warn: context.warn })
    }

    /// How the connection would be judged if it were [opened](Self::opened). Nothing is learned, reported or written.
    pub fn verdict(&mut self, connection: &Connection) -> Verdict {
        let contact = self.contact(connection);
        self.logbook.judge.verdict(&contact)
    }

    /// The connection was made, or tried.
    pub fn opened(&mut self, connection: &Connection) {
        let contact = self.contact(connection);
        self.logbook.connection(contact);
    }

    pub fn sent(&mut self, connection: &Connection, bytes: u64, now: Timestamp) {
        let route = Route::from(&self.contact(connection));
        self.logbook.sent(&route, now.as_duration().unsigned_abs(), bytes);
    }

    /// Passes on the events so far. They pile up until this is called.
    pub fn deliver(&mut self, now: Timestamp) {
        let shown = self.dispatcher.deliver(self.logbook.events(), now);
        self.warn_once(shown);
    }

    /// Call it a few times a second: alerts come out, what was learned is saved, and edits to the baseline are read.
    pub fn keep_up(&mut self, now: Timestamp) -> Result<(), Error> {
        self.logbook.tick(now.as_duration().unsigned_abs());
        self.deliver(now);
        self.dispatcher.keep_up(&mut self.logbook.judge, &Summary::default(), now)
    }

    /// Returns when everything is on disk.
    pub fn finish(mut self, now: Timestamp) -> Result<(), Error> {
        self.logbook.finish();
        self.deliver(now);
        self.dispatcher.finish(&mut self.logbook.judge, &Summary::default(), true, now)
    }

    /// That of the run's events, with the agent and the server named as in the baseline.
    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }

    /// `None` if the run is not recorded.
    pub(crate) fn outbox(&self) -> Option<Arc<Outbox>> {
        self.dispatcher.recorder.as_ref().map(|recorder| Arc::clone(&recorder.journal.outbox))
    }

    pub(crate) fn show_refusal(&mut self, event: &Event) {
        let shown = self.dispatcher.output.refusal(&self.owner, event);
        self.warn_once(shown);
    }

    fn contact(&mut self, connection: &Connection) -> Contact {
        let host = self.logbook.host(&connection.host);
        let unnamed = Contact::new(
            connection.time,
            self.owner.clone(),
            connection.client,
            connection.address,
        );
        Contact { host, named_by: Some(NamedBy::Proxy), ..unnamed }
    }

    /// The clients need the proxy, and the ledger has it all, whether or not anyone reads along.
    fn warn_once(&mut self, shown: io::Result<()>) {
        if let Err(error) = shown
            && !mem::replace(&mut self.is_output_lost, true)
        {
            (self.warn)(&format!("cannot write the output: {error}; the proxy goes on"));
        }
    }
}

impl fmt::Debug for ConnectionMonitor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ConnectionMonitor").field("owner", &self.owner).finish_non_exhaustive()
    }
}
