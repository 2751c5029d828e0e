//! Builds the guard from the flags and the configuration.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use sigilo_core::event::Component;
use sigilo_core::{Home, Origin};
use sigilo_ledger::WrappedRun;
use sigilo_mcp::agency::Policy;
use sigilo_mcp::guard::{Guard, Record, Reporter, Settings};
use sigilo_mcp::pins::{Judge, Reach, Role, Store};
use sigilo_mcp::stdio::GuardLog;
use sigilo_model::launcher;
use sigilo_redact::Redactor;

use super::Args;
use crate::Context;

/// The run starts only once the configuration and the pins are known to be sound.
pub fn start(args: &Args, context: &Context) -> anyhow::Result<(Guard, Arc<GuardLog>)> {
    let mut run = WrappedRun::new(Component::Guard, context)?;
    let redactor = run.redactor.clone();
    let agent = args.agent.as_deref().map(Into::into).or(Origin::of_server(&args.name).agent);
    run.origin = Origin { agent, server: Some(args.name.as_str().into()), ..run.origin };
    let config = context.config.mcp();
    let home = Home::locate()?;
    let policy = Policy::new(config, run.origin.agent.as_deref(), &args.name, redactor.clone())?;
    let store = Store::new(&home, config.pins.as_deref());
    let role = if args.report_only { Role::ReportOnly } else { Role::Guard };
    let mut judge = Judge::open(store.clone(), &args.name, run.origin.clone(), role)?;
    let log = Arc::new(GuardLog::start(run)?);
    if let Err(error) = store.remember(&args.name, reach(args, &redactor)) {
        log.note(&format!("`sigilo mcp check` will not find this server: {error}"));
    }
    // Before the server starts, so that changed code finds its learning ended.
    if let Some(code) = launcher::parse(&words(args)).code_digest(Path::new(".")) {
        judge.launch(code);
    }
    for event in judge.take_events() {
        log.record(Record::Event(event.into()));
    }
    let settings = Settings {
        server: args.name.clone(),
        approver: Box::new(home),
        redactor,
        policy,
        wait: config.wait,
        report_only: args.report_only,
        mask_results: args.mask_results || config.masks_results(&args.name),
    };
    Ok((Guard::new(settings, judge, log.clone()), log))
}

fn reach(args: &Args, redactor: &Redactor) -> Reach {
    let names = args.header.iter().filter_map(|header| Some(header.split_once(':')?.0.trim()));
    match &args.url {
        Some(url) => Reach::url(url, names, redactor),
        None => Reach::command(&words(args), redactor),
    }
}

fn words(args: &Args) -> Vec<Cow<'_, str>> {
    args.command.iter().map(|word| word.to_string_lossy()).collect()
}
