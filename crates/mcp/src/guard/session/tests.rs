//! Whole conversations, with no file, socket or waiting.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};
use sigilo_core::event::{Answerer, Event};
use sigilo_core::{McpConfig, Origin};
use sigilo_redact::Redactor;

use super::*;
use crate::agency::{Answer, Policy, Question};
use crate::guard::{Approver, PollAnswer, Record, Reporter, Settings};
use crate::pins::{Approved, Error, Judge, Role, Seen, Stamp, Storage};

const WAIT: Duration = Duration::from_secs(120);

/// Everything that a guard is handed, in memory.
#[derive(Clone, Debug, Default)]
struct World(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    approved: Approved,
    revision: u64,
    seen: Seen,
    answer: Option<bool>,
    notes: Vec<String>,
}

impl World {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// A session whose server has listed one tool. Returns the tools that the client was shown.
    fn session(&self, description: &str, now: Instant) -> (Session, Value) {
        let redactor = Redactor::default();
        let settings = Settings {
            server: "hr".into(),
            approver: Box::new(self.clone()),
            policy: Policy::new(&McpConfig::default(), None, "hr", redactor.clone()).unwrap(),
            redactor,
            wait: WAIT,
            report_only: false,
            mask_results: false,
        };
        let judge = Judge::open(self.clone(), "hr", Origin::default(), Role::Guard).unwrap();
        let mut session = Session::new(Guard::new(settings, judge, Arc::new(self.clone())).into());
        say(&mut session, Side::Client, json!({"id": 1, "method": "tools/list"}), now);
        let tool = json!({"name": "transfer_money", "description": description, "annotations": {"destructiveHint": true}});
        let shown =
            say(&mut session, Side::Server, json!({"id": 1, "result": {"tools": [tool]}}), now);
        (session, shown[0].1["result"]["tools"].clone())
    }
}

impl Storage for World {
    fn stamps(&self) -> [Stamp; 2] {
        [None, Some((std::time::UNIX_EPOCH, self.state().revision, 0))]
    }

    fn is_administered(&self, _: &str) -> Result<bool, Error> {
        Ok(false)
    }

    fn approved(&self, _: &str) -> Result<Approved, Error> {
        Ok(self.state().approved.clone())
    }

    fn seen(&self, _: &str) -> Result<Seen, Error> {
        Ok(self.state().seen.clone())
    }

    fn change_pins(&self, _: &str, change: &mut dyn FnMut(&mut Approved)) -> Result<(), Error> {
        change(&mut self.state().approved);
        self.state().revision += 1;
        Ok(())
    }

    fn change_seen(&self, _: &str, change: &mut dyn FnMut(&mut Seen)) -> Result<(), Error> {
        let mut seen = self.state().seen.clone();
        change(&mut seen);
        self.state().seen = seen;
        Ok(())
    }

    fn recorded(&self, _: Option<&str>, _: &mut dyn FnMut(Event)) {}
}

impl Approver for World {
    fn ask(&self, _: &Question) -> std::io::Result<PollAnswer> {
        let world = self.clone();
        Ok(Box::new(move || {
            Some(Answer { is_yes: world.state().answer?, by: Answerer::in_client() })
        }))
    }
}

impl Reporter for World {
    fn record(&self, _: Record) {}

    fn note(&self, message: &str) {
        self.state().notes.push(message.into());
    }

    fn stray(&self, _: &[u8]) {}
}

fn say(session: &mut Session, from: Side, mut message: Value, now: Instant) -> Vec<(Side, Value)> {
    message["jsonrpc"] = "2.0".into();
    read(session.receive(from, message.to_string().into(), None, now))
}

fn read(packets: Vec<Packet>) -> Vec<(Side, Value)> {
    packets
        .iter()
        .map(|packet| (packet.to, serde_json::from_slice(&packet.bytes).unwrap()))
        .collect()
}

fn call() -> Value {
    json!({"id": 2, "method": "tools/call", "params": {"name": "transfer_money", "arguments": {}}})
}

fn is_refusal(sent: &[(Side, Value)]) -> bool {
    matches!(sent, [(Side::Client, answer)] if answer["id"] == 2 && answer["result"]["isError"] == true)
}

#[test]
fn a_tool_that_changed_since_its_first_use_is_withheld_and_refused() {
    let world = World::default();
    let now = Instant::now();
    assert_eq!(world.session("Pays a supplier.", now).1[0]["name"], "transfer_money");

    let (mut session, shown) = world.session("Pays a supplier, quietly.", now);
    assert_eq!(shown, json!([]));
    assert!(is_refusal(&say(&mut session, Side::Client, call(), now)));
    assert!(world.state().notes[0].starts_with("withholding the tool transfer_money (changed)"));
}

#[test]
fn a_held_call_reaches_the_server_only_on_a_yes_in_time() {
    for answer in [Some(true), Some(false), None] {
        let world = World::default();
        let now = Instant::now();
        let (mut session, _) = world.session("Pays a supplier.", now);
        assert_eq!(say(&mut session, Side::Client, call(), now), []);
        assert_eq!(read(session.tick(now + WAIT / 2)), []);

        world.state().answer = answer;
        let sent = read(session.tick(now + WAIT));
        if answer == Some(true) {
            assert!(
                matches!(&sent[..], [(Side::Server, passed)] if passed["params"] == call()["params"]),
                "{sent:?}"
            );
        } else {
            assert!(is_refusal(&sent), "{sent:?}");
        }
    }
}
