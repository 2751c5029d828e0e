//! A DPO's home, with incidents whose evidence the tests choose.

use std::io::Write;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigilo_core::Home;
use sigilo_core::event::{Actor, IncidentAction};
use sigilo_ledger::Ledger;
use sigilo_lgpd::register;
use sigilo_redact::{Redactor, TokenKey};

use crate::common::{SIGILO, Scratch};

pub struct Office(pub Scratch);

/// A record's exposure, and its identifiers by rule.
pub type Record<'a> = (&'a str, &'a [(&'a str, &'a str)]);

impl Office {
    pub fn new() -> Self {
        Self(Scratch::new())
    }

    /// Returns stdout and stderr.
    #[track_caller]
    pub fn typing(&self, code: i32, arguments: &str, input: &str) -> (String, String) {
        let mut command = self.0.program(SIGILO, arguments.split(' '));
        let mut child =
            command.env("TZ", "Asia/Tokyo").env("TZDIR", self.0.path("")).spawn().unwrap();
        // The command may have refused to start.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let said = [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
        assert_eq!(output.status.code(), Some(code), "{arguments}\n{}{}", said[0], said[1]);
        said.into()
    }

    #[track_caller]
    pub fn incident(&self, code: i32, arguments: &str) -> (String, String) {
        self.typing(code, &format!("incident {arguments}"), "")
    }

    #[track_caller]
    pub fn json(&self, code: i32, arguments: &str) -> Vec<Value> {
        let (lines, _) = self.incident(code, &format!("{arguments} --json"));
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Registers an incident known since 1 April 2026, with each group of records under the key in its file.
    pub fn register(&self, id: &str, groups: &[(&str, &[Record<'_>])]) {
        let mut ledger = Ledger::open(&Home::at(self.0.path("home"))).unwrap();
        let (redactor, mut lines) = (Redactor::default(), String::new());
        for (file, records) in groups {
            let key =
                TokenKey::new(&sigilo_core::secret_or_new(&self.0.path(file)).unwrap()).unwrap();
            let pseudonym = |(id, value): &(&str, &str)| {
                let rule = redactor.rules().iter().find(|rule| rule.id() == *id).unwrap();
                format!("[{}:{}]", rule.label(), rule.token(&key, value.as_bytes()).unwrap())
            };
            for (exposure, identifiers) in *records {
                let subject = json!({"confirmed": identifiers.iter().map(pseudonym).collect::<Vec<_>>(), "categories": []});
                lines += &format!(
                    "{}\n",
                    json!({"exposure": exposure, "key_id": key.id().to_string(), "subject": subject})
                );
            }
        }
        self.0.write(&format!("home/incidents/{id}/subjects.jsonl"), &lines);
        let sha256: String =
            Sha256::digest(&lines).iter().map(|byte| format!("{byte:02x}")).collect();
        let file = json!({"name": "subjects.jsonl", "kind": "subjects", "bytes": lines.len(), "sha256": sha256});
        let findings = json!([{"rule": "cpf", "category": "identification", "count": 1250}]);
        let detail = json!({
            "awareness": {"date": "2026-04-01"},
            "trigger": {"kind": "window"},
            "assessment": {"affected": {"floor": 1250, "upper": 1250, "at_least": ["lost"], "categories": ["identification"], "findings": findings}},
            "gathering": {"time": "2026-04-01T12:00:00Z", "sources": [], "files": [file]},
        });
        register::record(&mut ledger, id, IncidentAction::Opened, Actor::default(), &detail)
            .unwrap();
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// As Windows saves "Unicode" text.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// For text whose letters are all in Latin-1.
pub fn ansi(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}
