//! Where to ship to, from the flags or else the configuration.

use std::path::PathBuf;

use sigilo_core::{PostgresConfig, Secret, ShipConfig};
use sigilo_ship::Destination;

use crate::shared::destinations::configured;

#[derive(clap::Args, Default, PartialEq)]
#[group(skip)]
pub struct Args {
    /// A fleet's store, as postgres://USER@HOST/DATABASE, with the password in $PGPASSWORD
    #[arg(long, value_name = "URL")]
    postgres: Option<Secret>,
    /// Append OCSF as JSON Lines to this file, or - for stdout
    #[arg(long, value_name = "FILE")]
    ocsf: Option<PathBuf>,
    /// Send OCSF as OTLP/HTTP logs [default: the one in sigilo.toml, else $OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    otlp: Option<Option<Secret>>,
    /// Post alerts to a Slack webhook [default: the one in sigilo.toml, else $SIGILO_WEBHOOK_URL]
    #[arg(long, value_name = "URL")]
    webhook: Option<Option<Secret>>,
}

impl Args {
    /// With any flag, only the destinations that flags name, each with the other settings of its table.
    pub fn chosen(&self, config: &ShipConfig) -> anyhow::Result<Vec<Box<dyn Destination>>> {
        if *self == Self::default() {
            return configured(config);
        }
        let ShipConfig { ocsf, otlp, webhook, .. } = config.clone();
        let (mut ocsf, mut otlp, mut webhook) =
            (ocsf.unwrap_or_default(), otlp.unwrap_or_default(), webhook.unwrap_or_default());
        ocsf.file = self.ocsf.clone().unwrap_or_default();
        otlp.url = self.otlp.clone().flatten().or(otlp.url);
        if let Some(Some(url)) = &self.webhook {
            (webhook.url, webhook.url_file) = (Some(url.clone()), None);
        }
        configured(&ShipConfig {
            postgres: self.postgres.clone().map(|url| PostgresConfig { url }),
            ocsf: self.ocsf.is_some().then_some(ocsf),
            otlp: self.otlp.is_some().then_some(otlp),
            webhook: self.webhook.is_some().then_some(webhook),
        })
    }
}
