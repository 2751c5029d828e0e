//! The `[ship]` tables: where `sigilo ship` sends the ledger.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Severity;
use crate::text::short_hash;

/// The `[ship]` tables: where `sigilo ship` sends the ledger. A destination with no table is `None`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ship {
    /// A fleet's PostgreSQL store, which gets a copy of the ledger.
    #[serde(deserialize_with = "optional_table")]
    pub postgres: Option<PostgresConfig>,
    /// A file that gets events in the Open Cybersecurity Schema Framework (OCSF).
    #[serde(deserialize_with = "optional_table")]
    pub ocsf: Option<OcsfConfig>,
    /// An OpenTelemetry collector, which gets the OCSF events as OTLP/HTTP logs.
    #[serde(deserialize_with = "optional_table")]
    pub otlp: Option<OtlpConfig>,
    /// A Slack webhook, which gets alerts.
    #[serde(deserialize_with = "optional_table")]
    pub webhook: Option<WebhookConfig>,
}

/// The `[ship.postgres]` table: the fleet's store that the ledger is copied to.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PostgresConfig {
    /// A `postgres://` URL. Its password may be given in `PGPASSWORD` instead.
    pub url: Secret,
}

/// The `[ship.ocsf]` table: the file that OCSF events are written to.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OcsfConfig {
    /// `-` is stdout.
    #[serde(deserialize_with = "full_path")]
    pub file: PathBuf,
    /// Whether subjects' tokens are written too. Off by default, since a token is personal data.
    #[serde(default)]
    pub tokens: bool,
}

/// The `[ship.otlp]` table: the collector that events are posted to, as OTLP/HTTP logs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OtlpConfig {
    /// Where to post; `/v1/logs` is added if it has no path. `None` takes `$OTEL_EXPORTER_OTLP_LOGS_ENDPOINT`, or else
    /// `$OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub url: Option<Secret>,
    /// Sent with every request, along with those of `$OTEL_EXPORTER_OTLP_HEADERS`.
    #[serde(deserialize_with = "table")]
    pub headers: BTreeMap<String, Secret>,
    /// PEM certificates to trust in place of the system's. `None` takes `$OTEL_EXPORTER_OTLP_CERTIFICATE`, if set.
    pub ca_file: Option<PathBuf>,
    /// Whether subjects' tokens are sent too. Off by default, since a token is personal data.
    pub tokens: bool,
    /// Allows `http://` to a host other than loopback, which sends events in the clear.
    pub dangerous_plain_http: bool,
}

/// The `[ship.webhook]` table: the Slack webhook that alerts are posted to.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookConfig {
    /// Where to post. With neither this nor `url_file`, `$SIGILO_WEBHOOK_URL` is used.
    pub url: Option<Secret>,
    /// A file that holds the URL, to keep it out of `sigilo.toml`. Giving `url` as well is an error.
    pub url_file: Option<PathBuf>,
    /// The least that is sent.
    pub severity: Severity,
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether subjects' tokens are sent too. Off by default, since a token is personal data.
    pub tokens: bool,
    /// Allows `http://` to a host other than loopback, which sends alerts in the clear.
    pub dangerous_plain_http: bool,
}

/// Text that may hold a credential, which `Debug` does not show.
#[derive(Clone, Deserialize, PartialEq)]
pub struct Secret(String);

impl Ship {
    /// Each kind of destination that is set, as the first word of its cursor's name, with a fingerprint of where it is.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let url = |url: &Option<Secret>| url.as_ref().map_or("", Secret::expose).to_owned();
        let places = [
            ("postgres", self.postgres.as_ref().map(|it| it.url.0.clone())),
            ("ocsf", self.ocsf.as_ref().map(|it| it.file.display().to_string())),
            ("otlp", self.otlp.as_ref().map(|it| url(&it.url))),
            (
                "webhook",
                self.webhook.as_ref().map(|it| {
                    it.url_file.as_ref().map_or(url(&it.url), |file| file.display().to_string())
                }),
            ),
        ];
        places.into_iter().filter_map(|(kind, place)| Some((kind, short_hash(&place?))))
    }

    /// Whether the file itself has a webhook's URL, a header or a password.
    pub fn holds_secrets(&self) -> bool {
        let has_password = |url: &Secret| {
            let login = url.0.rsplit_once('@').map_or("", |(login, _)| login);
            login.matches(':').count() > 1 || url.0.contains("password=")
        };
        self.postgres.as_ref().is_some_and(|postgres| has_password(&postgres.url))
            || self.otlp.as_ref().is_some_and(|otlp| {
                !otlp.headers.is_empty()
                    || otlp.url.iter().any(|url| has_password(url) || url.0.contains('?'))
            })
            || self.webhook.as_ref().is_some_and(|webhook| webhook.url.is_some())
    }
}

impl Secret {
    /// The text in the clear. Keep it out of logs and error messages.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[SECRET]")
    }
}

/// A relative one would name another file, with another cursor, in each working directory.
fn full_path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    let path = Some(PathBuf::deserialize(deserializer)?);
    path.filter(|path| path.is_absolute() || path == Path::new("-"))
        .ok_or_else(|| D::Error::custom("write the file's full path, with no ~"))
}

fn optional_table<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    table(deserializer).map(Some)
}

/// serde's own error would quote a URL that was written in the table's place.
fn table<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    struct Table<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Table<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a table")
        }

        fn visit_str<E: Error>(self, _: &str) -> Result<T, E> {
            Err(E::custom("this takes a table and not a string, as in { url = \"…\" }"))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(map))
        }
    }

    deserializer.deserialize_any(Table(PhantomData))
}
