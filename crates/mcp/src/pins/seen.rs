//! What this home's guards have seen of one server. Unlike pins, it is not for sharing.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Client, Item, Kind, Reach, Verdict};

/// Past either limit the oldest are forgotten, which leaves them withheld until they are listed again.
const MOST_WITHHELD: usize = 4096;
const MOST_WITHHELD_BYTES: usize = 8 << 20;
const MOST_CLIENTS: usize = 32;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Seen {
    pub(super) format: u32,
    pub server: String,
    /// The version that the server last declared.
    pub version: Option<String>,
    pub reach: Option<Reach>,
    /// The last client of a guard. A probe that introduces itself the same way gets the same lists.
    pub client: Option<Client>,
    /// What a guard last ran. A probe leaves it alone, so that the guard still notices an update.
    #[serde(default)]
    pub(super) launched: Launched,
    pub(super) withheld: Vec<Withheld>,
    /// By client, kind and name, the hash of the approved form that was last offered.
    pub(super) served: BTreeMap<String, BTreeMap<Kind, BTreeMap<String, String>>>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Launched {
    pub version: Option<String>,
    pub code: Option<String>,
}

/// An item that waits for a person.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Withheld {
    pub item: Item,
    pub verdict: Verdict,
    pub since: Timestamp,
    pub version: Option<String>,
    pub client: String,
}

impl Seen {
    pub(super) fn served(&self, client: &str, item: &Item) -> Option<&String> {
        self.served.get(client)?.get(&item.kind)?.get(&item.name)
    }

    pub(super) fn serve(&mut self, client: &str, item: &Item) {
        if self.served.len() >= MOST_CLIENTS && !self.served.contains_key(client) {
            self.served.pop_first();
        }
        let names = self.served.entry(client.into()).or_default().entry(item.kind).or_default();
        names.insert(item.name.clone(), item.hash.clone());
    }

    pub(super) fn trim(&mut self) {
        let mut bytes = 0;
        let fitting = self.withheld.iter().rev().take(MOST_WITHHELD).take_while(|withheld| {
            bytes += withheld.item.json.len();
            bytes <= MOST_WITHHELD_BYTES
        });
        let excess = self.withheld.len() - fitting.count();
        self.withheld.drain(..excess);
    }
}
