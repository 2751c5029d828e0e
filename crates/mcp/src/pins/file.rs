//! The pin file. It holds definitions and no hashes, so what a reviewer reads in it is what it approves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Error, Item, Kind, disk};

/// One approved form of an item.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub item: Item,
    pub since: Timestamp,
    /// The version that the server declared.
    pub version: Option<String>,
    /// The [label](super::Client::label) of the client that was offered this form.
    pub client: Option<String>,
}

/// What is approved for one server.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Approved {
    /// The kinds that have had their first use.
    pub first_used: BTreeMap<Kind, Timestamp>,
    forms: BTreeMap<(Kind, String), Vec<Pin>>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PinFile {
    format: u32,
    servers: Vec<Server>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Server {
    name: String,
    first_used: BTreeMap<Kind, Timestamp>,
    pins: Vec<Entry>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    kind: Kind,
    since: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    client: Option<String>,
    definition: Box<RawValue>,
}

impl Approved {
    pub fn pins(&self) -> impl Iterator<Item = &Pin> {
        self.forms.values().flatten()
    }

    pub fn forms(&self, kind: Kind, name: &str) -> &[Pin] {
        self.forms.get(&(kind, name.into())).map_or(&[], Vec::as_slice)
    }

    /// Whether `item` is one of the forms, and no step back from the one that its client was last `served`.
    pub(super) fn admits(forms: &[Pin], item: &Item, served: Option<&String>) -> bool {
        let since =
            |hash: &String| forms.iter().find(|pin| pin.item.hash == *hash).map(|pin| pin.since);
        since(&item.hash).is_some_and(|own| served.and_then(since).is_none_or(|last| last <= own))
    }

    /// The form that a client was last `served`, or else the newest.
    pub(super) fn closest<'a>(forms: &'a [Pin], served: Option<&String>) -> Option<&'a Pin> {
        forms.iter().max_by_key(|pin| (Some(&pin.item.hash) == served, pin.since))
    }

    pub(super) fn forms_mut(&mut self, item: &Item) -> &mut Vec<Pin> {
        self.forms.entry((item.kind, item.name.clone())).or_default()
    }

    pub(super) fn names(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.forms.keys().filter(move |key| key.0 == kind).map(|key| key.1.as_str())
    }
}

impl PinFile {
    /// Empty if there is no such file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let file = disk::load(path)?.unwrap_or(Self { format: disk::FORMAT, servers: Vec::new() });
        let mut names = BTreeSet::new();
        if let Some(twice) = file.names().find(|name| !names.insert(*name)) {
            return Err(Error::damaged(path, format!("the server {twice:?} appears twice")));
        }
        Ok(file)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.servers.iter().map(|server| server.name.as_str())
    }

    pub fn get(&self, name: &str, path: &Path) -> Result<Option<Approved>, Error> {
        let Some(server) = self.servers.iter().find(|server| server.name == name) else {
            return Ok(None);
        };
        let mut approved =
            Approved { first_used: server.first_used.clone(), ..Approved::default() };
        for Entry { kind, since, version, client, definition } in &server.pins {
            let item = Item::parse(*kind, definition.get())
                .map_err(|error| Error::damaged(path, error))?;
            approved.first_used.entry(*kind).or_insert(*since);
            let forms = approved.forms_mut(&item);
            forms.push(Pin {
                item,
                since: *since,
                version: version.clone(),
                client: client.clone(),
            });
        }
        Ok(Some(approved))
    }

    pub fn set(&mut self, name: &str, approved: &Approved) {
        let pins = approved.pins().map(|pin| Entry {
            kind: pin.item.kind,
            since: pin.since,
            version: pin.version.clone(),
            client: pin.client.clone(),
            definition: RawValue::from_string(pin.item.canonical().replace('\n', "\n          "))
                .expect("an item was parsed as JSON"),
        });
        let first_used = approved.first_used.clone();
        self.servers.retain(|server| server.name != name);
        self.servers.push(Server { name: name.into(), first_used, pins: pins.collect() });
        self.servers.sort_by(|one, other| one.name.cmp(&other.name));
    }
}
