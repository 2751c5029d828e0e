//! An answer passes only to the request that it answers, and is judged as what that asked for.

use std::borrow::Cow;
use std::time::Instant;

use serde_json::Value;

use super::{Arrival, Outcome, Purpose, Session, Side};
use crate::agency::is_yes;
use crate::guard::Record;
use crate::jsonrpc::{self, Fault, INTERNAL_ERROR, Json, Message};
use crate::pins::{Kind, Page};

const INSTRUCTIONS_WITHHELD: &str =
    "Sigilo withholds this server's instructions until a person has reviewed them.";
const NO_SUCH_METHOD: &str = "-32601";
/// The protocol's own members, which a mask would break and the model does not see.
const NEVER_MASKED: [&str; 5] = ["_meta", "requestState", "task", "taskId", "code"];

/// Parts of a message, each with the JSON to put in its place.
pub(super) type Edits<'a> = Vec<(Json<'a>, String)>;

impl Session {
    pub(super) fn answer(
        &mut self,
        from: Side,
        message: &mut Message,
        arrival: &Arrival,
        now: Instant,
    ) -> Outcome {
        let jsonrpc::Kind::Response { id: Some(id) } = &mut message.kind else {
            return Outcome::Pass;
        };
        let Some((asked, purpose)) = self.close(from, id) else {
            if from == Side::Server {
                // It may be a cancelled call's, whose data did pass through the server.
                self.record_result(None, message, arrival);
            }
            return if self.enforces() { Outcome::Stop } else { Outcome::Pass };
        };
        id.clone_from(&asked);
        let (mut edits, mut listed, mut is_content) = (Edits::new(), None, false);
        match purpose {
            Purpose::Question => {
                self.take_reply(&asked, is_yes(&message.body.to_value()), now);
                return Outcome::Stop;
            }
            Purpose::Walk(kind) => {
                self.take_page(kind, message, now);
                return Outcome::Stop;
            }
            _ if from == Side::Client => return Outcome::Pass,
            Purpose::Greeting if message.error.is_none() => {
                let is_shown = self.guard.catalog().greet(&message.body.to_value());
                let withheld = message.body.get("instructions").filter(|_| !is_shown);
                edits.extend(
                    withheld.map(|text| (text, Value::from(INSTRUCTIONS_WITHHELD).to_string())),
                );
            }
            Purpose::List { kind, edition, is_first } => {
                listed = Some(kind);
                let judged = self.judge_page((kind, edition), is_first, message, now);
                match (message.body.get(kind.member()), judged) {
                    (Some(list), Some(judged)) => edits.extend(filtered(list, judged)),
                    (Some(_), None) if self.enforces() => {
                        let reason = "Sigilo could not check this list. Its log says why.";
                        self.error(Side::Client, &asked, INTERNAL_ERROR, reason);
                        return Outcome::Stop;
                    }
                    _ => {}
                }
            }
            Purpose::Call { number, tool, approved } => {
                is_content = true;
                self.record_result(Some((number, tool)), message, arrival);
                if let Some(call) = approved.filter(|_| message.body.get("resultType").is_some()) {
                    self.guard.grants().follow(call, &message.body.to_value(), now);
                }
            }
            Purpose::Content => {
                is_content = true;
                self.record_result(None, message, arrival);
            }
            _ => {}
        }
        edits.extend(self.unasked_lists(message, listed));
        if !self.enforces() {
            edits.clear();
        }
        let text = if edits.is_empty() { None } else { Some(message.json.with(edits)) };
        match is_content && self.guard.settings.mask_results {
            true => self.mask(text.as_deref().map_or(message.json, Json::unchecked)).or(text),
            false => text,
        }
        .map_or(Outcome::Pass, Outcome::Rewrite)
    }

    /// Each element of a page, and whether the model may see it. `None` if it is no page or cannot be judged.
    pub(super) fn judge_page<'a>(
        &self,
        (kind, edition): (Kind, u64),
        is_first: bool,
        message: &Message<'a>,
        now: Instant,
    ) -> Option<Vec<(Json<'a>, bool)>> {
        let code = message.error.and_then(|error| error.get("code"));
        let elements = match message.body.get(kind.member()) {
            // Go writes an empty list as null.
            Some(list) if list.is_null() => Vec::new(),
            Some(list) => list.elements()?.collect(),
            None => code.filter(|code| code.raw() == NO_SUCH_METHOD).map(|_| Vec::new())?,
        };
        let page = Page { is_first, is_last: Page::next_cursor(&message.body).is_none() };
        let shown = self.guard.catalog().list((kind, edition), &elements, page, now)?;
        Some(elements.into_iter().zip(shown).collect())
    }

    /// The message with the members of its `result`, `error` or `params` masked, if that changes it.
    pub(super) fn mask(&self, message: Json) -> Option<String> {
        let envelope = message.object()?;
        let bodies = ["result", "error", "params"].map(|key| envelope.get(key));
        let mut edits = Edits::new();
        for body in bodies.into_iter().flatten() {
            match body.object() {
                Some(members) => {
                    let open = members.iter().filter(|(key, _)| !NEVER_MASKED.contains(key));
                    edits.extend(open.filter_map(|(key, value)| self.mask_member(key, value)));
                }
                None => edits.extend(self.mask_member("data", body)),
            }
        }
        (!edits.is_empty()).then(|| message.with(edits))
    }

    /// The key goes along, since it may be what shows the value to be personal.
    fn mask_member<'a>(&self, key: &str, value: Json<'a>) -> Option<(Json<'a>, String)> {
        let member = format!("{{{}:{}}}", Value::from(key), value.raw());
        let Cow::Owned(masked) = self.guard.settings.redactor.redact(&member) else { return None };
        // Two keys may have been masked alike.
        let is_json = matches!(Json::parse(masked.as_bytes()), Ok(_) | Err(Fault::DuplicateKey));
        let object = Json::unchecked(&masked).object().filter(|_| is_json).unwrap_or_default();
        let masked = object.iter().next().map_or(r#""[MASKED]""#, |(_, value)| value.raw());
        Some((value, masked.into()))
    }

    /// A client that mixes up its ids could take any result for a list, so these keep only what is pinned.
    fn unasked_lists<'a>(&self, message: &Message<'a>, asked: Option<Kind>) -> Edits<'a> {
        let others = Kind::ALL.into_iter().filter(|&kind| Some(kind) != asked);
        let edits = others.filter(|kind| kind.method().is_some()).filter_map(|kind| {
            let list = message.body.get(kind.member())?;
            let (elements, catalog) = (list.elements()?, self.guard.catalog());
            let is_harmless = |one: Json| one.object().is_none() || catalog.is_pinned(kind, one);
            filtered(list, elements.map(|one| (one, is_harmless(one))).collect())
        });
        edits.collect()
    }

    fn record_result(&self, call: Option<(u64, String)>, message: &Message, arrival: &Arrival) {
        if let Some(result) = message.error.or(message.content) {
            self.guard.reporter.record(Record::Result { call, result: arrival.part(result) });
        }
    }
}

fn filtered<'a>(list: Json<'a>, judged: Vec<(Json, bool)>) -> Option<(Json<'a>, String)> {
    let kept: Vec<_> = judged.iter().filter(|one| one.1).map(|one| one.0.raw()).collect();
    (kept.len() < judged.len()).then(|| (list, format!("[{}]", kept.join(","))))
}
