//! A running proxy: some threads relay, and one keeps the books.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Context as _;
use sigilo_core::event::Event;
use sigilo_core::{Origin, Outbox, Sink};
use sigilo_http::proxy::{Limits, Proxy, Waiver, listen};
use sigilo_http::{Policy, Recorder, SystemResolver};
use tokio::runtime::Runtime;

use super::audit::{Audit, News};
use crate::Context;
use crate::output::note;
use crate::watch::Duty;

/// With this much not yet in the books, the proxy waits.
const MOST_NEWS: usize = 16 << 10;
/// An output that nobody reads must not hold up the end for ever.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Setup<'a> {
    /// The first that is free is taken.
    pub addresses: &'a [SocketAddr],
    pub policy: Policy,
    pub tool: Option<String>,
    pub waiver: Option<Waiver>,
    pub limits: Limits,
    /// How many relay.
    pub threads: usize,
    /// Whose traffic it is.
    pub origin: Origin,
    pub duty: Duty<'a>,
    pub output: Box<dyn Write + Send>,
}

pub struct Service {
    address: SocketAddr,
    runtime: Runtime,
    books: JoinHandle<()>,
    ended: Receiver<anyhow::Result<()>>,
}

struct Decisions(SyncSender<News>);

impl Service {
    pub fn start(setup: Setup<'_>, context: &Context) -> anyhow::Result<Self> {
        let Setup { addresses, policy, tool, waiver, limits, threads, origin, duty, output } =
            setup;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("sigilo-proxy")
            .enable_all()
            .build()?;
        let mut listener = Err(anyhow::anyhow!("there is no address to listen at"));
        for &address in addresses {
            let _inside = runtime.enter();
            listener = listener.or_else(|_| {
                listen(address).with_context(|| format!("cannot listen at {address}; try another"))
            });
        }
        let listener = listener?;
        let address = listener.local_addr()?;

        let audit = Audit::open(&duty, origin, output, context)?;
        let (news, inbox) = mpsc::sync_channel(MOST_NEWS);
        let origin = audit.origin.clone();
        let outbox =
            Outbox::start(Decisions(news.clone()), origin.clone(), |warning| note(warning))?;
        let proxy = Proxy {
            policy,
            tool,
            waiver,
            resolver: Box::new(SystemResolver),
            limits,
            recorder: Recorder::start(
                outbox,
                origin,
                context.redactor()?,
                sigilo_http::OutboundVia::Proxy,
            )?,
            observer: Box::new(move |passage| _ = news.send(News::Passage(passage))),
        };

        runtime.spawn(proxy.serve(listener));
        let (end, ended) = mpsc::channel();
        let books = thread::Builder::new().name("sigilo-audit".into());
        let books = books.spawn(move || _ = end.send(audit.run(inbox)))?;
        Ok(Self { address, runtime, books, ended })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn is_running(&self) -> bool {
        !self.books.is_finished()
    }

    /// Closes every connection, and returns when all is on disk.
    pub fn finish(self) -> anyhow::Result<()> {
        // This drops the proxy and with it the last sender of news, but waits for no look-up.
        self.runtime.shutdown_background();
        let ended = self.ended.recv_timeout(PATIENCE);
        ended.context("the ledger lacks the proxy's last events; is its output being read?")?
    }
}

impl Sink for Decisions {
    fn write(&mut self, events: &[Event]) -> std::io::Result<()> {
        // The books close first only on a failure, which is reported.
        events.iter().for_each(|event| _ = self.0.send(News::Decision(event.clone().into())));
        Ok(())
    }
}
