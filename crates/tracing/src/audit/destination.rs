//! Chooses where events go and under which key. Whatever is missing, the server still starts.

use std::io;

use sigilo_core::{Auditor, Home, LogStream, Origin, Outbox, Spool, passing_token_key, token_key};

use crate::error::{causes, warn};
use crate::mask::Masker;

pub(super) fn open(server: &str, masker: &Masker) -> Option<Auditor> {
    try_open(server, masker)
        .inspect_err(|error| warn(masker, &format!("nothing will be audited: {error}")))
        .ok()
}

fn try_open(server: &str, masker: &Masker) -> io::Result<Auditor> {
    let origin = Origin::of_server(server);
    let outbox = outbox(origin.clone(), masker)?;
    let key = token_key().or_else(|error| {
        let advice = "this run's subjects are counted under a passing key and cannot be looked up; \
                      name a lasting one in SIGILO_KEY_FILE";
        warn(masker, &format!("{}; {advice}", causes(&error)));
        passing_token_key()
    })?;
    Auditor::start(outbox, origin, key, "layer")
}

fn outbox(origin: Origin, masker: &Masker) -> io::Result<Outbox> {
    let masker = masker.clone();
    let warn = move |message: &str| warn(&masker, message);
    match Home::locate().and_then(|home| Spool::open(&home)) {
        Ok(spool) => Outbox::start(spool, origin, warn),
        Err(error) => {
            let advice = "audit events go to stderr instead; load them with `sigilo ingest`";
            warn(&format!("{}; {advice}", causes(&error)));
            Outbox::start(LogStream(io::stderr()), origin, warn)
        }
    }
}
