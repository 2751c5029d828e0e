//! A server at `--url`, and clients at `--listen`.

use std::sync::Once;

use anyhow::{Context as _, ensure};
use sigilo_mcp::guard::Relays;
use sigilo_mcp::http::{Listener, Remote, Target};
use sigilo_process::{Signals, peer};
use sigilo_redact::Redactor;

use super::Args;
use crate::output::note;

pub fn remote(url: &str, headers: &[String], redactor: Redactor) -> anyhow::Result<Remote> {
    let target = Target::new(url, headers, |name| std::env::var(name).ok())?;
    Remote::new(target, redactor, |reason| note(reason)).context("cannot set up the HTTP client")
}

/// Returns once a signal has come and the sessions have ended.
pub fn serve(address: &str, args: &Args, relays: &Relays) -> anyhow::Result<()> {
    static TOLD: Once = Once::new();
    let mut signals = Signals::catch()?;
    let listener =
        Listener::bind(address).with_context(|| format!("cannot listen at {address}"))?;
    let checks = !args.dangerous_any_user && peer::is_knowable();
    if !checks && !args.dangerous_any_user {
        const BLIND: &str = "this system does not say who connects, so any local user can";
        ensure!(
            args.header.is_empty(),
            "{BLIND} use the --header values; use stdio, or add --dangerous-any-user"
        );
        note(format_args!("{BLIND} use the server"));
    }
    let admits = |theirs, ours| {
        let is_admitted = !checks || peer::is_trusted(theirs, ours);
        if !is_admitted {
            TOLD.call_once(|| {
                note("refused another account; --dangerous-any-user lets every local user in")
            });
        }
        is_admitted
    };
    note(format_args!("listening at {}", listener.url()?));
    Ok(listener.serve(relays.clone(), admits, move || signals.wait_for_stop())?)
}
