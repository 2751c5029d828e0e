//! Turns a session's messages into HTTP requests. Calls run side by side; the handshake and notifications keep their
//! place in the order.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::HeaderMap;
use reqwest::Url;
use tokio::sync::mpsc::Receiver;
use tokio::task::{AbortHandle, JoinSet};

use super::exchange::Exchange;
use super::link::{Failure, Link};
use super::{Order, Report, Upkeep, legacy};
use crate::http::outline::{self, Outline};
use crate::http::{Head, MOST_OPEN, Ticket, credentials};
use crate::jsonrpc::Id;

/// How long answers may still come after the client's last word.
const GRACE: Duration = Duration::from_secs(10);

struct Dispatcher {
    link: Arc<Link>,
    tasks: JoinSet<()>,
    open: Vec<Open>,
    /// Set once the server has turned out to speak HTTP+SSE.
    endpoint: Option<Url>,
    listener: Option<AbortHandle>,
    credentials: HeaderMap,
}

struct Open {
    ticket: Option<Ticket>,
    ids: Vec<Id>,
    is_stateless: bool,
    /// Whether it is worth waiting for once the client has finished.
    is_due: bool,
    task: AbortHandle,
}

pub async fn run(link: Link, mut orders: Receiver<Order>) {
    let link = Arc::new(link);
    let mut dispatcher = Dispatcher {
        link: link.clone(),
        tasks: JoinSet::new(),
        open: Vec::new(),
        endpoint: None,
        listener: None,
        credentials: HeaderMap::new(),
    };
    let obey = async {
        while let Some(order) = orders.recv().await {
            dispatcher.obey(order).await;
        }
        let _ = tokio::time::timeout(GRACE, dispatcher.answers()).await;
    };
    tokio::select! {
        () = obey => {}
        () = link.reporter.0.closed() => {}
    }
    dispatcher.tasks.shutdown().await;
    link.end_session(dispatcher.credentials).await;
}

impl Dispatcher {
    async fn obey(&mut self, order: Order) {
        while self.tasks.try_join_next().is_some() {}
        self.open.retain(|open| !open.task.is_finished());
        match order {
            Order::Send { body, headers, ticket } => {
                self.credentials = credentials(&headers);
                self.send(ticket, headers, body).await;
            }
            Order::Listen { ticket, .. } if self.endpoint.is_some() => {
                self.link
                    .reporter
                    .head(Some(ticket), Head { is_stream: true, ..Head::default() })
                    .await;
            }
            Order::Listen { headers, ticket } => {
                let link = self.link.clone();
                let task = self.tasks.spawn(async move {
                    let mut exchange = Exchange::new(&link, Some(ticket), headers, Vec::new());
                    let outcome = exchange.listen().await;
                    exchange.finish(outcome).await;
                });
                self.open.push(Open {
                    ticket: Some(ticket),
                    ids: Vec::new(),
                    is_stateless: false,
                    is_due: false,
                    task,
                });
            }
            Order::Abandon(ticket) => {
                self.open
                    .iter()
                    .filter(|open| open.ticket == Some(ticket))
                    .for_each(|open| open.task.abort());
                self.link.reporter.tell(Report::Abandoned(ticket)).await;
            }
        }
    }

    async fn answers(&self) {
        while self.open.iter().any(|open| open.is_due && !open.task.is_finished())
            || !self.link.state().unanswered.is_empty()
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    async fn send(&mut self, ticket: Option<Ticket>, headers: HeaderMap, body: Bytes) {
        if let Some(endpoint) = &self.endpoint {
            return legacy::post(&self.link, endpoint, ticket, headers, &body).await;
        }
        let outlines = Outline::all(&body).unwrap_or_default();
        let ids = outline::request_ids(&outlines);
        let first = outlines.first();
        if first.is_some_and(Outline::starts_session) {
            return self.greet(ticket, headers, body, outlines).await;
        }
        if let Some(id) =
            first.and_then(|outline| outline.cancelled.as_ref()).filter(|_| ticket.is_none())
        {
            let open = self.open.iter().find(|open| open.ids == std::slice::from_ref(id));
            open.inspect(|open| open.task.abort());
            // Without a handshake, closing the stream is how a request is cancelled.
            if open.map_or_else(|| self.link.state().version.is_none(), |open| open.is_stateless) {
                return;
            }
        }
        let is_stateless = first.is_some_and(|outline| outline.version.is_some());
        let ends_handshake = first.is_some_and(|outline| outline.is("notifications/initialized"));
        let is_over_limit = !ids.is_empty() && self.open.len() >= 2 * MOST_OPEN;
        let is_due =
            ticket.is_none() && first.is_some_and(|outline| !outline.is("subscriptions/listen"));
        let link = self.link.clone();
        let work = async move {
            let mut exchange = Exchange::new(&link, ticket, headers, outlines);
            let outcome = match is_over_limit {
                true => Err(Failure::busy()),
                false => exchange.post(&body).await,
            };
            exchange.finish(outcome).await;
        };
        match ids.is_empty() || is_over_limit {
            true => work.await,
            false => self.open.push(Open {
                ticket,
                ids,
                is_stateless,
                is_due,
                task: self.tasks.spawn(work),
            }),
        }
        if ends_handshake && self.link.upkeep == Upkeep::Ours {
            let link = self.link.clone();
            let listener = self.tasks.spawn(async move {
                Exchange::new(&link, None, HeaderMap::new(), Vec::new()).keep_listening().await;
            });
            self.listener.replace(listener).inspect(AbortHandle::abort);
        }
    }

    async fn greet(
        &mut self,
        ticket: Option<Ticket>,
        headers: HeaderMap,
        body: Bytes,
        outlines: Vec<Outline>,
    ) {
        self.link.end_session(credentials(&headers)).await;
        {
            let mut state = self.link.state();
            (state.session, state.version, state.greeting) = (None, None, Some(body.clone()));
        }
        let mut exchange = Exchange::new(&self.link, ticket, headers.clone(), outlines);
        let mut outcome = exchange.post(&body).await;
        if outcome.as_ref().is_err_and(legacy::is_possible) {
            match legacy::open(&self.link, headers.clone()).await {
                Ok(Some((endpoint, stream))) => {
                    let link = self.link.clone();
                    self.tasks.spawn(async move { stream.relay(&link).await });
                    return legacy::post(
                        &self.link,
                        self.endpoint.insert(endpoint),
                        ticket,
                        headers,
                        &body,
                    )
                    .await;
                }
                Ok(None) => {}
                Err(failure) => outcome = Err(failure),
            }
        }
        exchange.finish(outcome).await;
    }
}
