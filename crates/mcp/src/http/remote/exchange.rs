//! One request of Streamable HTTP and all that comes back for it.

use std::time::Duration;

use bytes::Bytes;
use hyper::header::{HeaderMap, HeaderValue};
use reqwest::{Response, StatusCode};
use serde_json::json;

use super::link::{self, Failure, Link, within};
use super::{Report, Upkeep};
use crate::http::outline::{self, Outline};
use crate::http::sse::{Decoder, Mark};
use crate::http::{Head, LAST_EVENT, SESSION, Ticket};
use crate::jsonrpc::{self, Id, Json, MOST_BYTES};

/// How long a server may say nothing: to what needs no work, and to a call.
pub const PROMPT: Duration = Duration::from_secs(30);
const PATIENT: Duration = Duration::from_secs(15 * 60);
const PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_FAILED_RESUMPTIONS: u32 = 3;
const MOST_EMPTY_RESUMPTIONS: u32 = 12;
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub struct Exchange<'a> {
    link: &'a Link,
    ticket: Option<Ticket>,
    headers: HeaderMap,
    outlines: Vec<Outline>,
    unanswered: Vec<Id>,
    mark: Mark,
    /// The answer is to a question that the client did not ask.
    is_private: bool,
}

impl<'a> Exchange<'a> {
    pub fn new(
        link: &'a Link,
        ticket: Option<Ticket>,
        headers: HeaderMap,
        outlines: Vec<Outline>,
    ) -> Self {
        let unanswered = outline::request_ids(&outlines);
        Self {
            link,
            ticket,
            headers,
            outlines,
            unanswered,
            mark: Mark::default(),
            is_private: false,
        }
    }

    /// Leaves no request unanswered, unless the client can resume the reply itself.
    pub async fn finish(self, outcome: Result<(), Failure>) {
        let is_cut_short =
            outcome.is_ok() && (self.outlines.is_empty() || !self.unanswered.is_empty());
        if let Err(failure) = outcome {
            self.link.fail(self.ticket, self.unanswered, failure).await;
        }
        if let Some(ticket) = self.ticket {
            self.link.reporter.tell(Report::End { ticket, is_cut_short }).await;
        }
    }

    pub async fn post(&mut self, body: &Bytes) -> Result<(), Failure> {
        let session = self.link.state().session.clone();
        let mut response = self.send(body).await?;
        let has_expired = session.is_some() && response.status() == StatusCode::NOT_FOUND;
        if has_expired && self.link.upkeep == Upkeep::Ours && !self.unanswered.is_empty() {
            Box::pin(renew(self.link, session)).await?;
            response = self.send(body).await?;
        }
        self.receive(response).await
    }

    /// Relays one stream to a client that asked for it.
    pub async fn listen(&mut self) -> Result<(), Failure> {
        let response = within(PATIENT, self.link.get(self.headers.clone())).await?;
        self.link.reporter.head(self.ticket, link::head(&response)).await;
        self.follow(response).await
    }

    /// Keeps the server's stream of notifications open, if it offers one.
    pub async fn keep_listening(&mut self) {
        let mut failures = 0;
        loop {
            match self.reopen().await {
                Ok(response) => failures = self.follow(response).await.map_or(failures + 1, |()| 0),
                Err(failure) if failure.head.status == StatusCode::METHOD_NOT_ALLOWED => return,
                Err(failure) => {
                    failures += 1;
                    self.mark.id.take_if(|_| failure.head.status.is_client_error());
                }
            }
            self.pause(failures).await;
        }
    }

    async fn send(&self, body: &Bytes) -> Result<Response, Failure> {
        let mut headers = self.headers.clone();
        if let ([outline], None) = (&self.outlines[..], self.ticket) {
            headers.extend(self.link.state().mirrors.headers(outline, body));
        }
        let post = self.link.post(self.link.url(), self.link.in_session(headers), body);
        within(self.patience(), post).await
    }

    async fn receive(&mut self, response: Response) -> Result<(), Failure> {
        let head = link::head(&response);
        if self.is("initialize") && head.status.is_success() {
            self.link.state().session = response.headers().get(SESSION).cloned();
        }
        if head.is_stream && !self.unanswered.is_empty() {
            self.link.reporter.head(self.ticket, head).await;
            return self.follow_to_answer(response).await;
        }
        let body = match head.is_stream {
            true => Vec::new(),
            false => within(self.patience(), link::body(response)).await?,
        };
        let answers = outline::settle(&mut self.unanswered.clone(), &body);
        if !head.status.is_success() && !answers {
            return Err(Failure::refusal(head, &body));
        }
        if answers || self.unanswered.is_empty() {
            let head = Head { is_stream: false, ..head };
            self.link.reporter.head(self.ticket, head).await;
        }
        if answers {
            self.pass(body, Mark::default()).await;
        }
        match self.unanswered.is_empty() {
            true => Ok(()),
            false => Err(Failure::new("its reply is not a JSON-RPC answer to the request")),
        }
    }

