//! Where to ship to, from the flags or else the configuration.

use std::sync::atomic::{AtomicBool, Ordering};

use sigilo_core::ShipConfig;
use sigilo_ship::Destination;
use sigilo_ship::fleet::{self, Notice};

use crate::output::note;

pub static HAS_FORKED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args, Default, PartialEq)]
#[group(skip)]
pub struct Args {
    /// A fleet's store, as postgres://USER@HOST/DATABASE, with the password in $PGPASSWORD
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,
}

impl Args {
    pub fn chosen(&self, config: &ShipConfig) -> anyhow::Result<Vec<Box<dyn Destination>>> {
        let configured = Some(config).filter(|_| *self == Self::default());
        let mut destinations = Vec::<Box<dyn Destination>>::new();
        let postgres = configured.and_then(|config| config.postgres.as_ref());
        if let Some(url) = self.postgres.as_ref().or(postgres.map(|postgres| &postgres.url)) {
            destinations.push(Box::new(fleet::Writer::new(url.parse()?, tell)));
        }
        Ok(destinations)
    }
}

fn tell(notice: Notice) {
    match notice {
        Notice::Fork(position) => {
            HAS_FORKED.store(true, Ordering::Relaxed);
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
