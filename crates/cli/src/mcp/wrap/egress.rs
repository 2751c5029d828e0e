//! `--egress-proxy`: a proxy for the server alone, and the variables that send its traffic there.

use std::env;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

use sigilo_core::proxy_address;
use sigilo_http::Policy;
use sigilo_http::proxy::{Limits, Waiver};
use sigilo_mcp::registries;
use sigilo_mcp::stdio::{GuardLog, Prepare};
use sigilo_monitor::{BaselineLocation, ProxyService, ProxySetup, Settings, Traffic};

use super::Args;
use crate::Context;
use crate::shared::traffic::Printer;

/// Programs differ in which case they read.
const VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
/// Each takes two of the guard's descriptors. Raising their limit would raise the server's too.
const MOST_CONNECTIONS: usize = 384;

pub fn start(
    args: &Args,
    policy: Policy,
    log: &GuardLog,
    context: &Context,
) -> anyhow::Result<(ProxyService, Prepare)> {
    let denied = context.config.http()?.deny.into_iter().map(|entry| entry.into_inner());
    let anywhere = Policy::builder().allow_private(["0.0.0.0/0", "::/0"]).ports(["1-65535"]);
    let waiver = Waiver::new(registries::of(&args.command), anywhere.deny(denied).build()?);
    let derived = log.origin.run.as_deref().map(proxy_address);
    let any = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let has_lists = policy.tools().any(|tool| tool == args.name);
    let tool = (has_lists || policy.is_misspelt(&args.name)).then(|| args.name.clone());
    let settings = Settings {
        traffic: Traffic::Proxy,
        baseline: BaselineLocation::default(),
        learn: false,
        other_homes: Vec::new(),
    };
    let setup = ProxySetup {
        addresses: &[derived.unwrap_or(any), any],
        tool,
        policy,
        waiver: Some(waiver.clone()),
        limits: Limits { connections: MOST_CONNECTIONS, ..Limits::default() },
        threads: 1,
        origin: log.origin.clone(),
        output: Box::new(Printer::new(Box::new(log.stderr.clone()), &settings, false, false)),
        settings,
    };
    let service = ProxyService::start(setup, context)?;
    if VARIABLES.iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty())) {
        log.stderr
            .note("--egress-proxy connects directly, not through the proxy in the environment");
    }
    let url = service.url();
    let prepare = move |command: &mut Command| -> Box<dyn Send> {
        command.envs(VARIABLES.map(|name| (name, &url))).env("NODE_USE_ENV_PROXY", "1");
        command.env_remove("NO_PROXY").env_remove("no_proxy");
        // The server's registries can be reached until this is dropped.
        Box::new(waiver.grant())
    };
    Ok((service, Box::new(prepare)))
}

/// `None` without `--egress-proxy`.
pub fn policy(args: &Args, context: &Context) -> anyhow::Result<Option<Policy>> {
    args.egress_proxy
        .then(|| sigilo_monitor::proxy_policy(args.report_only, context))
        .transpose()
        .map_err(Into::into)
}
