//! Invented processes, and their sockets.

use std::net::SocketAddr;
use std::sync::Arc;

use sigilo_egress::process::{Opened, Process};
use sigilo_egress::synthetic::{SYN, Side, Traffic, client_hello, dns_query, dns_response};
use sigilo_egress::{AttributedBy, Contact, Event, Mode, Monitor, Scope, Transport, Vantage};

use crate::{feed, monitor};

pub const SERVER: &str = "192.0.2.1";

/// The last of a line of processes, given as `claude | sh -c x | curl` and numbered from `pid`. One that
/// begins with `^` leads a session.
pub fn family(pid: u32, line: &str) -> Arc<Process> {
    let born = |parent, (pid, command): (u32, &str)| {
        let (leads_session, command) =
            command.strip_prefix('^').map_or((false, command), |rest| (true, rest));
        let arguments = command.split(' ').map(|word| word.replace('~', " ")).collect();
        Some(Arc::new(Process {
            pid,
            inner: (7, pid),
            leads_session,
            arguments,
            parent,
            ..Process::default()
        }))
    };
    (pid..).zip(line.split(" | ")).fold(None, born).unwrap()
}

pub fn on_the_host() -> Monitor {
    monitor("", Mode::Watch, Vantage { scope: Scope::Agents, ..Vantage::default() })
}

pub fn opened(
    traffic: &Traffic,
    ends: [SocketAddr; 2],
    transport: Transport,
    process: &Arc<Process>,
) -> Opened {
    let ([source, destination], process) = (ends, process.clone());
    Opened {
        time: traffic.now,
        source,
        destination,
        transport,
        process,
        method: AttributedBy::Ebpf,
    }
}

/// A connection from this port, which says `host` unless that is empty.
pub fn visit(traffic: &mut Traffic, port: u16, host: &str, process: &Arc<Process>) -> Opened {
    let mut session = traffic.session(SERVER, 443);
    session.ends[0].set_port(port);
    let socket = opened(traffic, session.ends, Transport::Tcp, process);
    traffic.segment(&mut session, Side::Client, SYN, &[]);
    let hello = if host.is_empty() { vec![0; 9] } else { client_hello(host) };
    traffic.send(&mut session, Side::Client, &hello);
    traffic.close(&mut session);
    socket
}

pub fn look_up(traffic: &mut Traffic, host: &str, process: &Arc<Process>) -> Opened {
    let ends @ [client, stub] =
        ["127.0.0.1:40000", "127.0.0.53:53"].map(|end| end.parse().unwrap());
    let socket = opened(traffic, ends, Transport::Udp, process);
    traffic.datagram(client, stub, &dns_query(1, host));
    traffic.datagram(stub, client, &dns_response(1, host, &[(host, SERVER)]));
    socket
}

pub fn finish(monitor: &mut Monitor, traffic: &mut Traffic) -> Vec<Event> {
    let mut events = feed(monitor, traffic);
    monitor.finish();
    events.extend(monitor.events());
    events
}

pub fn contacts(events: Vec<Event>) -> Vec<Contact> {
    let contact = |event| match event {
        Event::Connection(contact) | Event::Lookup(contact) => Some(contact),
        _ => None,
    };
    events.into_iter().filter_map(contact).collect()
}

/// The watch is pid 2.
pub fn on_a_command(baseline: &str) -> Monitor {
    let scope = Scope::Command { parent: 2, name: "ci.sh".parse().unwrap() };
    monitor(baseline, Mode::Watch, Vantage { scope, ..Vantage::default() })
}
