//! What each request is, and whether it goes on.

use std::borrow::Cow;
use std::time::Instant;

use serde_json::{Value, json};

use super::listing::{Parked, Standing};
use super::{MOST_OPEN, Outcome, Purpose, Session, Side};
use crate::agency::can_elicit;
use crate::jsonrpc::{INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, Id, Json, Message};
use crate::pins::{Client, Kind};

/// What the model is told. It names no command, or the model would run it.
pub(super) const NEEDS_REVIEW: &str =
    "Sigilo withholds this until a person has reviewed its definition. Tell the user.";

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(super) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT: &str = "io.modelcontextprotocol/clientInfo";

impl Session {
    pub(super) fn request(
        &mut self,
        from: Side,
        (id, method): (&Id, &str),
        message: &Message,
        parked: &Parked,
        now: Instant,
    ) -> Outcome {
        let open = &self.open[from.other() as usize];
        let is_waiting = from == Side::Client
            && (self.parked.iter().any(|parked| parked.ids.contains(id))
                || self.held.iter().any(|held| held.id.as_ref() == Some(id)));
        let refusal = if self.enforces() && (is_waiting || open.contains_key(id)) {
            Some((INVALID_REQUEST, "A request with this id has not been answered yet."))
        } else if open.len() >= MOST_OPEN {
            Some((INTERNAL_ERROR, "Too many requests have not been answered yet."))
        } else if self.has_ended[from.other() as usize] {
            Some((INTERNAL_ERROR, "The connection has ended."))
        } else {
            None
        };
        if let Some((code, reason)) = refusal {
            self.error(from, id, code, reason);
            return Outcome::Stop;
        }
        let purpose = match (from, target(message)) {
            (Side::Server, _) => Purpose::Other,
            (_, Some((Kind::Tool, tool))) => return self.call(id, &tool, message, parked, now),
            (_, Some((kind, name))) => match self.objection(kind, &name, message, parked, now) {
                Some(reason) if self.enforces() => {
                    self.error(from, id, INVALID_PARAMS, reason);
                    return Outcome::Stop;
                }
                _ => Purpose::Content,
            },
            (_, None) => self.purpose(method, message),
        };
        self.expect(from.other(), id, purpose);
        Outcome::Pass
    }

    /// Why a prompt or resource cannot be had.
    fn objection(
        &self,
        kind: Kind,
        name: &str,
        message: &Message,
        parked: &Parked,
        now: Instant,
    ) -> Option<&'static str> {
        if kind == Kind::Template {
            return self.guard.catalog().withholds_resource(name).then_some(NEEDS_REVIEW);
        }
        match self.standing(kind, name, message, parked, now) {
            Standing::Listed(verdict, _) => (!verdict.is_approved()).then_some(NEEDS_REVIEW),
            Standing::Unlisted => Some("The server lists no prompt of this name."),
            Standing::Unknown => Some("Sigilo could not check the server's list of prompts."),
        }
    }

    fn purpose(&mut self, method: &str, message: &Message) -> Purpose {
        let stateless = stateless_params(message);
        if let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.method() == Some(method)) {
            match &stateless {
                Some(params) => self.guard.catalog().meet(Client::of(params)),
                None => _ = self.followed.insert(kind),
            }
            let is_first = message.body.get("cursor").is_none_or(Json::is_null);
            return Purpose::List { kind, edition: self.guard.catalog().edition(kind), is_first };
        }
        match method {
            "initialize" => {
                let (params, mut catalog) = (message.body.to_value(), self.guard.catalog());
                self.can_elicit = can_elicit(&params["capabilities"]);
                catalog.meet(Client::of(&params));
                // A new session may be with a new release of the server.
                Kind::ALL.into_iter().for_each(|kind| catalog.outdate(kind));
                Purpose::Greeting
            }
            "server/discover" => {
                stateless.inspect(|params| self.guard.catalog().meet(Client::of(params)));
                Purpose::Greeting
            }
            "subscriptions/listen" => {
                let filter = message.body.get("notifications").map(Json::to_value);
                let is_wanted = |kind: &Kind| {
                    let wanted = kind.capability().zip(filter.as_ref());
                    wanted
                        .is_some_and(|(list, filter)| filter[format!("{list}ListChanged")] == true)
                };
                Purpose::Subscription(Kind::ALL.into_iter().filter(is_wanted).collect())
            }
            "tasks/get" | "tasks/result" => Purpose::Content,
            _ => Purpose::Other,
        }
    }
}

/// The kind of pinned item that a method uses.
pub(super) fn target_kind(method: &str) -> Option<Kind> {
    match method {
        "tools/call" => Some(Kind::Tool),
        "prompts/get" => Some(Kind::Prompt),
        "resources/read" => Some(Kind::Template),
        _ => None,
    }
}

/// The tool, prompt or resource that a request uses. A name that is no string is empty.
pub(super) fn target<'a>(message: &Message<'a>) -> Option<(Kind, Cow<'a, str>)> {
    let crate::jsonrpc::Kind::Request { method, .. } = &message.kind else { return None };
    let kind = target_kind(method)?;
    let key = if kind == Kind::Template { "uri" } else { "name" };
    Some((kind, message.body.text(key).unwrap_or_default()))
}

pub(super) fn is_stateless(message: &Message) -> bool {
    message.body.get("_meta").and_then(|meta| meta.get(VERSION)).is_some()
}

/// What a client without a handshake says of itself, as the `params` of another request.
pub(super) fn stateless_params(message: &Message) -> Option<Value> {
    let meta = message.body.get("_meta")?.object().filter(|meta| meta.get(VERSION).is_some())?;
    let keys = [VERSION, CAPABILITIES, CLIENT].into_iter();
    let kept: Value = keys.filter_map(|key| Some((key, meta.get(key)?.to_value()))).collect();
    Some(json!({"_meta": kept}))
}
