//! Posts to one URL, for OTLP and the webhook. The URL may be a secret, so no error holds it.

use std::fs;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Client, StatusCode, redirect};
use sigilo_core::net::is_loopback;
use sigilo_core::text::{short_hash, shortened};
use sigilo_core::{Error, IoError, causes};
use sigilo_http::{Certificate, Identity, Tls};
use sigilo_redact::Redactor;
use tokio::runtime::Runtime;
use url::Url;

use crate::Failure;

const LONGEST_BODY: usize = 64 << 10;
const LONGEST_QUOTE: usize = 200;

pub(crate) struct Endpoint {
    pub url: Url,
    /// The table that configures it, for errors.
    pub table: &'static str,
    pub headers: HeaderMap,
    pub timeout: Duration,
    pub ca_file: Option<PathBuf>,
    /// The files of a client's certificate and key.
    pub identity: Option<[PathBuf; 2]>,
    pub allows_plain_http: bool,
}

pub(crate) struct Poster {
    url: Url,
    client: Client,
    runtime: Runtime,
    /// What an answer must not be able to get printed.
    secrets: Vec<String>,
}

pub(crate) struct Answer {
    pub status: StatusCode,
    pub content_type: String,
    pub body: Vec<u8>,
    wait: Option<Duration>,
}

pub(crate) fn parse_url(text: &str, what: &str) -> Result<Url, Error> {
    let url = Url::parse(text.trim_start_matches('\u{feff}').trim()).ok();
    url.filter(|url| {
        matches!(url.scheme(), "http" | "https") && !text.trim().contains(['\n', '\r'])
    })
    .ok_or_else(|| Error::Setting(format!("{what} must be one URL that starts with https://")))
}

/// Tells one URL from another without showing it. The letter keeps a redactor from taking it for a number.
pub(crate) fn fingerprint(url: &Url) -> String {
    format!("u{}", short_hash(url.as_str()))
}

impl Poster {
    /// Connects to nothing yet.
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        let Endpoint { url, table, headers, timeout, ca_file, identity, allows_plain_http } =
            endpoint;
        let wrong = |problem: &str| Error::Setting(format!("[{table}]: {problem}"));
        let (is_plain, is_local) =
            (url.scheme() == "http", url.host_str().is_some_and(is_loopback));
        if is_plain && !is_local && !allows_plain_http {
            return Err(wrong(
                "http:// would send events to another machine in the clear; \
                 use https://, or set dangerous_plain_http = true",
            ));
        }
        let secrets = secrets(&url, &headers);
        let local = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), (Ipv6Addr::LOCALHOST, 0).into()];
        let mut builder = Client::builder()
            .user_agent(concat!("sigilo/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .timeout(timeout)
            .redirect(redirect::Policy::none())
            .resolve_to_addrs("localhost", &local);
        if is_local {
            builder = builder.no_proxy();
        }
        // Plain HTTP on this machine needs no authorities, and a small container has none.
        let mut tls =
            Tls { ignores_system: ca_file.is_some() || is_plain && is_local, ..Tls::default() };
        if let Some(path) = &ca_file {
            let problem =
                |_| wrong(&format!("{} holds no certificate in PEM form", path.display()));
            tls.authorities = Certificate::from_pem_bundle(&read(path)?).map_err(problem)?;
        }
        if let Some([certificate, key]) = &identity {
            let pem = [read(certificate)?, read(key)?].join(&b'\n');
            let problem = |_| {
                wrong("the client's certificate and key must be in PEM form, and not encrypted")
            };
            tls.identity = Some(Identity::from_pem(&pem).map_err(problem)?);
        }
        let tls = tls.config().map_err(|error| wrong(&causes(&error)))?;
        let client = builder
            .tls_backend_preconfigured(tls)
            .build()
            .map_err(|error| wrong(&causes(&error)))?;
        // With a worker, a connection that the server closes while idle is noticed before it is used again.
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            url,
            client,
            runtime: runtime.map_err(|error| wrong(&error.to_string()))?,
            secrets,
        })
    }

    pub fn post(&self, body: Vec<u8>) -> reqwest::Result<Answer> {
        let exchange = async {
            let mut response = self.client.post(self.url.clone()).body(body).send().await?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let mut answer = Answer {
                status: response.status(),
                content_type: header(CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase(),
                wait: header(RETRY_AFTER).and_then(|text| wait(text, SystemTime::now())),
                body: Vec::new(),
            };
            while answer.body.len() < LONGEST_BODY
                && let Some(chunk) = response.chunk().await?
            {
                answer.body.extend_from_slice(&chunk);
            }
            Ok(answer)
        };
        self.runtime.block_on(exchange).map_err(reqwest::Error::without_url)
    }

    /// What a server or a library said, fit to be printed.
    pub fn quote(&self, text: &str) -> String {
        let text = self
            .secrets
            .iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, "[SECRET]"));
        let line =
            Redactor::default().redact(&text).split_whitespace().collect::<Vec<_>>().join(" ");
        shortened(&line, LONGEST_QUOTE)
    }

    pub fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let cause = self.quote(&causes(error));
        let remedy = if cause.contains("UnknownIssuer") { "; name its CA as ca_file" } else { "" };
        format!("{cause}{remedy}").into()
    }
}

