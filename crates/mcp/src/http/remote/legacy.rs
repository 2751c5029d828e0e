//! The HTTP+SSE transport of 2024-11-05: one stream from the server, whose first event says where to post.

use bytes::Bytes;
use hyper::HeaderMap;
use reqwest::{Response, StatusCode, Url};

use super::Report;
use super::exchange::PROMPT;
use super::link::{self, Failure, Link, within};
use crate::http::outline::{self, Outline};
use crate::http::sse::{Decoder, Event};
use crate::http::{MOST_OPEN, Ticket};
use crate::jsonrpc::MOST_BYTES;

pub struct Stream {
    response: Response,
    decoder: Decoder,
    events: std::vec::IntoIter<Event>,
}

/// Whether a refusal of `initialize` leaves open that the server is of this kind.
pub fn is_possible(failure: &Failure) -> bool {
    let is_from_a_newer_server = matches!(failure.code, Some(-32022..=-32020));
    let status = failure.head.status;
    matches!(
        status,
        StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED
    ) && !is_from_a_newer_server
}

/// Returns where to post, or `None` if the server is not of this kind.
pub async fn open(link: &Link, headers: HeaderMap) -> Result<Option<(Url, Stream)>, Failure> {
    let first = within(PROMPT, async {
        let response = link.get(headers).await?;
        let events = Vec::new().into_iter();
        let mut stream = Stream { response, decoder: Decoder::new(MOST_BYTES), events };
        Ok((stream.next().await?, stream))
    });
    let Some((event, stream)) = first.await.ok().filter(|(event, _)| event.kind == b"endpoint")
    else {
        return Ok(None);
    };
    let endpoint =
        str::from_utf8(&event.data).ok().and_then(|text| stream.response.url().join(text).ok());
    match endpoint.filter(|endpoint| endpoint.origin() == link.url().origin()) {
        Some(endpoint) => Ok(Some((endpoint, stream))),
        None => Err(Failure::new("it asks for messages at another origin, which is refused")),
    }
}

pub async fn post(
    link: &Link,
    endpoint: &Url,
    ticket: Option<Ticket>,
    headers: HeaderMap,
    body: &Bytes,
) {
    let outlines = Outline::all(body).unwrap_or_default();
    let ids = outline::request_ids(&outlines);
    let posted = async {
        {
            let unanswered = &mut link.state().unanswered;
            unanswered.retain(|id| {
                !outlines.iter().any(|outline| outline.cancelled.as_ref() == Some(id))
            });
            if unanswered.len() + ids.len() > 2 * MOST_OPEN {
                return Err(Failure::busy());
            }
            unanswered.extend_from_slice(&ids);
        }
        let response = link.post(endpoint, headers, body).await?;
        let head = link::head(&response);
        let text = link::body(response).await?;
        if head.status.is_success() { Ok(()) } else { Err(Failure::refusal(head, &text)) }
    };
    match within(PROMPT, posted).await {
        Ok(()) if ids.is_empty() => link.reporter.accepted(ticket).await,
        Ok(()) => {}
        Err(failure) => {
            link.state().unanswered.retain(|id| !ids.contains(id));
            link.fail(ticket, ids, failure).await;
        }
    }
}

impl Stream {
    /// The session lasts as long as the stream.
    pub async fn relay(mut self, link: &Link) {
        let failure = loop {
            match self.next().await {
                Ok(event) if event.is_message() => {
                    outline::settle(&mut link.state().unanswered, &event.data);
                    link.reporter.message(event.data).await;
                }
                Ok(_) => {}
                Err(failure) => break failure,
            }
        };
        let unanswered = std::mem::take(&mut link.state().unanswered);
        link.fail(None, unanswered, failure).await;
        link.reporter.tell(Report::Gone).await;
    }

    async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            if let Some(event) = self.events.find(|event| !event.data.is_empty()) {
                return Ok(event);
            }
            let chunk =
                self.response.chunk().await?.ok_or_else(|| Failure::new("it closed the stream"))?;
            self.events = self.decoder.feed(&chunk).map_err(|_| Failure::too_large())?.into_iter();
        }
    }
}
