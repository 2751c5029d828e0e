//! The configuration's destinations, each set to tell the user what it finds.

use std::sync::atomic::{AtomicBool, Ordering};

use sigilo_core::ShipConfig;
use sigilo_ship::fleet::{self, Notice};
use sigilo_ship::{Destination, OcsfFile, Otlp, Webhook};

use crate::output::note;

/// The store found a fork, or a collector refused an event.
pub static HAS_FOUND: AtomicBool = AtomicBool::new(false);

/// Connects to nothing and writes nothing.
pub fn configured(config: &ShipConfig) -> anyhow::Result<Vec<Box<dyn Destination>>> {
    let mut destinations = Vec::<Box<dyn Destination>>::new();
    if let Some(postgres) = &config.postgres {
        destinations.push(Box::new(fleet::Writer::new(postgres.url.expose().parse()?, tell)));
    }
    if let Some(ocsf) = &config.ocsf {
        destinations.push(Box::new(OcsfFile::new(ocsf)?));
    }
    if let Some(otlp) = &config.otlp {
        destinations.push(Box::new(Otlp::new(otlp, |refusal| {
            HAS_FOUND.store(true, Ordering::Relaxed);
            note(refusal);
        })?));
    }
    if let Some(webhook) = &config.webhook {
        destinations.push(Box::new(Webhook::new(webhook)?));
    }
    Ok(destinations)
}

fn tell(notice: Notice) {
    match notice {
        Notice::Fork(position) => {
            HAS_FOUND.store(true, Ordering::Relaxed);
            note(format_args!(
                "FORK: the store has another history of this ledger from event {position} on, and now keeps both. \
                 This machine was cloned or restored, or its past was rewritten"
            ))
        }
        Notice::MayRewrite => note(
            "this role can also change what it has shipped; give hosts one that has only sigilo_shipper",
        ),
    }
}
