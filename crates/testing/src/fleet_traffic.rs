//! Invented events of one host of a fleet.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sigilo_core::event::Event;

/// A host that runs the servers `hr` and `billing` behind guards.
pub struct Traffic {
    pub host: u64,
    pub start: Timestamp,
}

impl Traffic {
    /// `kind` is `start` or `stop`.
    pub fn life(&self, round: u64, kind: &str) -> Vec<Event> {
        let fields = json!({"type": kind, "what": "guard", "release": "0"});
        ["hr", "billing"].map(|server| self.event(round, server, fields.clone())).into()
    }

    /// Five events at one instant: each server answers a call about a person, and one connects.
    pub fn round(&self, round: u64, employee: u64) -> Vec<Event> {
        let mut events = vec![self.contact(round, "billing", "connections", "api.example")];
        for (server, person) in [("hr", employee), ("billing", !round)] {
            let token = person.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let call =
                json!({"type": "call", "call": round, "tool": "lookup", "decision": "allowed"});
            let observed = json!({
                "type": "observed", "since": self.at(round), "tool": "lookup", "call": round, "part": "result", "key_id": "k1",
                "findings": [{"rule": "cpf", "category": "identification", "count": 1}],
                "subjects": [{"confirmed": [format!("[CPF:{token:016x}]")], "categories": ["identification"], "band": "adult"}],
            });
            events.extend([call, observed].map(|fields| self.event(round, server, fields)));
        }
        events
    }

    /// `hr` reaches a host for the first time.
    pub fn leak(&self, round: u64, host: &str) -> Vec<Event> {
        ["novel", "connections"].map(|kind| self.contact(round, "hr", kind, host)).into()
    }

    fn contact(&self, round: u64, server: &str, kind: &str, host: &str) -> Event {
        let fields = json!({
            "type": kind, "endpoint": format!("{host}:443/tcp"), "host": host, "port": 443, "transport": "tcp",
            "since": self.at(round), "count": (kind == "connections").then_some(1), "bytes_sent": 900,
            "severity": "high", "reason": "new", "source": "10.0.0.5:4000",
        });
        self.event(round, server, fields)
    }

    fn event(&self, round: u64, server: &str, mut fields: Value) -> Event {
        (fields["sigilo"], fields["time"]) = (json!(1), json!(self.at(round)));
        (fields["machine"], fields["agent"]) =
            (json!(format!("web{}", self.host)), json!("assistant"));
        fields["server"] = json!(server);
        fields["run"] = json!(format!("b{:016x}n4026531836p{}t1200", self.host, server.len()));
        serde_json::from_value(fields).unwrap()
    }

    fn at(&self, round: u64) -> Timestamp {
        Timestamp::from_second(self.start.as_second()).unwrap()
            + SignedDuration::from_secs(round as i64)
    }
}
