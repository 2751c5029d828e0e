//! Takes an arrival apart into messages, and puts what passes together again.

use std::borrow::Cow;
use std::time::Instant;

use bytes::Bytes;

use super::listing::Parked;
use super::{Arrival, Outcome, Packet, Purpose, Session, Side};
use crate::jsonrpc::{self, Fault, INVALID_REQUEST, Json, Kind, Message, PARSE_ERROR};

impl Session {
    pub(super) fn take(&mut self, from: Side, parked: Parked, now: Instant) {
        let arrival = parked.arrival.clone();
        if arrival.bytes.trim_ascii().is_empty() {
            return;
        }
        let parsed = Json::parse(&arrival.bytes).and_then(|json| Ok((json, messages(json)?)));
        let (json, mut messages) = match parsed {
            Ok(parsed) => parsed,
            Err(fault) => return self.reject(from, &arrival, fault, now),
        };
        let count = messages.len();
        messages.retain(|message| !parked.is_cancelled(&message.kind));
        let parked = match from {
            Side::Client => self.park(parked, &messages, now),
            Side::Server => Some(parked),
        };
        let Some(parked) = parked else { return };

        let first_own = self.out.len();
        let (mut texts, mut kinds) = (Vec::new(), Vec::new());
        for mut message in messages {
            let outcome = match (message.kind.clone(), from) {
                (Kind::Request { id, method }, _) => {
                    self.request(from, (&id, &method), &message, &parked, now)
                }
                (Kind::Notification { method }, _) => {
                    self.notice(from, &method, &message, &arrival)
                }
                (Kind::Response { .. }, _) => self.answer(from, &mut message, &arrival, now),
            };
            texts.push(match outcome {
                Outcome::Pass => Cow::Borrowed(message.json.raw()),
                Outcome::Rewrite(text) => Cow::Owned(text),
                Outcome::Stop => continue,
            });
            kinds.push(message.kind);
        }
        let is_whole =
            texts.len() == count && texts.iter().all(|text| matches!(text, Cow::Borrowed(_)));
        let is_batch = json.elements().is_some();
        let bytes = match is_batch {
            _ if is_whole => arrival.bytes.clone(),
            true => format!("[{}]", texts.join(",")).into(),
            false => texts.concat().into(),
        };
        let packet =
            Packet { to: from.other(), bytes, kinds, tag: arrival.tag.clone(), about: None };
        match is_batch {
            true => self.send_batch(packet, first_own),
            false => self.out.extend(Some(packet).filter(|packet| !packet.kinds.is_empty())),
        }
    }

    /// A batch is answered by one array, so the guard's own answers to it, from `first_own` on, join the server's.
    fn send_batch(&mut self, packet: Packet, first_own: usize) {
        let is_answer = |own: &mut Packet| own.to == Side::Client && own.answers().next().is_some();
        let mut answers: Vec<_> = self.out.extract_if(first_own.., is_answer).collect();
        let open = &mut self.open[Side::Server as usize];
        match packet.to {
            _ if packet.kinds.is_empty() => {}
            Side::Client if !answers.is_empty() => answers.insert(0, packet),
            to => {
                let first = packet.asks().next().filter(|_| to == Side::Server);
                if let Some(request) = first.and_then(|id| open.get_mut(id)) {
                    request.companions.extend(joined(std::mem::take(&mut answers)));
                }
                self.out.push(packet);
            }
        }
        self.out.extend(joined(answers));
    }

