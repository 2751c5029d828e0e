//! Alerts for people, in the form that Slack's incoming webhooks take.

mod digest;
mod pace;
mod text;

use std::time::{Duration, Instant};
use std::{env, fmt, fs, thread};

use digest::Digest;
use jiff::{SignedDuration, Timestamp};
use pace::Pace;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::json;
use sigilo_core::{Error, IoError, Severity, WebhookConfig};
use sigilo_ledger::Error::{BadEvent, NewerEvent, Unfiled};
use sigilo_ledger::{EventSource, Filter, Ledger};
use url::Url;

use crate::alert::Alert;
use crate::post::{Endpoint, Poster, fingerprint, parse_url};
use crate::{Destination, Failure};

/// A new webhook starts this far back.
const REPLAYED: SignedDuration = SignedDuration::from_hours(24);
const URL_VARIABLE: &str = "SIGILO_WEBHOOK_URL";

pub struct Webhook {
    name: String,
    poster: Poster,
    least_severity: Severity,
    keeps_tokens: bool,
    replays_since: Timestamp,
    pace: Pace,
}

impl Webhook {
    /// Connects to nothing yet.
    pub fn new(config: &WebhookConfig) -> Result<Self, Error> {
        let url = url(config)?;
        let name = format!("webhook {}", fingerprint(&url));
        let poster = Poster::new(Endpoint {
            url,
            table: "ship.webhook",
            headers: HeaderMap::from_iter([(
                CONTENT_TYPE,
                HeaderValue::from_static("application/json"),
            )]),
            timeout: Duration::from_secs(30),
            ca_file: config.ca_file.clone(),
            identity: None,
            allows_plain_http: config.dangerous_plain_http,
        })?;
        Ok(Self {
            name,
            poster,
            least_severity: config.severity,
            keeps_tokens: config.tokens,
            replays_since: Timestamp::now() - REPLAYED,
            pace: Pace::new(Instant::now()),
        })
    }

    /// The position before the first recent event. What follows that counts whatever its time, as from an old capture.
    fn start(&self, ledger: &Ledger, head: u64) -> Result<u64, Failure> {
        let recent = Filter { since: Some(self.replays_since), ..Filter::default() };
        let mut start = head;
        for stored in ledger.select(&recent, head) {
            let position = match stored {
                Err(BadEvent { position } | Unfiled { position }) => position,
                stored => stored?.position,
            };
            start = start.min(position.saturating_sub(1));
        }
        Ok(start)
    }

    /// Adds the alerts past `after`, and returns the position that it read up to.
    fn gather(&self, digest: &mut Digest, ledger: &Ledger, after: u64) -> Result<u64, Failure> {
        let filter = Filter::of(&Alert::TYPES);
        let head = ledger.head()?;
        for stored in ledger.arrivals(&filter, after, head) {
            match stored.and_then(|stored| stored.event()) {
                Ok(event) => {
                    let alert = Alert::of(&event.body)
                        .filter(|alert| alert.severity >= self.least_severity);
                    alert.inspect(|&alert| digest.add(alert, &event));
                }
                Err(BadEvent { .. } | NewerEvent(_)) => digest.add_unreadable(),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(head)
    }
}

impl Destination for Webhook {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn begin(&mut self, created: Timestamp) {
        self.replays_since = created.saturating_sub(REPLAYED).unwrap_or(created);
    }

    /// However many alerts wait, they make one message.
    fn send(&mut self, ledger: &mut Ledger, after: u64) -> Result<u64, Failure> {
        if after == 0
            && let start @ 1.. = self.start(ledger, ledger.head()?)?
        {
            return Ok(start);
        }
        let mut digest = Digest::new(self.keeps_tokens);
        let mut through = self.gather(&mut digest, ledger, after)?;
        if digest.is_empty() {
            return Ok(through);
        }
        // In short steps, since a graver alert that comes meanwhile may go sooner.
        while let Some(wait) = self.pace.wait(digest.severity(), Instant::now()) {
            thread::sleep(wait.min(Duration::from_secs(1)));
            through = self.gather(&mut digest, ledger, through)?;
        }
        let message = json!({
            "text": digest.text(), "parse": "none", "link_names": false, "unfurl_links": false, "unfurl_media": false,
        });
        let answer = self.poster.post(message.to_string().into());
        self.pace.tried(Instant::now());
        let answer = answer.map_err(|error| self.poster.unreachable(&error))?;
        if !answer.is_success() {
            return Err(answer.failure(&self.poster.quote(&String::from_utf8_lossy(&answer.body))));
        }
        self.pace.sent(digest.severity(), Instant::now());
        Ok(through)
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Webhook").field("name", &self.name).finish_non_exhaustive()
    }
}

fn url(config: &WebhookConfig) -> Result<Url, Error> {
    let text = match (&config.url, &config.url_file) {
        (Some(_), Some(_)) => {
            return Err(Error::Setting("[ship.webhook] takes url or url_file, not both".into()));
        }
        (Some(url), None) => url.expose().to_owned(),
        // The path is not shown, since the URL itself may have been put there.
        (None, Some(path)) => {
            let read = fs::File::open(path)
                .map(encoding_rs_io::DecodeReaderBytes::new)
                .and_then(std::io::read_to_string);
            read.map_err(IoError::on("read", "the url_file of [ship.webhook]"))?
        }
        (None, None) => env::var(URL_VARIABLE).map_err(|_| {
            Error::Unset(format!(
                "the webhook needs a URL: --webhook URL, \
                 url or url_file in [ship.webhook], or {URL_VARIABLE}"
            ))
        })?,
    };
    parse_url(&text, "the webhook")
}
