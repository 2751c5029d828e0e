//! One session with a remote server: what its requests share, and how they fail.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Response, StatusCode, Url};
use sigilo_core::text::shortened;

use super::channel::{Report, Reporter};
use super::{Remote, Upkeep, causes};
use crate::http::mirror::{Mirrors, VERSION};
use crate::http::{EVENT_STREAM, Head, JSON, SESSION, Ticket, has_type, only};
use crate::jsonrpc::{Id, Json, MOST_BYTES};

/// What a client needs in order to sign in, or to back off.
const RELAYED: [&str; 4] = ["www-authenticate", "retry-after", "allow", "dpop-nonce"];
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Link {
    pub remote: Remote,
    pub(super) upkeep: Upkeep,
    pub reporter: Reporter,
    /// Held while an expired session is replaced, so that it is replaced once.
    pub renewal: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub session: Option<HeaderValue>,
    pub version: Option<HeaderValue>,
    /// The client's `initialize`, to say again.
    pub greeting: Option<Bytes>,
    pub mirrors: Mirrors,
    /// The open requests of an HTTP+SSE session.
    pub unanswered: Vec<Id>,
}

/// Why requests get no answer from the server.
#[derive(Debug)]
pub struct Failure {
    /// Of the server's JSON-RPC error, if it sent one that names no request.
    pub code: Option<i32>,
    pub text: String,
    pub head: Head,
}

impl Link {
    pub(super) fn new(remote: Remote, upkeep: Upkeep, reporter: Reporter) -> Self {
        Self { remote, upkeep, reporter, renewal: Default::default(), state: Mutex::default() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn url(&self) -> &Url {
        &self.remote.target.url
    }

    /// Adds what the handshake settled.
    pub fn in_session(&self, mut headers: HeaderMap) -> HeaderMap {
        let state = self.state();
        if let Some(session) = &state.session {
            headers.insert(SESSION, session.clone());
        }
        if let Some(version) = &state.version {
            headers.entry(VERSION).or_insert(version.clone());
        }
        headers
    }

    pub async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        body: &Bytes,
    ) -> Result<Response, Failure> {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        self.send(self.remote.client.post(url.clone()).body(body.clone()), headers).await
    }

    /// Succeeds only with a stream of events.
    pub async fn get(&self, mut headers: HeaderMap) -> Result<Response, Failure> {
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        let request = self.remote.client.get(self.url().clone());
        let response = self.send(request, self.in_session(headers)).await?;
        match head(&response) {
            Head { is_stream: true, .. } => Ok(response),
            head if head.status.is_success() => Err(Failure::new("it sent no stream of events")),
            head => Err(Failure::refusal(head, &body(response).await?)),
        }
    }

    /// A server that is not told lets the session expire.
    pub async fn end_session(&self, headers: HeaderMap) {
        if self.state().session.is_some() {
            let request = self.remote.client.request(Method::DELETE, self.url().clone());
            let _ = self.send(request.timeout(FAREWELL), self.in_session(headers)).await;
        }
    }

    /// Answers each of `ids` with an error.
    pub async fn fail(&self, ticket: Option<Ticket>, ids: Vec<Id>, failure: Failure) {
        let reason = self.describe(&failure);
        self.reporter.head(ticket, failure.head).await;
        self.reporter.tell(Report::Failed { ticket, ids, code: failure.code, reason }).await;
    }

    fn describe(&self, failure: &Failure) -> String {
        let mut text = format!("{}: {}", self.remote.target.origin(), failure.text);
        // A server may quote the key that it refuses, and a key need not look like one.
        let values = self.remote.target.headers.values().filter_map(|value| value.to_str().ok());
        for secret in
            values.filter_map(|value| value.rsplit(' ').next()).filter(|word| word.len() >= 8)
        {
            text = text.replace(secret, "[SECRET]");
        }
        shortened(&self.remote.redactor.redact(&text), 500)
    }

    async fn send(
        &self,
        request: reqwest::RequestBuilder,
        headers: HeaderMap,
    ) -> Result<Response, Failure> {
        Ok(request.headers(headers).headers(self.remote.target.headers.clone()).send().await?)
    }
}

impl Failure {
    pub fn new(text: impl Display) -> Self {
        let head = Head { status: StatusCode::BAD_GATEWAY, ..Head::default() };
        Self { code: None, text: text.to_string(), head }
    }

    pub fn busy() -> Self {
        Self::new("too many requests are waiting for it")
    }

    pub fn too_large() -> Self {
        Self::new(format_args!("it sent a message of more than {} MiB", MOST_BYTES >> 20))
    }

    pub fn silence(wait: Duration) -> Self {
        let mut failure = Self::new(format_args!("it said nothing for {} s", wait.as_secs()));
        failure.head.status = StatusCode::GATEWAY_TIMEOUT;
        failure
    }

    /// Of the body, only a JSON-RPC error is kept: an error page is no text for a model.
    pub fn refusal(head: Head, body: &[u8]) -> Self {
        let mut failure = Self::new(format_args!("HTTP {}", head.status));
        if head.status.is_redirection() {
            failure.text +=
                "; only a 307 or 308 within the origin is followed, so give the final URL";
            return failure;
        }
        let error = &Json::parse(body).map(Json::to_value).unwrap_or_default()["error"];
        if let (Some(code), Some(message)) = (error["code"].as_i64(), error["message"].as_str()) {
            failure.code = code.try_into().ok();
            failure.text += &format!(": {message}");
        }
        Self { head, ..failure }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::new(causes(error))
    }
}

pub fn head(response: &Response) -> Head {
    let (status, all) = (response.status(), response.headers());
    Head {
        status,
        headers: only(all, |name| RELAYED.contains(&name)),
        is_stream: status.is_success() && has_type(all, EVENT_STREAM),
    }
}

pub async fn body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MOST_BYTES {
            return Err(Failure::too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub async fn within<T>(
    wait: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(wait, work).await.unwrap_or_else(|_| Err(Failure::silence(wait)))
}