impl Answer {
    /// A web page with status 200 is a login form or a wrong path, and not a receipt.
    pub fn is_success(&self) -> bool {
        self.status.is_success()
            && !(self.content_type.starts_with("text/html")
                && self.body.trim_ascii_start().starts_with(b"<"))
    }

    /// `quote` is what the body says.
    pub fn failure(&self, quote: &str) -> Failure {
        let detail = match self.status.as_u16() {
            200..300 => " with a web page; check the URL".into(),
            300..400 => ", a redirect, which is not followed; give the final URL".into(),
            _ if quote.is_empty() || quote.starts_with('<') => String::new(),
            _ => format!(": {quote}"),
        };
        let mut failure = Failure::from(format!("it answered {}{detail}", self.status));
        failure.wait = self.wait;
        failure
    }
}

/// The parts that are long enough to be a credential, longest first. Some services put theirs in the host's name.
fn secrets(url: &Url, headers: &HeaderMap) -> Vec<String> {
    let values = headers
        .values()
        .filter(|value| value.is_sensitive())
        .filter_map(|value| value.to_str().ok());
    let texts = values.chain([&url[url::Position::BeforeUsername..]]);
    let parts = texts
        .flat_map(|text| text.split(['/', '?', '&', '=', ':', '@', ' ']))
        .filter(|part| part.len() >= 8);
    let mut parts: Vec<_> = parts.map(String::from).collect();
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts
}

/// `Retry-After` holds seconds or a date.
fn wait(text: &str, now: SystemTime) -> Option<Duration> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| httpdate::parse_http_date(text).ok()?.duration_since(now).ok())
}

fn read(path: &Path) -> Result<Vec<u8>, IoError> {
    fs::read(path).map_err(IoError::on("read", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_or_a_date_to_come() {
        let now = httpdate::parse_http_date("Fri, 01 Jan 2027 00:00:00 GMT").unwrap();
        let texts = [
            "30",
            "1.5",
            "Fri, 01 Jan 2027 00:02:00 GMT",
            "Thu, 31 Dec 2026 00:00:00 GMT",
            "-1",
            "NaN",
            "soon",
        ];
        let waits = texts.map(|text| wait(text, now).map(|wait| wait.as_millis()));
        assert_eq!(waits, [Some(30_000), Some(1500), Some(120_000), None, None, None, None]);
    }

    #[test]
    fn only_this_machine_is_loopback() {
        let local = ["localhost", "LOCALHOST:4318", "127.0.0.9", "[::1]", "[::ffff:127.0.0.1]"];
        let others = ["localhost.example", "127.0.0.1.example", "localhost@192.0.2.1", "0.0.0.0"];
        for (hosts, expected) in [(&local[..], true), (&others, false)] {
            for host in hosts {
                assert_eq!(
                    is_loopback(
                        parse_url(&format!("http://{host}/"), "it").unwrap().host_str().unwrap()
                    ),
                    expected,
                    "{host}"
                );
            }
        }
    }
}
