//! What goes into the task that talks to a server, and what comes out.

use bytes::Bytes;
use hyper::{HeaderMap, StatusCode};
use tokio::sync::mpsc;

use crate::http::sse::Mark;
use crate::http::{Head, Ticket};
use crate::jsonrpc::Id;

#[derive(Debug)]
pub enum Order {
    /// Without a ticket, the task itself writes the protocol's headers and resumes a broken reply.
    Send { body: Bytes, headers: HeaderMap, ticket: Option<Ticket> },
    /// Opens, or resumes, a stream from the server.
    Listen { headers: HeaderMap, ticket: Ticket },
    /// The client has hung up.
    Abandon(Ticket),
}

#[derive(Debug)]
pub enum Report {
    Head {
        ticket: Option<Ticket>,
        head: Head,
    },
    /// `data` is empty when only the mark has moved.
    Message {
        ticket: Option<Ticket>,
        data: Bytes,
        mark: Mark,
    },
    /// These requests will not be answered. The reason is masked.
    Failed {
        ticket: Option<Ticket>,
        ids: Vec<Id>,
        code: Option<i32>,
        reason: String,
    },
    /// The reply is over. If it was cut short, the client is to resume it.
    End {
        ticket: Ticket,
        is_cut_short: bool,
    },
    /// Follows all else that came for a reply which the client gave up.
    Abandoned(Ticket),
    /// The session is lost.
    Gone,
}

#[derive(Debug)]
pub struct Reporter(pub mpsc::Sender<Report>);

impl Reporter {
    /// With nobody left to tell, the orders end too, and that stops the task.
    pub async fn tell(&self, report: Report) {
        let _ = self.0.send(report).await;
    }

    pub async fn message(&self, data: impl Into<Bytes>) {
        self.tell(Report::Message { ticket: None, data: data.into(), mark: Mark::default() }).await;
    }

    pub async fn head(&self, ticket: Option<Ticket>, head: Head) {
        self.tell(Report::Head { ticket, head }).await;
    }

    pub async fn accepted(&self, ticket: Option<Ticket>) {
        self.head(ticket, Head { status: StatusCode::ACCEPTED, ..Head::default() }).await;
    }
}
