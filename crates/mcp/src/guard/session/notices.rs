//! Notifications: cancellations, changed lists and the server's log.

use std::time::Instant;

use serde_json::{Value, json};

use super::requests::target_kind;
use super::{Arrival, Outcome, Purpose, Session, Side};
use crate::guard::Record;
use crate::jsonrpc::{Id, Message};
use crate::pins::Kind;

impl Session {
    pub(super) fn notice(
        &mut self,
        from: Side,
        method: &str,
        message: &Message,
        arrival: &Arrival,
    ) -> Outcome {
        match (from, method) {
            (_, "notifications/cancelled") => {
                let id = message.body.get("requestId").and_then(Id::of);
                id.map_or(Outcome::Pass, |id| self.cancel(from, &id))
            }
            // Some servers would carry it out.
            (Side::Client, _) if target_kind(method).is_some() && self.enforces() => {
                self.guard.reporter.note(&format!("stopped a {method} that has no id"));
                Outcome::Stop
            }
            (Side::Client, _) => Outcome::Pass,
            (Side::Server, "notifications/message") => {
                let Some(masked) = self.mask(message.json) else { return Outcome::Pass };
                let log = arrival.part(message.content.unwrap_or(message.json));
                self.guard.reporter.record(Record::Log(log));
                Outcome::Rewrite(masked)
            }
            (Side::Server, _) => {
                let list = method.strip_prefix("notifications/");
                let list = list.and_then(|rest| rest.strip_suffix("/list_changed"));
                for kind in
                    Kind::ALL.into_iter().filter(|kind| list.is_some() && kind.capability() == list)
                {
                    self.guard.catalog().outdate(kind);
                }
                Outcome::Pass
            }
        }
    }

    /// Tells the client to list again once a person has approved something.
    pub(super) fn announce_approvals(&mut self, now: Instant) {
        let approvals = self.guard.catalog().refresh(now);
        if std::mem::replace(&mut self.approvals, approvals) == approvals {
            return;
        }
        let mut due: Vec<_> = self.followed.iter().map(|&kind| (kind, None)).collect();
        for (id, open) in &self.open[Side::Server as usize] {
            if let Purpose::Subscription(kinds) = &open.purpose {
                due.extend(kinds.iter().map(|&kind| (kind, Some(id.clone()))));
            }
        }
        for (kind, subscription) in due {
            let method =
                format!("notifications/{}/list_changed", kind.capability().unwrap_or_default());
            let id = subscription.as_ref().and_then(|id| id.to_string().parse::<Value>().ok());
            let meta = |id| json!({"_meta": {"io.modelcontextprotocol/subscriptionId": id}});
            self.notify(Side::Client, &method, &id.map_or(json!({}), meta), subscription.as_ref());
        }
    }

    fn cancel(&mut self, from: Side, id: &Id) -> Outcome {
        if from == Side::Client {
            let held = self.held.iter_mut().find_map(|held| held.id.take_if(|held| held == id));
            if held.is_some() || self.parked.iter_mut().any(|parked| parked.cancel(id)) {
                return Outcome::Stop;
            }
        }
        match self.open[from.other() as usize].get(id).map(|open| &open.purpose) {
            Some(Purpose::Walk(_) | Purpose::Question) => return Outcome::Stop,
            Some(_) => _ = self.close(from.other(), id),
            // A stateless server ends a subscription this way.
            None if from == Side::Server => {
                let open = self.open[Side::Server as usize].get_mut(id);
                if let Some(Purpose::Subscription(kinds)) = open.map(|open| &mut open.purpose) {
                    kinds.clear();
                }
            }
            None => {}
        }
        Outcome::Pass
    }
}
