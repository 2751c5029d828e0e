//! A server at `--url`, and clients at `--listen`.

use anyhow::Context as _;
use sigilo_mcp::guard::Switchboard;
use sigilo_mcp::http::{Listener, Remote, Target};
use sigilo_redact::Redactor;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::output::note;

pub fn remote(url: &str, headers: &[String], redactor: Redactor) -> anyhow::Result<Remote> {
    let target = Target::new(url, headers, |name| std::env::var(name).ok())?;
    Remote::new(target, redactor, |reason| note(reason)).context("cannot set up the HTTP client")
}

/// Returns once a signal has come and the sessions have ended.
pub fn serve(address: &str, switchboard: &Switchboard) -> anyhow::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let listener =
        Listener::bind(address).with_context(|| format!("cannot listen at {address}"))?;
    note(format_args!("listening at {}", listener.url()?));
    Ok(listener.serve(switchboard.clone(), move || _ = signals.forever().next())?)
}
