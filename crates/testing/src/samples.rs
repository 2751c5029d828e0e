//! Invented inputs of any size.

use serde_json::{Value, json};

use crate::people;

const VERBS: [&str; 8] = ["create", "list", "update", "delete", "search", "read", "send", "count"];
const THINGS: [&str; 7] = ["invoice", "ticket", "payslip", "contract", "order", "branch", "budget"];

/// Another one for each number below ten million.
pub fn cpf(number: usize) -> String {
    people::cpf(100_000_007 + 89 * number as u32)
}

/// A log with another person, known by CPF and e-mail address, on each line.
pub fn people(lines: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let line = |number: usize| {
        let time = format!("2027-01-02T10:{:02}:{:02}Z", number / 60 % 60, number % 60);
        let message = format!("no account for {} user{number}@example.com", cpf(number));
        let trace = format!("{:032x}", random.u128(..));
        format!(
            r#"{{"timestamp":"{time}","level":"INFO","trace_id":"{trace}","message":"{message}"}}"#
        ) + "\n"
    };
    (0..lines).map(line).collect()
}

/// A `tools/list` result.
pub fn tools(count: usize) -> Value {
    let tool = |number: usize| {
        let (verb, thing) = (VERBS[number % VERBS.len()], THINGS[number % THINGS.len()]);
        json!({
            "name": format!("{verb}_{thing}_{number}"),
            "description": format!(
                "Use this to {verb} a {thing} of workspace {number}. Returns the matching records, newest first."
            ),
            "inputSchema": {"type": "object", "properties": {
                "id": {"type": "string", "description": format!("The id of the {thing}.")},
                "limit": {"type": "integer", "description": "How many records to return."},
            }},
        })
    };
    json!({"tools": Value::from_iter((0..count).map(tool))})
}

pub fn host(number: usize) -> String {
    format!("api.vendor-{number}.example")
}

/// As `watch --learn` leaves it.
pub fn baseline(endpoints: usize) -> String {
    let line = |number: usize| {
        let owner = format!("agent-{} server-{}", number % 5, number % 20);
        format!("{owner} {} 443 tcp first_seen=2026-12-01T00:00:00Z reviewed=no\n", host(number))
    };
    let text: String = (0..endpoints).map(line).collect();
    text.parse::<sigilo_egress::Baseline>().unwrap().to_string()
}
