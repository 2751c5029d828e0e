//! One call, as it is put to a person.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigilo_core::event::Answerer;
use sigilo_core::text::is_invisible;

use super::Impact;

const MAX_LINES: usize = 200;
const MAX_LETTERS: usize = 2000;
/// Deeper values are taken as the text that they were sent in.
const MAX_DEPTH: usize = 16;

/// It holds the arguments in the clear, so it stays in memory.
#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub server: String,
    pub tool: String,
    pub impact: Impact,
    /// Each value with the path to it, both escaped.
    pub arguments: Vec<(String, String)>,
    /// How many values are too many to show.
    pub left_out: usize,
    #[serde(skip)]
    call: CallId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub is_yes: bool,
    pub by: Answerer,
}

/// The same for two calls only if server, tool and arguments are. Key order and spacing do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallId([u8; 32]);

/// Whether a client with these capabilities can show a form.
pub fn can_elicit(capabilities: &Value) -> bool {
    let modes = capabilities["elicitation"].as_object();
    modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}

/// Reads the `result` of an elicitation. Anything but a ticked box is a no.
pub fn is_yes(result: &Value) -> bool {
    result["action"] == "accept" && result["content"]["approve"] == true
}

impl Question {
    /// `arguments` is JSON text, so that numbers are shown and compared digit for digit.
    pub fn new(server: &str, tool: &str, impact: Impact, arguments: &str) -> Self {
        let mut reading = Reading::default();
        reading.hash(b's', server);
        reading.hash(b't', tool);
        reading.read(arguments.trim(), "", 0, 0);
        let Reading { hasher, mut lines } = reading;
        // A long list must not push out the recipient beside it.
        let left_out = lines.len().saturating_sub(MAX_LINES);
        if left_out > 0 {
            lines.sort_by_key(|line| line.rank);
            lines.truncate(MAX_LINES);
        }
        Self {
            server: server.into(),
            tool: tool.into(),
            impact,
            arguments: lines.into_iter().map(|line| (line.path, line.value)).collect(),
            left_out,
            call: CallId(hasher.finalize().into()),
        }
    }

    pub fn call(&self) -> CallId {
        self.call
    }

    /// The `params` of an `elicitation/create` request.
    pub fn elicitation(&self) -> Value {
        // Some clients accept a form without fields by themselves.
        let approve = json!({"type": "boolean", "title": "Allow this one call", "default": false});
        json!({
            "message": self.to_string(),
            "requestedSchema": {
                "type": "object",
                "properties": {"approve": approve},
                "required": ["approve"],
            },
        })
    }
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tool, server) = (shown(&self.tool), shown(&self.server));
        let consequence = self.impact.consequence();
        write!(out, "Sigilo holds a call to \"{tool}\" on \"{server}\", which {consequence}.")?;
        for (path, value) in &self.arguments {
            write!(out, "\n  {path}: {value}")?;
        }
        match self.left_out {
            0 => Ok(()),
            count => write!(out, "\n  ({count} more values are not shown)"),
        }
    }
}

impl fmt::Debug for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Question").field("tool", &self.tool).finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Reading {
    hasher: Sha256,
    lines: Vec<Line>,
}

struct Line {
    /// The depth plus the positions in lists.
    rank: usize,
    path: String,
    value: String,
}

impl Reading {
    fn read(&mut self, json: &str, path: &str, depth: usize, rank: usize) {
        let opens = |bracket| depth < MAX_DEPTH && json.starts_with(bracket);
        if opens('{')
            && let Ok(members) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json)
            && (depth == 0 || !members.is_empty())
        {
            self.hash(b'{', &members.len().to_string());
            for (key, value) in members {
                self.hash(b'k', &key);
                let dot = if path.is_empty() { "" } else { "." };
                let key: String = key.chars().take(60).collect();
                let path = format!("{path}{dot}{}", shown(&key));
                self.read(value.get(), &path, depth + 1, rank + 1);
            }
        } else if opens('[')
            && let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json)
            && !items.is_empty()
        {
            self.hash(b'[', &items.len().to_string());
            for (at, item) in items.into_iter().enumerate() {
                self.read(item.get(), &format!("{path}[{at}]"), depth + 1, rank + 1 + at);
            }
        } else {
            let text = serde_json::from_str::<String>(json).ok();
            self.hash(if text.is_some() { b'"' } else { b'v' }, text.as_deref().unwrap_or(json));
            let value = text.map_or_else(|| shown(json), |text| format!("\"{}\"", shown(&text)));
            self.lines.push(Line { rank, path: path.into(), value });
        }
    }

    fn hash(&mut self, kind: u8, text: &str) {
        self.hasher.update([kind]);
        self.hasher.update((text.len() as u64).to_le_bytes());
        self.hasher.update(text);
    }
}

/// On one line, with nothing invisible, and saying so if it is cut.
fn shown(text: &str) -> String {
    let (mut shown, mut letters) = (String::new(), text.chars());
    for letter in letters.by_ref().take(MAX_LETTERS) {
        match letter {
            '\'' => shown.push(letter),
            _ if is_invisible(letter) => shown.extend(letter.escape_unicode()),
            _ => shown.extend(letter.escape_debug()),
        }
    }
    if let more @ 1.. = letters.count() {
        let _ = write!(shown, "… ({more} more characters are not shown)");
    }
    shown
}
