//! OCSF events as OTLP/HTTP logs.

mod settings;
mod wire;

use std::io::Write;
use std::time::Duration;
use std::{env, fmt, thread};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use reqwest::StatusCode;
use settings::{LOGS_PATH, Settings};
use sigilo_core::{Error, OtlpConfig};
use sigilo_ledger::Stored;

use crate::ocsf::Record;
use crate::post::{Answer, Poster, fingerprint};
use crate::{Failure, Sink};

/// Before compression. It is under the default limit of nginx, the lowest in common use.
const REQUEST_BYTES: usize = 900 << 10;
/// How often an event that draws an unexplained failure is tried before its notice is sent, and again after.
const TRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

pub struct Otlp {
    name: String,
    poster: Poster,
    compresses: bool,
    resource: Vec<(String, String)>,
    keeps_tokens: bool,
    warn: Box<dyn Fn(&str) + Send>,
    /// The most records in a request. It shrinks on a refusal and grows on success.
    window: usize,
    /// The uid of the last record taken from a batch that then failed, so that a retry goes on from there.
    taken_through: Option<String>,
}

/// What became of a request, unless it is to be tried again later as it is.
enum Outcome {
    Taken,
    /// The collector dropped this many records, and does not say which.
    Partial(u64, String),
    /// Nothing was taken, because of what the request holds.
    Refused(Failure),
    /// Nothing was taken, and the cause may be the collector or a record.
    Unexplained(Failure),
}

