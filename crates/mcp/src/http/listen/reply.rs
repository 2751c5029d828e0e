//! Writes a reply as its pieces come: one JSON text where that is all of it, and otherwise a stream of events.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::body::Frame;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, Interval, interval_at, timeout};

use super::routes::Piece;
use super::sessions::{Key, Session};
use crate::http::{EVENT_STREAM, Head, JSON, Order, Ticket, sse};
use crate::jsonrpc::{self, Id};

/// Clients give up on a connection that stays silent.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub type Response = hyper::Response<Either<Full<Bytes>, Events>>;

/// Dropped when the reply is complete, or when the client hangs up.
#[derive(Debug)]
pub struct Pending {
    pub session: Session,
    pub ticket: Ticket,
    pub pieces: Receiver<Piece>,
}

#[derive(Debug)]
pub struct Events {
    pending: Pending,
    first: Option<Piece>,
    keepalive: Interval,
    is_over: bool,
}

impl Pending {
    /// For a POST that holds no request.
    pub async fn acknowledge(mut self) -> Response {
        match self.pieces.recv().await {
            Some(Piece::Head(head)) if !head.status.is_success() => self.answer(Some(head)).await,
            _ => empty(StatusCode::ACCEPTED),
        }
    }

    pub async fn answer(mut self, mut head: Option<Head>) -> Response {
        loop {
            if head.as_ref().is_some_and(|head| head.is_stream) {
                return self.stream(None);
            }
            match timeout(KEEPALIVE * 4, self.pieces.recv()).await {
                Ok(Some(Piece::Head(new))) => head = Some(new),
                Ok(Some(Piece::Message { data, is_last: true, .. })) => {
                    return self.whole(head, data);
                }
                Ok(Some(piece)) => return self.stream(Some(piece)),
                Ok(None) | Err(_) => return self.stream(None),
            }
        }
    }

    fn whole(&self, head: Option<Head>, data: Bytes) -> Response {
        let is_shared = matches!(self.session.key, Key::Shared(_));
        let status = || if is_shared { status_of(&data) } else { StatusCode::OK };
        let head = head.unwrap_or_else(|| Head { status: status(), ..Head::default() });
        if head.status == StatusCode::NOT_FOUND && !is_shared {
            self.session.end();
        }
        let mut response = of_json(head.status, data);
        response.headers_mut().extend(head.headers);
        response
    }

    fn stream(self, first: Option<Piece>) -> Response {
        let keepalive = interval_at(Instant::now() + KEEPALIVE, KEEPALIVE);
        let events = Events { pending: self, first, keepalive, is_over: false };
        let mut response = Response::new(Either::Right(events));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let Some(unanswered) = self.session.routes.release(self.ticket) else { return };
        let (session, ticket) = (self.session.clone(), self.ticket);
        tokio::task::spawn_blocking(move || {
            // Without a session, hanging up is how a request is cancelled.
            for id in unanswered.iter().filter(|_| matches!(session.key, Key::Shared(_))) {
                let id: Value = id.to_string().parse().unwrap_or_default();
                let notice =
                    jsonrpc::notification("notifications/cancelled", &json!({"requestId": id}));
                session.inbox.deliver(notice, None);
            }
            session
                .routes
                .orders()
                .map(|orders| orders.blocking_send(Order::Abandon(ticket)).is_ok())
        });
    }
}

impl hyper::body::Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        while !self.is_over {
            let first = self.first.take();
            let next = first.map_or_else(
                || self.pending.pieces.poll_recv(context),
                |piece| Poll::Ready(Some(piece)),
            );
            let bytes = match next {
                Poll::Ready(Some(Piece::Message { data, mark, is_last })) => {
                    self.is_over = is_last;
                    sse::encode(&data, &mark).into()
                }
                Poll::Ready(Some(Piece::Head(_))) => continue,
                Poll::Ready(Some(Piece::End) | None) => break,
                Poll::Pending => {
                    ready!(self.keepalive.poll_tick(context));
                    Bytes::from_static(b":\n\n")
                }
            };
            return Poll::Ready(Some(Ok(Frame::data(bytes))));
        }
        Poll::Ready(None)
    }
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub fn error(status: StatusCode, id: Option<&Id>, code: i32, message: &str) -> Response {
    of_json(status, jsonrpc::error(id, code, message))
}

fn of_json(status: StatusCode, data: Bytes) -> Response {
    let mut response = empty(status).map(|_| Either::Left(Full::new(data)));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

/// The status that 2026-07-28 gives an answer that did not come over HTTP.
fn status_of(answer: &[u8]) -> StatusCode {
    let code = jsonrpc::Json::parse(answer).ok().and_then(|json| json.get("error")?.get("code"));
    match code.and_then(|code| code.raw().parse().ok()) {
        Some(-32601) => StatusCode::NOT_FOUND,
        Some(-32022..=-32020) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}
