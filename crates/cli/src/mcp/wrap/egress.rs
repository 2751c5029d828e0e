//! `--egress-proxy`: a proxy for the server alone, and the variables that send its traffic there.

use std::env;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

use sigilo_core::proxy_address;
use sigilo_http::Policy;
use sigilo_http::proxy::{Grant, Limits, Waiver};

use super::report::Report;
use super::{Args, registries};
use crate::Context;
use crate::baseline::Location;
use crate::proxy::{self, Service, Setup};
use crate::watch::{Duty, Post};

/// Programs differ in which case they read.
const VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
/// Each takes two of the guard's descriptors. Raising their limit would raise the server's too.
const MOST_CONNECTIONS: usize = 384;

/// What a server is started with.
pub struct Egress {
    url: String,
    waiver: Waiver,
}

pub fn start(
    args: &Args,
    policy: Policy,
    report: &Report,
    context: &Context,
) -> anyhow::Result<(Service, Egress)> {
    let denied = context.config.http()?.deny.into_iter().map(|entry| entry.into_inner());
    let anywhere = Policy::builder().allow_private(["0.0.0.0/0", "::/0"]).ports(["1-65535"]);
    let waiver = Waiver::new(registries::of(&args.command), anywhere.deny(denied).build()?);
    let derived = report.origin.run.as_deref().map(proxy_address);
    let any = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let location = &Location::default();
    let tool = policy.tools().find(|tool| *tool == args.name).map(String::from);
    let setup = Setup {
        addresses: &[derived.unwrap_or(any), any],
        tool,
        policy,
        waiver: Some(waiver.clone()),
        limits: Limits { connections: MOST_CONNECTIONS, ..Limits::default() },
        threads: 1,
        origin: report.origin.clone(),
        duty: Duty {
            post: Post::Proxy,
            location,
            learn: false,
            from: &[],
            json: false,
            all: false,
        },
        output: Box::new(report.log.clone()),
    };
    let service = Service::start(setup, context)?;
    if VARIABLES.iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty())) {
        report
            .log
            .note("--egress-proxy connects directly, not through the proxy in the environment");
    }
    let url = service.url();
    Ok((service, Egress { url, waiver }))
}

/// `None` without `--egress-proxy`.
pub fn policy(args: &Args, context: &Context) -> anyhow::Result<Option<Policy>> {
    args.egress_proxy.then(|| proxy::policy(args.report_only, context)).transpose()
}

impl Egress {
    /// The server's registries can be reached until the result is dropped.
    pub fn direct(&self, command: &mut Command) -> Grant {
        command.envs(VARIABLES.map(|name| (name, &self.url))).env("NODE_USE_ENV_PROXY", "1");
        command.env_remove("NO_PROXY").env_remove("no_proxy");
        self.waiver.grant()
    }
}