impl Otlp {
    /// `warn` is told of whatever the collector will not take. Connects to nothing yet.
    pub fn new(config: &OtlpConfig, warn: impl Fn(&str) + Send + 'static) -> Result<Self, Error> {
        let variable = |name: &str| {
            env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        let Settings { endpoint, compresses, resource } = Settings::new(config, variable)?;
        let url = &endpoint.url;
        let mut name =
            format!("otlp {}", &url[url::Position::BeforeHost..url::Position::AfterPort]);
        // Some services put a key in the path.
        if url.path() != LOGS_PATH {
            name = format!("{name}/{}", fingerprint(url));
        }
        Ok(Self {
            name,
            poster: Poster::new(endpoint)?,
            compresses,
            resource,
            keeps_tokens: config.tokens,
            warn: Box::new(warn),
            window: usize::MAX,
            taken_through: None,
        })
    }

    /// Sends some of `records` from the first on, and returns how many are done with.
    fn send_some(&mut self, records: &[Record]) -> Result<usize, Failure> {
        let mut bytes = 0;
        let fitting = records.iter().take(self.window).take_while(|record| {
            bytes += record.json.len() + 128;
            bytes <= REQUEST_BYTES
        });
        let records = &records[..fitting.count().max(1)];
        match (self.export(records)?, records) {
            (Outcome::Taken, _) => {}
            (Outcome::Partial(dropped, why), _) => self.report_partial(records, dropped, &why)?,
            (Outcome::Refused(why), [record]) => self.give_up(record, &why, 1)?,
            (Outcome::Unexplained(why), [record]) => {
                if !self.is_taken_within(record, TRIES, None)? {
                    self.give_up(record, &why, TRIES)?;
                }
            }
            (outcome, _) => {
                // One record alone shows at once whether the collector is down.
                self.window =
                    if matches!(outcome, Outcome::Refused(_)) { records.len() / 2 } else { 1 };
                return Ok(0);
            }
        }
        self.window = self.window.max(records.len() + records.len().div_ceil(2));
        Ok(records.len())
    }

    /// A collector that takes the notice is known to work, so the fault is the record's. One that does not is retried.
    fn give_up(&mut self, record: &Record, why: &Failure, tries: u32) -> Result<(), Failure> {
        let message =
            format!("the collector refused the event {}, which stays in the ledger", record.uid);
        let notice = Record::notice(format!("{}:refused", record.uid), &message);
        if !self.is_taken_within(record, tries, Some(&notice))? {
            let instead = match self.export(&[record.brief()])? {
                Outcome::Taken => "a notice and a brief form",
                _ => "a notice",
            };
            (self.warn)(&format!("{}: {message}, and took {instead} instead: {why}", self.name));
        }
        Ok(())
    }

    /// Sends `notice` before each try.
    fn is_taken_within(
        &mut self,
        record: &Record,
        tries: u32,
        notice: Option<&Record>,
    ) -> Result<bool, Failure> {
        for tried in 0..tries {
            thread::sleep(FIRST_PAUSE * tried * tried);
            notice.map(|notice| self.insist(notice)).transpose()?;
            if matches!(self.export(std::slice::from_ref(record))?, Outcome::Taken) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The protocol forbids sending such a request again.
    fn report_partial(
        &mut self,
        records: &[Record],
        dropped: u64,
        why: &str,
    ) -> Result<(), Failure> {
        let (first, last) = (&records[0].uid, &records[records.len() - 1].uid);
        let message = format!(
            "the collector dropped {dropped} of the events {first} to {last}, which stay in the ledger"
        );
        self.insist(&Record::notice(format!("{first}:refused"), &message))?;
        (self.warn)(&format!("{}: {message}: {why}", self.name));
        Ok(())
    }

    fn insist(&mut self, notice: &Record) -> Result<(), Failure> {
        match self.export(std::slice::from_ref(notice))? {
            Outcome::Refused(failure) | Outcome::Unexplained(failure) => Err(failure),
            _ => Ok(()),
        }
    }

    fn export(&mut self, records: &[Record]) -> Result<Outcome, Failure> {
        let mut body = wire::request(records, &self.resource);
        if self.compresses {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
            encoder.write_all(&body)?;
            body = encoder.finish()?;
        }
        match self.poster.post(body) {
            Ok(answer) => self.judge(&answer, records.len() as u64),
            Err(error) if error.is_connect() => Err(self.poster.unreachable(&error)),
            Err(error) if error.is_timeout() => {
                self.window = records.len().div_ceil(2);
                Err(self.poster.unreachable(&error))
            }
            // A server may hang up on a body that is too large for it.
            Err(error) => Ok(Outcome::Unexplained(self.poster.unreachable(&error))),
        }
    }

    fn judge(&self, answer: &Answer, sent: u64) -> Result<Outcome, Failure> {
        if answer.is_success() {
            let partial = wire::Response::decode(&*answer.body).unwrap_or_default().partial_success;
            let why = || self.poster.quote(&partial.error_message);
            return Ok(match partial.rejected_log_records {
                0 => Outcome::Taken,
                dropped if dropped < sent => Outcome::Partial(dropped, why()),
                _ => Outcome::Refused(format!("it rejected every record: {}", why()).into()),
            });
        }
        let status = wire::Status::decode(&*answer.body)
            .ok()
            .filter(|_| answer.content_type.contains("protobuf"));
        let said = status
            .map_or_else(|| String::from_utf8_lossy(&answer.body).into(), |status| status.message);
        let failure = answer.failure(&self.poster.quote(&said));
        match answer.status {
            StatusCode::BAD_REQUEST
            | StatusCode::PAYLOAD_TOO_LARGE
            | StatusCode::UNPROCESSABLE_ENTITY => Ok(Outcome::Refused(failure)),
            // A web application firewall answers 403 or 406 to a body that it dislikes.
            StatusCode::INTERNAL_SERVER_ERROR
            | StatusCode::FORBIDDEN
            | StatusCode::NOT_ACCEPTABLE
                if failure.wait.is_none() =>
            {
                Ok(Outcome::Unexplained(failure))
            }
            _ => Err(failure),
        }
    }
}

impl Sink for Otlp {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn deliver(&mut self, ledger_id: &str, events: &[Stored]) -> Result<(), Failure> {
        let records: Vec<_> =
            events.iter().map(|stored| Record::of(ledger_id, stored, self.keeps_tokens)).collect();
        let taken =
            records.iter().position(|record| Some(&record.uid) == self.taken_through.as_ref());
        let mut done = taken.map_or(0, |at| at + 1);
        while done < records.len() {
            done += self.send_some(&records[done..])?;
            self.taken_through = records[..done].last().map(|record| record.uid.clone());
        }
        self.taken_through = None;
        Ok(())
    }
}

impl fmt::Debug for Otlp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Otlp").field("name", &self.name).finish_non_exhaustive()
    }
}
