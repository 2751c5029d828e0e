//! Chooses where events go and under which key. Whatever is missing, the server still starts.

use std::io;

use sigilo_core::event::Component;
use sigilo_core::{Auditor, Origin, Outbox, passing_token_key, token_key};

use crate::error::{causes, warn};
use crate::mask::Masker;

pub(super) fn open(server: &str, masker: &Masker) -> Option<Auditor> {
    try_open(server, masker)
        .inspect_err(|error| warn(masker, &format!("nothing will be audited: {error}")))
        .ok()
}

fn try_open(server: &str, masker: &Masker) -> io::Result<Auditor> {
    let origin = Origin::of_server(server);
    let warner = masker.clone();
    let outbox = Outbox::of_server(origin.clone(), move |message| warn(&warner, message))?;
    let key = token_key().or_else(|error| {
        let advice = "this run's subjects are counted under a passing key and cannot be looked up; \
                      name a lasting one in SIGILO_KEY_FILE";
        warn(masker, &format!("{}; {advice}", causes(&error)));
        passing_token_key()
    })?;
    Auditor::start(outbox, origin, key, Component::Layer)
}
