//! A server at `--url`, and clients at `--listen`.

use std::sync::Once;

use anyhow::{Context as _, ensure};
use sigilo_mcp::guard::Switchboard;
use sigilo_mcp::http::{Listener, Remote, Target};
use sigilo_redact::Redactor;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Args, callers};
use crate::output::note;

pub fn remote(url: &str, headers: &[String], redactor: Redactor) -> anyhow::Result<Remote> {
    let target = Target::new(url, headers, |name| std::env::var(name).ok())?;
    Remote::new(target, redactor, |reason| note(reason)).context("cannot set up the HTTP client")
}

/// Returns once a signal has come and the sessions have ended.
pub fn serve(address: &str, args: &Args, switchboard: &Switchboard) -> anyhow::Result<()> {
    static TOLD: Once = Once::new();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let listener =
        Listener::bind(address).with_context(|| format!("cannot listen at {address}"))?;
    let checks = !args.dangerous_any_user && callers::are_known();
    if !checks && !args.dangerous_any_user {
        const BLIND: &str = "this system does not say who connects, so any local user can";
        ensure!(
            args.header.is_empty(),
            "{BLIND} use the --header values; use stdio, or add --dangerous-any-user"
        );
        note(format_args!("{BLIND} use the server"));
    }
    let admits = |theirs, ours| {
        let is_admitted = !checks || callers::is_trusted(theirs, ours);
        if !is_admitted {
            TOLD.call_once(|| {
                note("refused another account; --dangerous-any-user lets every local user in")
            });
        }
        is_admitted
    };
    note(format_args!("listening at {}", listener.url()?));
    Ok(listener.serve(switchboard.clone(), admits, move || _ = signals.forever().next())?)
}
