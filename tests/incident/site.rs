//! Ledgers written here, as a guard and a monitor would write them.

use std::ops::Range;

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigilo_core::Home;
use sigilo_ledger::Ledger;

use crate::common::{SIGILO, Scratch};

pub const HOST: &str = "collect.example";
pub const BOTH: &str = "--from guard --from watch";

/// The guard and the monitor, each with a home of its own.
pub struct Site(pub Scratch);

impl Site {
    /// The run `r1` of `hr` lives for 50 seconds, watched throughout, and connects from second 20 to 30.
    pub fn new() -> Self {
        let site = Self(Scratch::new());
        site.life("hr", "r1");
        let monitor =
            json!({"run": "w", "server": null, "agent": null, "what": "watch", "release": "0"});
        site.add("watch", [(-1, "start", monitor.clone()), (60, "stop", monitor)]);
        site.connect(json!({}), HOST, 20..30);
        site
    }

    pub fn life(&self, server: &str, run: &str) {
        let guard = json!({"server": server, "run": run, "what": "guard", "release": "0"});
        self.add("guard", [(0, "start", guard.clone()), (50, "stop", guard)]);
    }

    pub fn connect(&self, owner: Value, host: &str, seconds: Range<i64>) {
        let packets = format!("packets to {host}");
        self.0.write(&format!("watch/evidence/{host}"), format!("..{packets}.."));
        let sha256: String =
            Sha256::digest(&packets).iter().map(|byte| format!("{byte:02x}")).collect();
        let fields = with(
            owner,
            json!({
                "endpoint": format!("{host}:443/tcp"), "host": host, "port": 443, "transport": "tcp", "watch": "w",
                "severity": "high", "reason": "new", "source": "10.0.0.5:4000", "since": at(seconds.start),
                "count": 2, "bytes_sent": 9000,
                "evidence": {"file": format!("evidence/{host}"), "offset": 2, "length": packets.len(), "sha256": sha256},
            }),
        );
        let alert = with(fields.clone(), json!({"count": null, "bytes_sent": 100}));
        self.add("watch", [(seconds.start, "novel", alert), (seconds.end, "connections", fields)]);
    }

    pub fn pass(&self, second: i64, kind: &str, people: Range<u64>, more: Value) {
        let subjects = people.map(|person| {
            json!({
                "confirmed": [format!("[CPF:{person:016x}]"), format!("[SSN:{:016x}]", !person)],
                "categories": ["identification"], "band": (person % 50 == 0).then_some("child"),
            })
        });
        let data = json!({
            "since": at(second), "part": "result", "key_id": "k", "subjects": subjects.collect::<Vec<_>>(),
            "findings": [{"rule": "cpf", "category": "identification", "count": 1}],
        });
        self.add("guard", [(second, kind, with(data, more))]);
    }

    pub fn add<'a>(&self, home: &str, events: impl IntoIterator<Item = (i64, &'a str, Value)>) {
        let events = events.into_iter().map(|(second, kind, fields)| {
            let usual = json!({"sigilo": 1, "time": at(second), "type": kind, "machine": "m", "agent": "bot", "server": "hr", "run": "r1"});
            serde_json::from_value(with(usual, fields)).unwrap()
        });
        Ledger::open(&Home::at(self.0.path(home)))
            .unwrap()
            .append(&events.collect::<Vec<_>>())
            .unwrap();
    }

    /// Returns stdout and stderr.
    #[track_caller]
    pub fn sigilo(&self, words: &str, code: i32) -> (String, String) {
        let output = self.0.program(SIGILO, words.split_whitespace()).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(code), "{words}: {errors}");
        (out, errors)
    }

    #[track_caller]
    pub fn incident(&self, words: &str, code: i32) -> Value {
        serde_json::from_str(&self.sigilo(&format!("incident {words} --json"), code).0).unwrap()
    }

    #[track_caller]
    pub fn open(&self, words: &str) -> Value {
        self.incident(&format!("open --aware 2026-06-02 {BOTH} {words}"), 0)
    }

    pub fn prune(&self, home: &str) {
        Ledger::open(&Home::at(self.0.path(home))).unwrap().prune(Timestamp::now()).unwrap();
    }
}

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_780_000_000 + second).unwrap()
}

pub fn with(mut fields: Value, more: Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}