    /// Nothing of it passes, and whoever waits for it is told so.
    fn reject(&mut self, from: Side, arrival: &Arrival, fault: Fault, now: Instant) {
        let bytes = &arrival.bytes;
        let kinds = jsonrpc::salvage(bytes);
        let holds = |word: &[u8]| memchr::memmem::find(bytes, word).is_some();
        let is_object = bytes.trim_ascii_start().starts_with(b"{");
        let is_message =
            !kinds.is_empty() || (is_object && (fault == Fault::TooLarge || holds(b"\"jsonrpc\"")));
        if from == Side::Server && !is_message {
            return self.guard.reporter.stray(bytes);
        }
        let passes = !self.enforces() && fault != Fault::TooLarge && !kinds.is_empty();
        let sender = if from == Side::Client { "client" } else { "server" };
        let action = if passes { "would stop" } else { "stopped" };
        self.guard.reporter.note(&format!("{action} a message from the {sender}: {fault}"));
        if passes {
            return self.pass_unread(from, arrival, kinds);
        }
        let reason = format!("Sigilo stopped a message from the {sender}: {fault}.");
        let code = match fault {
            Fault::Syntax | Fault::Encoding => PARSE_ERROR,
            _ => INVALID_REQUEST,
        };
        let first_own = self.out.len();
        for kind in &kinds {
            match kind {
                Kind::Request { id, .. } => self.error(from, id, code, &reason),
                Kind::Response { id: Some(id) } => self.abandon(from, id, &reason, now),
                _ => {}
            }
        }
        match from {
            Side::Client if kinds.is_empty() => {
                self.send(
                    from,
                    jsonrpc::error(None, code, &reason),
                    Kind::Response { id: None },
                    None,
                );
            }
            Side::Client if bytes.trim_ascii_start().starts_with(b"[") => {
                let answers = self.out.extract_if(first_own.., |own| own.to == from).collect();
                self.out.extend(joined(answers));
            }
            // It may have been the answer to any of them.
            Side::Server if kinds.is_empty() && holds(b"\"result\"") => {
                self.abandon_all(from, &reason, now, Purpose::has_end);
            }
            _ => {}
        }
    }

    fn pass_unread(&mut self, from: Side, arrival: &Arrival, kinds: Vec<Kind>) {
        let Arrival { bytes, tag } = arrival.clone();
        for kind in &kinds {
            match kind {
                Kind::Request { id, .. } => self.expect(from.other(), id, Purpose::Other),
                // The guard's own request runs out of time instead.
                Kind::Response { id: Some(id) } => {
                    if let Some((_, Purpose::Walk(_))) = self.close(from, id) {
                        return;
                    }
                }
                _ => {}
            }
        }
        self.out.push(Packet { to: from.other(), bytes, kinds, tag, about: None });
    }
}

fn messages(json: Json<'_>) -> Result<Vec<Message<'_>>, Fault> {
    let messages: Vec<_> = match json.elements() {
        Some(elements) => elements.map(Message::of).collect::<Result<_, _>>()?,
        None => vec![Message::of(json)?],
    };
    if messages.iter().any(has_lookalike) {
        return Err(Fault::LookalikeKey);
    }
    Some(messages).filter(|messages| !messages.is_empty()).ok_or(Fault::Shape)
}

/// Whether a key that the guard reads could be another one to the receiver.
fn has_lookalike(message: &Message) -> bool {
    message.body.has_lookalike(match &message.kind {
        Kind::Request { method, .. } if super::requests::target_kind(method).is_some() => {
            &["name", "arguments", "uri", "_meta", "requestState", "inputResponses"]
        }
        Kind::Response { .. } => {
            &["instructions", "tools", "prompts", "resourceTemplates", "nextCursor"]
        }
        _ => &[],
    })
}

/// Messages and batches as one batch.
fn joined(packets: Vec<Packet>) -> Option<Packet> {
    let (to, tag) = packets.first().map(|first| (first.to, first.tag.clone()))?;
    let insides = packets.iter().map(|packet| match packet.bytes.trim_ascii() {
        [b'[', inside @ .., b']'] => inside,
        message => message,
    });
    let bytes = Bytes::from([&b"["[..], &insides.collect::<Vec<_>>().join(&b','), b"]"].concat());
    let kinds = packets.into_iter().flat_map(|packet| packet.kinds).collect();
    Some(Packet { to, bytes, kinds, tag, about: None })
}
