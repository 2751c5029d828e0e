//! Whom a probe passes for, so that a server which tailors its lists gives it the ones that were pinned.

use serde_json::json;

use crate::pins::Client;

pub const STATELESS: &str = "2026-07-28";
pub const LAST_WITH_HANDSHAKE: &str = "2025-11-25";
const OWN_NAME: &str = "sigilo";

/// The guard's last client, or else the one whose [label](Client::label) is on the pins. With neither, a client that can
/// do everything, whose lists hold those of the others.
pub fn persona(last: Option<Client>, label: Option<&str>) -> Client {
    let known = last.filter(|client| is_revision(&client.revision)).or_else(|| labelled(label?));
    let mut client = known.unwrap_or_else(|| Client {
        name: OWN_NAME.into(),
        revision: STATELESS.into(),
        capabilities: json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}),
    });
    if !client.capabilities.is_object() {
        client.capabilities = json!({});
    }
    client
}

fn labelled(label: &str) -> Option<Client> {
    let words: Vec<_> = label.split(' ').collect();
    let at = words.iter().rposition(|word| is_revision(word))?;
    let capabilities = words[at + 1..].iter().map(|&name| (name, json!({}))).collect();
    Some(Client { name: words[..at].join(" "), revision: words[at].into(), capabilities })
        .filter(|client| client.name != OWN_NAME)
}

fn is_revision(word: &str) -> bool {
    word.parse::<jiff::civil::Date>().is_ok()
}
