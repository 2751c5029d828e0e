//! Asks a server one thing at a time, and never waits past a deadline.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::{Value, json};

use super::Error;
use crate::http::{Order, Remote, Report};
use crate::jsonrpc::{self, Id, Json, Kind, Message};
use crate::stdio;

const MOST_WAITING: usize = 8;
const GLANCE: Duration = Duration::from_millis(50);
const FAREWELL: Duration = Duration::from_secs(1);

/// A connection to a server.
pub struct Line {
    send: Box<dyn FnMut(Bytes) -> bool>,
    heard: Receiver<Heard>,
    asked: u64,
    /// For each request, its answer once that has come.
    answers: HashMap<Id, Option<Result<String, Error>>>,
    pub(super) has_changed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Deadline<'a> {
    pub at: Instant,
    pub is_interrupted: &'a AtomicBool,
}

enum Heard {
    Message(Bytes),
    Failed(Vec<Id>, Option<i32>, String),
}

impl Line {
    pub fn over_pipes(
        mut input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
    ) -> io::Result<Self> {
        let (to_server, unwritten) = mpsc::sync_channel::<Bytes>(MOST_WAITING * 8);
        let (hear, heard) = mpsc::sync_channel(MOST_WAITING);
        thread::Builder::new().spawn(move || {
            unwritten.iter().try_for_each(|bytes| stdio::write_line(&mut input, &bytes))
        })?;
        thread::Builder::new().spawn(move || {
            let mut output = BufReader::new(output);
            let mut lines = std::iter::from_fn(|| stdio::read_line(&mut output).ok()?);
            lines.try_for_each(|line| hear.send(Heard::Message(line.into())).ok())
        })?;
        Ok(Self::new(move |bytes| to_server.try_send(bytes).is_ok(), heard))
    }

    pub fn to(remote: &Remote) -> io::Result<Self> {
        let (orders, mut reports) = remote.session();
        let (hear, heard) = mpsc::sync_channel(MOST_WAITING);
        thread::Builder::new().spawn(move || {
            std::iter::from_fn(|| reports.blocking_recv()).try_for_each(|report| match report {
                Report::Message { data, .. } => hear.send(Heard::Message(data)).ok(),
                Report::Failed { ids, code, reason, .. } => {
                    hear.send(Heard::Failed(ids, code, reason)).ok()
                }
                Report::Gone => None,
                Report::Head { .. } | Report::End { .. } | Report::Abandoned(_) => Some(()),
            })
        })?;
        let order = |body| Order::Send { body, headers: Default::default(), ticket: None };
        Ok(Self::new(move |body| orders.try_send(order(body)).is_ok(), heard))
    }

    fn new(send: impl FnMut(Bytes) -> bool + 'static, heard: Receiver<Heard>) -> Self {
        Self { send: Box::new(send), heard, asked: 0, answers: HashMap::new(), has_changed: false }
    }

    pub(super) fn notify(&mut self, method: &str) {
        (self.send)(jsonrpc::notification(method, &json!({})));
    }

    /// If it cannot be sent, the wait for its answer tells why.
    pub(super) fn ask(&mut self, method: &str, params: &Value) -> Id {
        self.asked += 1;
        let id = Id::Number(self.asked.to_string().into());
        (self.send)(jsonrpc::request(&id, method, params));
        self.answers.insert(id.clone(), None);
        id
    }

    /// The `result`, as the server wrote it.
    pub(super) fn answer(&mut self, id: &Id, deadline: Deadline) -> Result<String, Error> {
        loop {
            if let Some(answer) = self.answers.get_mut(id).and_then(Option::take) {
                self.answers.remove(id);
                return answer;
            }
            if deadline.is_interrupted.load(Ordering::Relaxed) {
                return Err(Error::Interrupted);
            }
            let left = deadline.at.checked_duration_since(Instant::now()).ok_or(Error::Timeout)?;
            match self.heard.recv_timeout(left.min(GLANCE)) {
                Ok(Heard::Message(bytes)) => self.hear(&bytes),
                Ok(Heard::Failed(ids, code, reason)) => {
                    for id in &ids {
                        self.settle(id, Err(Error::Transport { code, reason: reason.clone() }));
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Ended),
            }
        }
    }

    /// Gives the server a moment to end the session in its own way.
    pub(super) fn hang_up(self) {
        drop(self.send);
        let at = Instant::now() + FAREWELL;
        while at
            .checked_duration_since(Instant::now())
            .is_some_and(|left| self.heard.recv_timeout(left).is_ok())
        {}
    }

    fn hear(&mut self, bytes: &[u8]) {
        let messages = Json::parse(bytes).and_then(|json| {
            let parts = json.elements().map_or_else(|| vec![json], Iterator::collect);
            parts.into_iter().map(Message::of).collect::<Result<Vec<_>, _>>()
        });
        match messages {
            Ok(messages) => messages.into_iter().for_each(|message| self.take(message)),
            Err(fault) => {
                for kind in jsonrpc::salvage(bytes) {
                    if let Kind::Response { id: Some(id) } = kind {
                        self.settle(&id, Err(Error::Fault(fault)));
                    }
                }
            }
        }
    }

    fn take(&mut self, message: Message) {
        match (message.kind, message.error) {
            (Kind::Response { id: Some(id) }, Some(error)) => {
                self.settle(&id, Err(Error::Refused(error.to_value())))
            }
            (Kind::Response { id: Some(id) }, None) => {
                self.settle(&id, Ok(message.json.get("result").map_or("null", Json::raw).into()));
            }
            (Kind::Response { id: None }, _) => {}
            (Kind::Notification { method }, _) => {
                self.has_changed |= method.ends_with("/list_changed")
            }
            (Kind::Request { id, method }, _) => {
                (self.send)(match &*method {
                    "ping" => jsonrpc::result(&id, &json!({})),
                    "roots/list" => jsonrpc::result(&id, &json!({"roots": []})),
                    _ => jsonrpc::error(Some(&id), super::NO_SUCH_METHOD, "this client only lists"),
                });
            }
        }
    }

    fn settle(&mut self, id: &Id, answer: Result<String, Error>) {
        let id = Some(id.clone()).filter(|id| self.answers.contains_key(id)).or_else(|| id.twin());
        if let Some(place) = id.and_then(|id| self.answers.get_mut(&id)) {
            place.get_or_insert(answer);
        }
    }
}

impl std::fmt::Debug for Line {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Line").field("asked", &self.asked).finish_non_exhaustive()
    }
}
