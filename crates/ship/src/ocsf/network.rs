//! Connections, lookups and requests.

use std::net::IpAddr;

use sigilo_core::event::{Connections, Decision, Destination, Outbound, OutboundVia, Protocol};

use super::Source;
use super::class::{DNS, HTTP, LOGGED, NETWORK};
use super::json::{Object, Term};

const TRAFFIC: Term = Term(6, "Traffic");

impl Source<'_> {
    pub(super) fn connections(&self, out: &mut Object<'_>, sum: &Connections) {
        match is_lookup(&sum.destination) {
            true => out.classify(DNS, Term(1, "Query")),
            false => out.classify(NETWORK, TRAFFIC),
        };
        self.period(out, sum.since);
        self.actor(out, None, Some(&sum.process));
        write_destination(out, &sum.destination);
        out.control(LOGGED).put("count", sum.count);
        out.object("traffic", |out| _ = out.put("bytes_out", sum.bytes_sent));
        // In a capture and on a gateway, an agent is known by its address, and is not on this machine.
        let address =
            self.event.origin.agent.as_deref().and_then(|agent| agent.parse::<IpAddr>().ok());
        out.object("src_endpoint", |out| match (address, &sum.witness.capture) {
            (Some(address), _) => _ = out.put("ip", address),
            (None, Some(_)) => {
                _ = out.put("name", self.event.origin.agent.as_deref().unwrap_or("unknown"))
            }
            (None, None) => _ = out.put("hostname", &*self.event.origin.machine),
        });
    }

    /// A request's method is not recorded, so only a tunnel's is given.
    pub(super) fn outbound(&self, out: &mut Object<'_>, sum: &Outbound) {
        match &sum.url {
            None if sum.decision == Decision::Refused => out.classify(NETWORK, Term(5, "Refuse")),
            None => out.classify(NETWORK, TRAFFIC),
            Some(url) => {
                let is_tunnel = sum.via == OutboundVia::Proxy && !url.contains('/');
                out.classify(HTTP, if is_tunnel { Term(1, "Connect") } else { Term(0, "Unknown") });
                out.object("http_request", |out| {
                    out.put("http_method", is_tunnel.then_some("CONNECT")).object("url", |out| {
                        out.put("url_string", url).put("hostname", &sum.host).put("port", sum.port);
                    });
                })
            }
        };
        self.period(out, sum.since);
        self.actor(out, None, None);
        out.decided(&sum.decision, sum.reason.as_ref()).put("count", sum.count);
        out.object("src_endpoint", |out| _ = out.put("hostname", &*self.event.origin.machine));
        if sum.host.is_some() || sum.ip.is_some() {
            out.object("dst_endpoint", |out| {
                write_host(out, sum.host.as_deref(), sum.ip, sum.port)
            });
        }
    }
}

/// These members mean the same in an activity and in a finding's evidence.
pub(super) fn write_destination(out: &mut Object<'_>, destination: &Destination) {
    let Destination { endpoint, host, port, transport, ip, .. } = destination;
    if is_lookup(destination) {
        out.object("query", |out| _ = out.put("hostname", host.as_ref().unwrap_or(endpoint)));
        out.object("dst_endpoint", |out| _ = out.put("ip", ip));
        return;
    }
    let is_proxied = destination.is_proxied();
    out.object("dst_endpoint", |out| {
        write_host(out.put("name", endpoint), host.as_deref(), ip.filter(|_| !is_proxied), *port);
        out.object("proxy_endpoint", |out| _ = out.put("ip", ip.filter(|_| is_proxied)));
    });
    out.object("connection_info", |out| {
        out.term("direction", Term(2, "Outbound")).put("protocol_name", transport);
    });
}

fn write_host(out: &mut Object<'_>, host: Option<&str>, ip: Option<IpAddr>, port: Option<u16>) {
    let written = host.and_then(|host| host.trim_matches(['[', ']']).parse::<IpAddr>().ok());
    out.put("hostname", host.filter(|_| written.is_none()))
        .put("ip", ip.or(written))
        .put("port", port);
}

fn is_lookup(destination: &Destination) -> bool {
    destination.transport == Protocol::Dns
}
