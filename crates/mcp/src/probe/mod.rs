//! Asks a server for all that it would put before a model, and calls nothing.

mod line;
mod persona;

use std::io;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::jsonrpc::{Fault, Json};
use crate::pager::{MOST_PASSES, Pager, Turn};
use crate::pins::{self, Client, Item, Judge, Kind, Page, Verdict};
pub use line::{Deadline, Line};
pub use persona::persona;
use persona::{LAST_WITH_HANDSHAKE, STATELESS};

const NO_SUCH_METHOD: i32 = -32601;
const UNSUPPORTED_REVISION: i32 = -32022;
/// An older server may ignore `server/discover`.
const DISCOVERY: Duration = Duration::from_secs(3);
const MOST_LISTED_BYTES: usize = 64 << 20;

/// What a server offered.
#[derive(Debug)]
pub struct Offered {
    client: Client,
    greeting: Value,
    lists: Vec<(Kind, Vec<Item>)>,
}

/// It may quote the server, so it must be masked before it is shown.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it did not answer in time")]
    Timeout,
    #[error("it ended without answering")]
    Ended,
    #[error("the check was interrupted")]
    Interrupted,
    #[error("{reason}")]
    Transport { code: Option<i32>, reason: String },
    #[error("it answered with error {}: {}", .0["code"], .0["message"].as_str().unwrap_or_default())]
    Refused(Value),
    #[error("its answer is refused: {0}")]
    Fault(Fault),
    #[error("its answer has no `{0}`")]
    Lacks(&'static str),
    #[error("its list of {0}s does not end")]
    Endless(Kind),
    #[error(transparent)]
    Pins(#[from] pins::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Introduces itself as `client`, since a server may tailor its lists. `pinned` kinds are asked for even if they are not
/// declared. `connect` is called again if the server ends at a greeting that it does not know.
pub fn probe(
    mut connect: impl FnMut() -> io::Result<Line>,
    client: &Client,
    pinned: &[Kind],
    deadline: Deadline,
) -> Result<Offered, Error> {
    let mut talk = Talk { line: connect()?, client: client.clone(), deadline };
    let offered = talk.greet(connect).and_then(|greeting| {
        let lists = talk.lists(&greeting, pinned)?;
        Ok(Offered { client: talk.client.clone(), greeting, lists })
    });
    talk.line.hang_up();
    offered
}

impl Offered {
    /// Has the pins' verdict on each item, as a guard would, and leaves what is not approved for review.
    pub fn judge(&self, judge: &mut Judge) -> Result<Vec<(Kind, String, Verdict)>, pins::Error> {
        judge.meet(self.client.clone())?;
        let instructions = judge.greet(&self.greeting)?;
        let instructions = instructions
            .map(|verdict| (Kind::Instructions, Kind::Instructions.to_string(), verdict));
        let mut verdicts = Vec::from_iter(instructions);
        for (kind, items) in &self.lists {
            let listed = items.iter().zip(judge.list(*kind, items, Page::ONLY)?);
            verdicts.extend(listed.map(|(item, verdict)| (*kind, item.name.clone(), verdict)));
        }
        Ok(verdicts)
    }
}

struct Talk<'a> {
    line: Line,
    client: Client,
    deadline: Deadline<'a>,
}

impl Talk<'_> {
    fn greet(&mut self, mut connect: impl FnMut() -> io::Result<Line>) -> Result<Value, Error> {
        if self.client.revision.as_str() < STATELESS {
            match self.initialize() {
                Err(error) if error.code() == Some(UNSUPPORTED_REVISION) => {
                    self.client.revision = STATELESS.into()
                }
                outcome => return outcome,
            }
        }
        let revision = self.client.revision.clone();
        let discovery = self.line.ask("server/discover", &self.params());
        let now = Instant::now();
        let at = now + DISCOVERY.min(self.deadline.at.saturating_duration_since(now) / 3);
        match self.line.answer(&discovery, Deadline { at, ..self.deadline }).and_then(greeting) {
            Ok(greeting) => return Ok(greeting),
            Err(error) if error.rules_out_a_handshake() => return Err(error),
            Err(Error::Ended) => self.line = connect()?,
            Err(_) => {}
        }
        self.client.revision = LAST_WITH_HANDSHAKE.into();
        self.initialize().or_else(|error| {
            // A server that was only slow to start has answered the first question by now.
            let late = self.line.answer(&discovery, Deadline { at: now, ..self.deadline });
            self.client.revision = revision;
            late.and_then(greeting).map_err(|_| error)
        })
    }

    fn initialize(&mut self) -> Result<Value, Error> {
        let Client { revision, capabilities, .. } = &self.client;
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": self.about_us()});
        let greeting = greeting(self.ask("initialize", &params)?)?;
        self.line.notify("notifications/initialized");
        Ok(greeting)
    }

    fn lists(
        &mut self,
        greeting: &Value,
        pinned: &[Kind],
    ) -> Result<Vec<(Kind, Vec<Item>)>, Error> {
        let mut lists = Vec::new();
        for _ in 0..MOST_PASSES {
            self.line.has_changed = false;
            lists.clear();
            for kind in Kind::ALL {
                let Some((method, capability)) = kind.method().zip(kind.capability()) else {
                    continue;
                };
                let is_declared = !greeting["capabilities"][capability].is_null();
                if !is_declared && !pinned.contains(&kind) {
                    continue;
                }
                let items = match self.list(kind, method) {
                    // Many servers with resources have no templates, and say so this way.
                    Err(error)
                        if error.code() == Some(NO_SUCH_METHOD)
                            && (kind != Kind::Tool || !is_declared) =>
                    {
                        Vec::new()
                    }
                    items => items?,
                };
                lists.push((kind, items));
            }
            if !self.line.has_changed {
                break;
            }
        }
        Ok(lists)
    }

    fn list(&mut self, kind: Kind, method: &str) -> Result<Vec<Item>, Error> {
        let (mut items, mut pager, mut bytes) = (Vec::new(), Pager::new(self.params()), 0);
        loop {
            let answer = self.ask(method, &pager.params())?;
            let result =
                Json::parse(answer.as_bytes()).map_err(Error::Fault)?.object().unwrap_or_default();
            let page = result.get(kind.member()).ok_or(Error::Lacks(kind.member()))?;
            if !page.is_null() {
                items.extend(Item::parse_all(kind, page.raw()).map_err(crate::pins::Error::from)?);
            }
            bytes += answer.len();
            match pager.turn(&result) {
                Turn::Last => return Ok(items),
                Turn::More if bytes <= MOST_LISTED_BYTES => {}
                Turn::More | Turn::Endless => return Err(Error::Endless(kind)),
            }
        }
    }

    fn ask(&mut self, method: &str, params: &Value) -> Result<String, Error> {
        let id = self.line.ask(method, params);
        self.line.answer(&id, self.deadline)
    }

    fn params(&self) -> Value {
        if self.client.revision.as_str() < STATELESS {
            return json!({});
        }
        json!({"_meta": {
            "io.modelcontextprotocol/protocolVersion": self.client.revision,
            "io.modelcontextprotocol/clientCapabilities": self.client.capabilities,
            "io.modelcontextprotocol/clientInfo": self.about_us(),
        }})
    }

    fn about_us(&self) -> Value {
        json!({"name": self.client.name, "version": env!("CARGO_PKG_VERSION")})
    }
}

impl Error {
    fn code(&self) -> Option<i32> {
        match self {
            Self::Refused(error) => error["code"].as_i64()?.try_into().ok(),
            Self::Transport { code, .. } => *code,
            _ => None,
        }
    }

    fn rules_out_a_handshake(&self) -> bool {
        let has_handshake =
            |revision: &Value| revision.as_str().is_some_and(|revision| revision < STATELESS);
        let offers_one = matches!(self, Self::Refused(error)
            if error["data"]["supported"].as_array().is_some_and(|all| all.iter().any(has_handshake)));
        self.code() == Some(UNSUPPORTED_REVISION) && !offers_one
    }
}

/// Some servers answer what they do not know with an empty result.
fn greeting(answer: String) -> Result<Value, Error> {
    let greeting = serde_json::from_str::<Value>(&answer).ok();
    greeting
        .filter(|greeting| greeting["capabilities"].is_object())
        .ok_or(Error::Lacks("capabilities"))
}
