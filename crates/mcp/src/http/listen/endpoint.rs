//! The MCP endpoint: checks a request, and hands it to its session.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{ALLOW, AUTHORIZATION, HOST, HeaderMap, HeaderValue, ORIGIN};
use hyper::{Method, Request, StatusCode};
use reqwest::Url;

use super::reply::{self, Pending, Response};
use super::routes::{Posted, Refusal};
use super::sessions::{Key, Session, Sessions};
use crate::http::outline::Outline;
use crate::http::{Head, JSON, MOST_OPEN, Order, SESSION, has_type, is_loopback, mirror, only};
use crate::jsonrpc::{Fault, INTERNAL_ERROR, INVALID_REQUEST, MOST_BYTES, PARSE_ERROR};

const HEADER_MISMATCH: i32 = -32020;
const FIRST_STATELESS: &str = "2026-07-28";
const UPLOADING: Duration = Duration::from_secs(30);

/// Starts of the names of headers that concern only the hop to here. A browser sends localhost's cookies to every port.
const NOT_FORWARDED: [&str; 15] = [
    "accept",
    "connection",
    "content-",
    "cookie",
    "expect",
    "host",
    "keep-alive",
    SESSION,
    "origin",
    "proxy-",
    "referer",
    "sec-",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

type Outcome<T> = Result<T, Box<Response>>;

pub async fn handle(sessions: Option<&Sessions>, request: Request<Incoming>) -> Response {
    match sessions {
        Some(sessions) => route(sessions, request).await,
        None => refuse(StatusCode::FORBIDDEN, "this guard serves only the account that runs it"),
    }
    .unwrap_or_else(|refusal| *refusal)
}

async fn route(sessions: &Sessions, request: Request<Incoming>) -> Outcome<Response> {
    let (request, body) = request.into_parts();
    let headers = &request.headers;
    if !is_local(headers) {
        return refuse(
            StatusCode::FORBIDDEN,
            "the Host and the Origin must be this machine's loopback",
        );
    }
    if !matches!(request.uri.path(), "/" | "/mcp" | "/mcp/") {
        return refuse(StatusCode::NOT_FOUND, "the endpoint is /mcp");
    }
    match (request.method, headers.get(SESSION)) {
        (Method::POST, _) => post(sessions, headers, read(headers, body).await?).await,
        (Method::GET, Some(name)) => listen(named(sessions, name)?, headers).await,
        (Method::DELETE, Some(name)) => {
            named(sessions, name)?.end();
            Ok(reply::empty(StatusCode::OK))
        }
        _ => {
            let mut response = reply::empty(StatusCode::METHOD_NOT_ALLOWED);
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
            Ok(response)
        }
    }
}

async fn post(sessions: &Sessions, headers: &HeaderMap, body: Bytes) -> Outcome<Response> {
    let outlines = Outline::all(&body).or_else(unreadable)?;
    if outlines.len() > MOST_OPEN {
        return refuse(
            StatusCode::BAD_REQUEST,
            &format!("a batch holds at most {MOST_OPEN} messages"),
        );
    }
    for outline in &outlines {
        if let Some(name) = mirror::mismatch(outline, headers) {
            let message = format!("the header {name} is missing or disagrees with the body");
            return Ok(reply::error(
                StatusCode::BAD_REQUEST,
                outline.request_id(),
                HEADER_MISMATCH,
                &message,
            ));
        }
    }
    let is_stateless = outlines.iter().any(|outline| outline.version.is_some())
        || headers
            .get(mirror::VERSION)
            .is_some_and(|version| version.as_bytes() >= FIRST_STATELESS.as_bytes());
    let is_greeting = !is_stateless && outlines.iter().any(Outline::starts_session);
    let start = |key| {
        let started = std::io::Result::and_then(key, |key| sessions.start(key));
        let id = outlines[0].request_id();
        started.map_err(|error| {
            Box::new(reply::error(
                StatusCode::SERVICE_UNAVAILABLE,
                id,
                INTERNAL_ERROR,
                &error.to_string(),
            ))
        })
    };
    let open = |session| open(session, &outlines, headers);
    let (posted, pending) = match headers.get(SESSION) {
        Some(name) if outlines.iter().all(|outline| outline.version.is_none()) && !is_greeting => {
            open(named(sessions, name)?)?
        }
        _ if is_stateless => {
            let key = Key::Shared(headers.get(AUTHORIZATION).cloned());
            match sessions.with(&key).into_iter().find_map(|session| open(session).ok()) {
                Some(opened) => opened,
                None => open(start(Ok(key))?)?,
            }
        }
        _ if is_greeting => open(start(Key::random())?)?,
        _ => {
            return refuse(
                StatusCode::BAD_REQUEST,
                "Mcp-Session-Id is missing; send initialize first",
            );
        }
    };
    let session = pending.session.clone();
    for id in outlines.iter().filter_map(|outline| outline.cancelled.as_ref()) {
        // In a shared session the id may be another client's.
        if matches!(session.key, Key::Shared(_)) {
            return Ok(reply::empty(StatusCode::ACCEPTED));
        }
        session.routes.cancel(id);
    }
    let inbox = session.inbox.clone();
    tokio::task::spawn_blocking(move || inbox.deliver(body, Some(std::sync::Arc::new(posted))));
    let mut response = match outlines.iter().any(|outline| outline.request_id().is_some()) {
        true => pending.answer(None).await,
        false => pending.acknowledge().await,
    };
    match session.key {
        Key::Named(name) if response.status().is_success() => {
            drop(response.headers_mut().insert(SESSION, name))
        }
        _ if is_greeting => session.end(),
        _ => {}
    }
    Ok(response)
}

async fn listen(session: Session, headers: &HeaderMap) -> Outcome<Response> {
    let (Posted { ticket, headers, .. }, pending) = open(session, &[], headers)?;
    let is_relayed = match pending.session.routes.orders() {
        Some(orders) => orders.send(Order::Listen { headers, ticket }).await.is_ok(),
        None => false,
    };
    Ok(pending.answer(Some(Head { is_stream: !is_relayed, ..Head::default() })).await)
}

fn open(session: Session, outlines: &[Outline], headers: &HeaderMap) -> Outcome<(Posted, Pending)> {
    let forwarded = only(headers, |name| {
        name != "te" && !NOT_FORWARDED.iter().any(|start| name.starts_with(start))
    });
    match session.routes.open(outlines, forwarded) {
        Ok((posted, pieces)) => {
            let pending = Pending { session, ticket: posted.ticket, pieces };
            Ok((posted, pending))
        }
        Err(Refusal::IdInUse) => {
            refuse(StatusCode::BAD_REQUEST, "a request with this id is still open")
        }
        Err(Refusal::Full) => {
            refuse(StatusCode::TOO_MANY_REQUESTS, "too many requests are open in this session")
        }
    }
}

fn named(sessions: &Sessions, name: &HeaderValue) -> Outcome<Session> {
    let session = sessions.with(&Key::Named(name.clone())).pop();
    session.map_or_else(
        || refuse(StatusCode::NOT_FOUND, "the session has ended; send initialize again"),
        Ok,
    )
}

async fn read(headers: &HeaderMap, body: Incoming) -> Outcome<Bytes> {
    if !has_type(headers, JSON) {
        return refuse(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the Content-Type must be application/json",
        );
    }
    if body.size_hint().lower() > MOST_BYTES as u64 {
        return unreadable(Fault::TooLarge);
    }
    match tokio::time::timeout(UPLOADING, Limited::new(body, MOST_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => unreadable(Fault::TooLarge),
        _ => refuse(StatusCode::REQUEST_TIMEOUT, "the body did not arrive whole"),
    }
}

/// A web page that rebinds its own name to loopback still sends that name.
fn is_local(headers: &HeaderMap) -> bool {
    let is_local = |scheme: &str, value: &HeaderValue| {
        let url = value.to_str().ok().and_then(|text| Url::parse(&format!("{scheme}{text}")).ok());
        url.is_some_and(|url| url.username().is_empty() && url.host_str().is_some_and(is_loopback))
    };
    headers.contains_key(HOST)
        && headers.get_all(HOST).iter().all(|host| is_local("http://", host))
        && headers.get_all(ORIGIN).iter().all(|origin| is_local("", origin))
}

fn unreadable<T>(fault: Fault) -> Outcome<T> {
    let (status, code) = match fault {
        Fault::TooLarge | Fault::TooMany => (StatusCode::PAYLOAD_TOO_LARGE, INVALID_REQUEST),
        Fault::Syntax | Fault::Encoding => (StatusCode::BAD_REQUEST, PARSE_ERROR),
        _ => (StatusCode::BAD_REQUEST, INVALID_REQUEST),
    };
    Err(reply::error(status, None, code, &format!("the message is refused: {fault}")).into())
}

fn refuse<T>(status: StatusCode, message: &str) -> Outcome<T> {
    Err(reply::error(status, None, INVALID_REQUEST, message).into())
}
