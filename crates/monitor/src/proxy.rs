//! A running forward proxy: some threads relay, and one drives its [`ConnectionMonitor`].

use std::net::SocketAddr;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, io};

use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{Body, Decision, Event};
use sigilo_http::proxy::{Limits, Passage, Proxy, Visit, Waiver, listen};
use sigilo_http::{Lists, OutboundVia, Policy, Recorder, SystemResolver};
use sigilo_ledger::Context;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::{Connection, ConnectionMonitor, Error, Output, Settings};

/// With this many reports waiting for the monitor, the proxy waits.
const MOST_REPORTS: usize = 16 << 10;
const MOST_AT_ONCE: usize = 4096;
/// Reports gather this long, so that the proxy need not wake the monitor's thread for each.
const PAUSE: Duration = Duration::from_millis(10);
const UPKEEP: Duration = Duration::from_millis(250);
/// An output that nobody reads must not hold up the end for ever.
const LONGEST_FINISH: Duration = Duration::from_secs(10);

pub struct ProxySetup<'a> {
    /// The first that is free is taken.
    pub addresses: &'a [SocketAddr],
    pub policy: Policy,
    /// The tool whose lists apply as well as the shared ones.
    pub tool: Option<String>,
    pub waiver: Option<Waiver>,
    pub limits: Limits,
    /// How many threads relay.
    pub threads: usize,
    /// Whose traffic it is.
    pub origin: Origin,
    pub settings: Settings,
    pub output: Box<dyn Output>,
}

/// The policy refuses connections. The baseline only reports them.
#[derive(Debug)]
pub struct ProxyService {
    address: SocketAddr,
    runtime: Runtime,
    monitor: JoinHandle<()>,
    ended: Receiver<Result<(), Error>>,
}

enum Report {
    Passage(Passage),
    /// Only to be shown. It is on its way to the ledger already.
    Refusal(Box<Event>),
}

impl ProxyService {
    /// Returns when it is listening and the run's start is on disk.
    pub fn start(setup: ProxySetup<'_>, context: &Context) -> Result<Self, Error> {
        let ProxySetup {
            addresses,
            policy,
            tool,
            waiver,
            limits,
            threads,
            origin,
            settings,
            output,
        } = setup;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("sigilo-proxy")
            .enable_all()
            .build()
            .map_err(Error::Proxy)?;
        let listener = listen_at_first(addresses, &runtime)?;
        let address = listener.local_addr().map_err(Error::Proxy)?;
        let monitor =
            ConnectionMonitor::open(&settings, origin, output, context, Timestamp::now())?;

        // Sending fails only once the monitor has failed, which `finish` reports.
        let (reports, inbox) = mpsc::sync_channel(MOST_REPORTS);
        let refusals = reports.clone();
        let show_refusal = move |event: &Event| {
            if matches!(&event.body, Body::Outbound(sum) if sum.decision != Decision::Allowed) {
                let _ = refusals.send(Report::Refusal(event.clone().into()));
            }
        };
        let origin = monitor.origin().clone();
        let recorder = Recorder::start_observed(
            monitor.outbox(),
            show_refusal,
            origin,
            context.redactor()?,
            OutboundVia::Proxy,
        )
        .map_err(Error::Proxy)?;
        let observer = Box::new(move |passage| _ = reports.send(Report::Passage(passage)));
        let resolver = Box::new(SystemResolver);
        runtime.spawn(
            Proxy { policy, tool, waiver, resolver, limits, recorder, observer }.serve(listener),
        );

        let (end, ended) = mpsc::channel();
        let monitor = thread::Builder::new()
            .name("sigilo-monitor".into())
            .spawn(move || _ = end.send(drive(monitor, inbox)))
            .map_err(Error::Proxy)?;
        Ok(Self { address, runtime, monitor, ended })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// False once the monitor has failed. [`finish`](Self::finish) says why.
    pub fn is_running(&self) -> bool {
        !self.monitor.is_finished()
    }

    /// Closes every connection, and returns when all is on disk.
    pub fn finish(self) -> Result<(), Error> {
        // This drops the proxy and with it the last sender of reports, but waits for no look-up.
        self.runtime.shutdown_background();
        self.ended.recv_timeout(LONGEST_FINISH).map_err(|_| Error::ProxyStalled)?
    }
}

/// The configured policy. With `report_only`, what its lists would refuse is recorded and let through.
pub fn proxy_policy(report_only: bool, context: &Context) -> Result<Policy, sigilo_core::Error> {
    let adjust = |lists: Lists| if report_only { lists.report_only() } else { lists };
    Policy::from_config_with(&context.config, adjust)
}

fn listen_at_first(addresses: &[SocketAddr], runtime: &Runtime) -> Result<TcpListener, Error> {
    let _inside = runtime.enter();
    let mut failure = Error::Proxy(io::Error::other("there is no address to listen at"));
    for &address in addresses {
        match listen(address) {
            Ok(listener) => return Ok(listener),
            Err(error) => failure = Error::Listen(address, error),
        }
    }
    Err(failure)
}

/// Returns when the proxy has ended and all is stored.
fn drive(mut monitor: ConnectionMonitor, inbox: Receiver<Report>) -> Result<(), Error> {
    let followed = follow(&mut monitor, inbox);
    followed.and(monitor.finish(Timestamp::now()))
}

fn follow(monitor: &mut ConnectionMonitor, inbox: Receiver<Report>) -> Result<(), Error> {
    let mut last_upkeep = Instant::now();
    loop {
        let first = match inbox.recv_timeout(UPKEEP) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            first => first.ok(),
        };
        let now = Timestamp::now();
        let mut taken = 0;
        for report in first.into_iter().chain(inbox.try_iter()).take(MOST_AT_ONCE) {
            taken += 1;
            match report {
                Report::Passage(Passage::Dialled(visit)) => monitor.opened(&connection(&visit)),
                Report::Passage(Passage::Sent(visit, bytes)) => {
                    monitor.sent(&connection(&visit), bytes, now)
                }
                Report::Refusal(event) => monitor.show_refusal(&event),
            }
        }
        monitor.deliver(now);
        if last_upkeep.elapsed() >= UPKEEP {
            last_upkeep = Instant::now();
            monitor.keep_up(now)?;
        }
        if taken < MOST_AT_ONCE {
            thread::sleep(PAUSE);
        }
    }
}

fn connection(visit: &Visit) -> Connection {
    Connection {
        time: visit.time,
        host: visit.destination.host_text(),
        client: visit.client,
        address: visit.address,
    }
}

impl fmt::Debug for ProxySetup<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ProxySetup").field("settings", &self.settings).finish_non_exhaustive()
    }
}
