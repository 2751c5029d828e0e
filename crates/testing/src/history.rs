//! An invented ledger that ends in an incident.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sigilo_core::Home;
use sigilo_core::event::{Event, EventId};
use sigilo_ledger::Ledger;
use sigilo_redact::TokenKey;

use crate::samples;

const SERVERS: usize = 4;
/// Time is counted in rounds.
const ROUND: SignedDuration = SignedDuration::from_secs(20);

pub struct History {
    rounds: usize,
    start: Timestamp,
    key: TokenKey,
}

impl History {
    /// Each round is ten events, and one more person who is affected. The last is just before now.
    pub fn new(home: &Home, rounds: usize) -> Self {
        let secret = sigilo_core::secret_or_new(&home.create().unwrap().join("token.key")).unwrap();
        let start = Timestamp::now() - ROUND * (rounds as i32 + 200);
        Self { rounds, start, key: TokenKey::new(&secret).unwrap() }
    }

    /// Four servers each answer one call about one person, and two of them connect, over and over. Then the first
    /// server reaches a new host. Its events are spread through the whole ledger, which makes the longest proof.
    pub fn store(&self, home: &Home) {
        let mut ledger = Ledger::open(home).unwrap();
        let life = |round, kind| {
            let fields = json!({"type": kind, "what": "guard", "release": "0"});
            (0..SERVERS).map(move |server| self.event(round, server, fields.clone()))
        };
        let mut events: Vec<_> = life(0, "start").collect();
        for round in 0..self.rounds {
            for server in 0..SERVERS {
                let call =
                    json!({"type": "call", "call": round, "tool": "lookup", "decision": "allowed"});
                events.extend([self.event(round, server, call), self.observed(round, server)]);
            }
            let host = samples::host(round / 10);
            events.extend([1, 2].map(|server| self.traffic(round, server, "connections", &host)));
            if round % 1000 == 999 {
                ledger.append(&std::mem::take(&mut events)).unwrap();
            }
        }
        let leak = |kind| self.traffic(self.rounds, 0, kind, "collect.example");
        events.extend(["novel", "connections"].map(leak));
        events.extend(life(self.rounds + 1, "stop"));
        ledger.append(&events).unwrap();
    }

    /// What a server with a read-only disk writes to its log.
    pub fn log(&self) -> String {
        let line = |round: usize| {
            let id = Some(EventId { source: 7, sequence: round as u64 });
            serde_json::to_string(&Event { id, ..self.observed(round, SERVERS) }).unwrap() + "\n"
        };
        (0..self.rounds).map(line).collect()
    }

    /// The first server's people are every tenth of [`samples::cpf`].
    fn observed(&self, round: usize, server: usize) -> Event {
        let digits = samples::cpf(10 * round + server).replace(['.', '-'], "");
        let tokens = ["CPF", "SSN"]
            .map(|kind| format!("[{kind}:{}]", self.key.token(kind, digits.as_bytes())));
        let fields = json!({
            "type": "observed", "tool": "lookup", "call": round, "part": "result",
            "key_id": self.key.id().to_string(),
            "findings": [{"rule": "cpf", "category": "identification", "count": 1}],
            "subjects": [{"confirmed": tokens, "categories": ["identification"], "band": "adult"}],
        });
        self.event(round, server, fields)
    }

    fn traffic(&self, round: usize, server: usize, kind: &str, host: &str) -> Event {
        let fields = json!({
            "type": kind, "endpoint": format!("{host}:443/tcp"), "host": host, "port": 443,
            "transport": "tcp", "count": (kind == "connections").then_some(1), "bytes_sent": 900,
            "severity": "high", "reason": "new", "source": "10.0.0.5:4000",
        });
        self.event(round, server, fields)
    }

    fn event(&self, round: usize, server: usize, mut fields: Value) -> Event {
        let time = json!(self.start + ROUND * round as i32);
        (fields["sigilo"], fields["since"], fields["time"]) = (json!(1), time.clone(), time);
        (fields["machine"], fields["agent"]) = (json!("web1"), json!("assistant"));
        fields["server"] = json!(format!("server-{server}"));
        fields["run"] = json!(format!("b5f0c2a9d41e7n4026531836p{server}t1200"));
        serde_json::from_value(fields).unwrap()
    }
}