    async fn follow_to_answer(&mut self, mut response: Response) -> Result<(), Failure> {
        let is_resumable = self.outlines.iter().all(|outline| outline.version.is_none());
        let mut failures = 0;
        loop {
            let before = self.mark.id.clone();
            self.follow(response).await?;
            if self.unanswered.is_empty() {
                return Ok(());
            }
            if !is_resumable || self.mark.id.is_none() {
                return Err(Failure::new("it closed the stream without answering"));
            }
            if self.ticket.is_some() && !self.is("initialize") {
                return Ok(());
            }
            failures = if self.mark.id == before { failures + 1 } else { 0 };
            response = loop {
                self.pause(failures).await;
                match self.reopen().await {
                    Ok(_) if failures > MOST_EMPTY_RESUMPTIONS => {
                        return Err(Failure::new("it keeps closing the stream without answering"));
                    }
                    Ok(response) => break response,
                    Err(failure) if failure.head.status.is_client_error() => return Err(failure),
                    Err(failure) if failures + 1 >= MOST_FAILED_RESUMPTIONS => return Err(failure),
                    Err(_) => failures += 1,
                }
            };
        }
    }

    /// Reads until the requests are answered or the stream ends, cleanly or not.
    async fn follow(&mut self, mut response: Response) -> Result<(), Failure> {
        let mut decoder = Decoder::new(MOST_BYTES);
        let awaits_answer = !self.unanswered.is_empty();
        while let Some(chunk) =
            within(self.patience(), async { Ok(response.chunk().await.ok().flatten()) }).await?
        {
            for event in decoder.feed(&chunk).map_err(|_| Failure::too_large())? {
                let data = if event.is_message() { event.data } else { Vec::new() };
                self.pass(data, event.mark).await;
            }
            if awaits_answer && self.unanswered.is_empty() {
                // Reading the stream's end lets the connection be used again.
                tokio::spawn(tokio::time::timeout(PAUSE, link::body(response)));
                break;
            }
        }
        Ok(())
    }

    async fn pass(&mut self, data: Vec<u8>, mark: Mark) {
        self.mark.id = mark.id.clone().or(self.mark.id.take()).filter(|id| !id.is_empty());
        self.mark.retry = mark.retry.or(self.mark.retry);
        if outline::settle(&mut self.unanswered, &data) {
            self.learn(&data);
        }
        if !self.is_private {
            self.link
                .reporter
                .tell(Report::Message { ticket: self.ticket, data: data.into(), mark })
                .await;
        }
    }

    fn learn(&self, answer: &[u8]) {
        let answer = || Json::parse(answer).map(Json::to_value).unwrap_or_default();
        if self.is("initialize") {
            let version = answer()["result"]["protocolVersion"].as_str().map(str::parse);
            self.link.state().version = version.and_then(Result::ok);
        } else if self.is("tools/list") {
            self.link.state().mirrors.learn(&answer());
        }
    }

    async fn reopen(&self) -> Result<Response, Failure> {
        let mut headers = self.headers.clone();
        if let Some(Ok(id)) = self.mark.id.as_deref().map(HeaderValue::from_bytes) {
            headers.insert(LAST_EVENT, id);
        }
        within(PATIENT, self.link.get(headers)).await
    }

    async fn pause(&self, failures: u32) {
        let asked = self.mark.retry.unwrap_or(PAUSE).clamp(SHORTEST_PAUSE, PATIENT);
        tokio::time::sleep((asked * (1 << failures.min(12))).min(LONGEST_PAUSE.max(asked))).await;
    }

    fn patience(&self) -> Duration {
        match () {
            () if self.outlines.is_empty() || self.is("subscriptions/listen") => Duration::MAX,
            () if self.unanswered.is_empty() || self.is("initialize") => PROMPT,
            () if self.is("server/discover") || self.is("ping") => PROMPT,
            () => PATIENT,
        }
    }

    fn is(&self, method: &str) -> bool {
        matches!(&self.outlines[..], [outline] if outline.is(method))
    }
}

/// Repeats the client's handshake, unless another request has done so since `expired` was in use.
async fn renew(link: &Link, expired: Option<HeaderValue>) -> Result<(), Failure> {
    let _turn = link.renewal.lock().await;
    let greeting = {
        let state = link.state();
        state.greeting.clone().filter(|_| state.session == expired)
    };
    let Some(greeting) = greeting else { return Ok(()) };
    for (body, is_greeting) in [(&greeting, true), (&Bytes::from(INITIALIZED), false)] {
        let mut exchange =
            Exchange::new(link, None, HeaderMap::new(), Outline::all(body).unwrap_or_default());
        exchange.is_private = true;
        let headers =
            if is_greeting { HeaderMap::new() } else { link.in_session(HeaderMap::new()) };
        exchange.receive(within(PROMPT, link.post(link.url(), headers, body)).await?).await?;
    }
    // A session most often ends because the server was replaced, perhaps by one with other tools.
    link.reporter
        .message(jsonrpc::notification("notifications/tools/list_changed", &json!({})))
        .await;
    Ok(())
}
