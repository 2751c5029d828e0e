//! What a transport needs to know of a message in order to route it. Judging it is the guard's job.

use crate::jsonrpc::{self, Fault, Id, Json, Kind, Message};

#[derive(Debug)]
pub struct Outline {
    pub kind: Kind,
    /// The revision that the message itself names, as every request does from 2026-07-28 on.
    pub version: Option<String>,
    /// The tool, prompt, resource or task that it is about.
    pub name: Option<String>,
    /// The request that it withdraws.
    pub cancelled: Option<Id>,
    pub progress: Option<Id>,
    pub subscription: Option<Id>,
}

impl Outline {
    /// One for a message, and several for a batch.
    pub fn all(bytes: &[u8]) -> Result<Vec<Self>, Fault> {
        let json = Json::parse(bytes)?;
        let parts = json.elements().map_or_else(|| vec![json], Iterator::collect);
        if parts.is_empty() {
            return Err(Fault::Shape);
        }
        parts.into_iter().map(|part| Message::of(part).map(Self::of)).collect()
    }

    pub fn method(&self) -> Option<&str> {
        method(&self.kind)
    }

    pub fn is(&self, method: &str) -> bool {
        self.method() == Some(method)
    }

    pub fn request_id(&self) -> Option<&Id> {
        match &self.kind {
            Kind::Request { id, .. } => Some(id),
            _ => None,
        }
    }

    pub fn starts_session(&self) -> bool {
        self.is("initialize") && self.request_id().is_some() && self.version.is_none()
    }

    fn of(Message { kind, body, .. }: Message) -> Self {
        let method = method(&kind).unwrap_or_default();
        let meta = |key| body.get("_meta")?.get(key);
        let name = match method {
            "tools/call" | "prompts/get" => body.text("name"),
            "resources/read" => body.text("uri"),
            "tasks/get" | "tasks/update" | "tasks/cancel" => body.text("taskId"),
            _ => None,
        };
        let version = meta("io.modelcontextprotocol/protocolVersion").and_then(Json::as_str);
        Self {
            version: version.map(String::from),
            name: name.map(String::from),
            cancelled: body
                .get("requestId")
                .filter(|_| method == "notifications/cancelled")
                .and_then(Id::of),
            progress: meta("progressToken").or(body.get("progressToken")).and_then(Id::of),
            subscription: meta("io.modelcontextprotocol/subscriptionId").and_then(Id::of),
            kind,
        }
    }
}

pub fn request_ids(outlines: &[Outline]) -> Vec<Id> {
    outlines.iter().filter_map(Outline::request_id).cloned().collect()
}

/// Takes from `waiting` what a server's text answers, well formed or not. Returns whether there was any.
pub fn settle(waiting: &mut Vec<Id>, bytes: &[u8]) -> bool {
    let before = waiting.len();
    for kind in if before > 0 { jsonrpc::salvage(bytes) } else { Vec::new() } {
        if let Kind::Response { id: Some(id) } = kind {
            let find = |id: &Id| waiting.iter().position(|waiting| waiting == id);
            find(&id).or_else(|| find(&id.twin()?)).map(|at| waiting.swap_remove(at));
        }
    }
    waiting.len() < before
}

fn method(kind: &Kind) -> Option<&str> {
    match kind {
        Kind::Request { method, .. } | Kind::Notification { method } => Some(method),
        Kind::Response { .. } => None,
    }
}
