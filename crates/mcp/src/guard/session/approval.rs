//! Holds a high-impact call for a person while the rest of the traffic goes on.

use std::time::Instant;
use std::{io, mem};

use serde_json::json;
use sigilo_core::event::Answerer;

use super::calls::Attempt;
use super::listing::Parked;
use super::requests::{CAPABILITIES, stateless_params};
use super::{Arrival, Outcome, Purpose, Session, Side};
use crate::agency::{Answer, CallId, Question, Refusal, Resumed, can_elicit};
use crate::guard::{PollAnswer, approve_command};
use crate::jsonrpc::{Id, Message};

/// Each may take a file descriptor, and no person answers more.
const MOST_HELD: usize = 64;

pub(super) struct Held {
    /// Gone once the client has given up. A yes is then kept for its retry.
    pub id: Option<Id>,
    pub arrival: Arrival,
    attempt: Attempt,
    call: CallId,
    way: Way,
    deadline: Instant,
}

enum Way {
    Elicitation(Id),
    Command(PollAnswer),
}

pub(super) enum Asked {
    /// Nobody is asked again when an approved call goes on with more input.
    Yes(Outcome, Option<Answerer>),
    No(Refusal, Option<Answerer>),
    Waiting,
}

impl Session {
    pub(super) fn seek_approval(
        &mut self,
        id: &Id,
        question: &Question,
        message: &Message,
        (attempt, arrival): (&Attempt, Arrival),
        now: Instant,
    ) -> Asked {
        let call = question.call();
        if let Some(by) = self.guard.grants().take(call, now) {
            return Asked::Yes(Outcome::Pass, Some(by));
        }
        let stateless = stateless_params(message).zip(message.json.get("params"));
        if let Some((client, params)) = &stateless {
            let resumed = self.guard.grants().resume(call, params.raw(), now);
            match resumed {
                Resumed::Approved(same) if same == params.raw() => {
                    return Asked::Yes(Outcome::Pass, None);
                }
                Resumed::Approved(own) => {
                    let call = Outcome::Rewrite(message.json.with([(*params, own)]));
                    return Asked::Yes(call, Some(Answerer::in_client()));
                }
                Resumed::Declined => {
                    return Asked::No(Refusal::Declined, Some(Answerer::in_client()));
                }
                Resumed::NotAsked if can_elicit(&client["_meta"][CAPABILITIES]) => {
                    let result = self.guard.grants().input_required(question, params.raw(), now);
                    let replied = result.map(|result| self.reply(id, &result));
                    return self.asked(replied);
                }
                Resumed::NotAsked => {}
            }
        }
        let deadline = now + self.guard.settings.wait;
        if let Some(held) = self.held.iter_mut().find(|held| held.id.is_none() && held.call == call)
        {
            (held.id, held.arrival, held.deadline) = (Some(id.clone()), arrival, deadline);
            return Asked::Waiting;
        }
        let way = self.put(id, question, self.can_elicit && stateless.is_none());
        let (id, attempt) = (Some(id.clone()), attempt.clone());
        let held =
            way.map(|way| self.held.push(Held { id, arrival, attempt, call, way, deadline }));
        self.asked(held)
    }

    /// The client's answer to the elicitation `asked`.
    pub(super) fn take_reply(&mut self, asked: &Id, is_yes: bool, now: Instant) {
        let is_it = |held: &Held| matches!(&held.way, Way::Elicitation(id) if id == asked);
        if let Some(place) = self.held.iter().position(is_it) {
            let held = self.held.remove(place);
            self.conclude(held, Answer { is_yes, by: Answerer::in_client() }, now);
        }
    }

    pub(super) fn poll_held(&mut self, now: Instant) {
        for mut held in mem::take(&mut self.held) {
            let answer = match &mut held.way {
                Way::Command(poll) => poll(),
                Way::Elicitation(_) => None,
            };
            match answer {
                Some(answer) => self.conclude(held, answer, now),
                None if now >= held.deadline => self.give_up(held),
                None => self.held.push(held),
            }
        }
    }

    pub(super) fn end_held(&mut self) {
        mem::take(&mut self.held).into_iter().for_each(|held| self.give_up(held));
    }

    fn put(&mut self, id: &Id, question: &Question, elicits: bool) -> io::Result<Way> {
        if self.has_ended[Side::Client as usize] {
            return Err(io::Error::other("the client has gone"));
        }
        if self.held.len() >= MOST_HELD || !self.has_room_to_wait() {
            return Err(io::Error::other("too many calls are waiting already"));
        }
        let request = ("elicitation/create", &question.elicitation());
        if elicits && let Some(id) = self.ask(Side::Client, request, Purpose::Question, id) {
            return Ok(Way::Elicitation(id));
        }
        let poll = self.guard.settings.approver.ask(question)?;
        self.guard.reporter.note(&format!(
            "holding a call to {}, which {}; to answer: {}",
            question.tool,
            question.impact.consequence(),
            approve_command(&question.server)
        ));
        Ok(Way::Command(poll))
    }

    fn asked(&self, outcome: io::Result<()>) -> Asked {
        let Err(error) = outcome else { return Asked::Waiting };
        self.guard.reporter.note(&format!("cannot ask a person about a call: {error}"));
        Asked::No(Refusal::Unanswered, None)
    }

    /// An approved call is judged again, since its tool may have changed while it waited.
    fn conclude(&mut self, held: Held, Answer { is_yes, by }: Answer, now: Instant) {
        if !is_yes {
            let attempt = Attempt { answered: Some(by), ..held.attempt };
            self.refuse(held.id.as_ref(), attempt, Refusal::Declined.into());
            return;
        }
        self.guard.grants().keep(held.call, by, now);
        if held.id.is_some() {
            self.take(Side::Client, Parked::new(held.arrival), now);
        }
    }

    fn give_up(&mut self, held: Held) {
        if let Way::Elicitation(asked) = &held.way {
            self.close(Side::Client, asked);
            let (Id::Text(text) | Id::Number(text)) = asked;
            let params = json!({"requestId": text});
            self.notify(Side::Client, "notifications/cancelled", &params, held.id.as_ref());
        }
        self.refuse(held.id.as_ref(), held.attempt, Refusal::Unanswered.into());
    }
}
