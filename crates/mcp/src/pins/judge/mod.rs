//! One run's verdicts on what a server lists and on what its client calls.

mod page;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::Value;
use sigilo_core::Origin;
use sigilo_core::event::{Event, Updated};

use super::disk::Stamp;
use super::first_use::Window;
use super::seen::Launched;
use super::{Approved, Client, Error, Item, Journal, Kind, Storage, Verdict};
use crate::agency::Policy;
use crate::jsonrpc::{Json, Object};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Role {
    Guard,
    /// The model is shown what is not approved, too.
    ReportOnly,
    /// No model is shown anything.
    Probe,
}

/// Where a page stands in its list.
#[derive(Clone, Copy, Debug)]
pub struct Page {
    /// It was asked for without a cursor.
    pub is_first: bool,
    /// It came without a `nextCursor`.
    pub is_last: bool,
}

#[derive(Debug)]
pub struct Judge {
    store: Box<dyn Storage>,
    server: String,
    role: Role,
    client: String,
    version: Option<String>,
    approved: Approved,
    stamps: [Stamp; 2],
    windows: BTreeMap<Kind, Window>,
    offers: BTreeMap<Kind, HashMap<String, Offer>>,
    was_released: bool,
    /// What it does not allow is not shown, whatever the verdict.
    policy: Option<Policy>,
    journal: Journal,
}

/// The last definition that this run was offered under a name.
#[derive(Debug)]
struct Offer {
    item: Item,
    verdict: Verdict,
    is_in_this_list: bool,
}

impl Page {
    /// In one list. A server that goes on is not followed.
    pub(crate) const MOST: usize = 1000;
    pub const ONLY: Self = Self { is_first: true, is_last: true };

    /// Where the list goes on, by a page's result. An empty cursor is a cursor.
    pub(crate) fn next_cursor<'a>(result: &Object<'a>) -> Option<Json<'a>> {
        result.get("nextCursor").filter(|cursor| !cursor.is_null())
    }
}

impl Judge {
    /// `origin` is that of the run's events. Fails if a file is damaged, before any server need be started.
    pub fn open(
        store: impl Storage + Clone + 'static,
        server: &str,
        origin: Origin,
        role: Role,
    ) -> Result<Self, Error> {
        let (stamps, approved) = (store.stamps(), store.approved(server)?);
        store.seen(server)?;
        let is_own = !store.is_administered(server)?;
        let unused =
            Kind::ALL.into_iter().filter(|kind| is_own && !approved.first_used.contains_key(kind));
        Ok(Self {
            windows: unused.map(|kind| (kind, Window::default())).collect(),
            journal: Journal::open(store.clone(), origin),
            store: Box::new(store),
            server: server.into(),
            role,
            client: String::new(),
            version: None,
            approved,
            stamps,
            offers: BTreeMap::new(),
            was_released: false,
            policy: None,
        })
    }

    pub fn limit_to(&mut self, policy: Policy) {
        self.policy = Some(policy);
    }

    /// Whether the item is within the allowlists.
    pub fn allows(&self, item: &Item) -> bool {
        item.kind != Kind::Tool
            || self.policy.as_ref().is_none_or(|policy| policy.allows(&item.name))
    }

    /// The server has given a list that it has not taken back, so whatever it adds from now on is new.
    pub fn end_first_use(&mut self, kind: Kind) {
        self.windows.remove(&kind);
    }

    /// Says who is asking. It costs little when that has not changed.
    pub fn meet(&mut self, client: Client) -> Result<(), Error> {
        let label = client.label();
        if std::mem::replace(&mut self.client, label) == self.client || self.role == Role::Probe {
            return Ok(());
        }
        self.store.change_seen(&self.server, &mut |seen| seen.client = Some(client.clone()))
    }

    /// Takes the digest of the code that is about to be started.
    pub fn launch(&mut self, code_after: String) {
        if let Some(code_before) = self.replace(|last| &mut last.code, &code_after) {
            self.journal.updated(Updated::Code { code_before, code_after });
        }
    }

    /// Takes the result of `initialize` or `server/discover`, and judges its instructions if it has any.
    /// The kinds that the server does not declare use up their first use.
    pub fn greet(&mut self, result: &Value) -> Result<Option<Verdict>, Error> {
        let info = result
            .get("serverInfo")
            .unwrap_or(&result["_meta"]["io.modelcontextprotocol/serverInfo"]);
        self.version = info["version"].as_str().map(|version| version.chars().take(64).collect());
        let version_after = self.version.clone().unwrap_or_default();
        if let Some(version_before) = self.replace(|last| &mut last.version, &version_after) {
            self.journal.updated(Updated::Version { version_before, version_after });
        }
        for kind in Kind::ALL {
            let is_undeclared =
                kind.capability().is_some_and(|name| result["capabilities"][name].is_null());
            if is_undeclared && self.windows.contains_key(&kind) {
                self.list(kind, &[], Page::ONLY)?;
            }
        }
        let text = result.get("instructions").filter(|text| !text.is_null() && **text != "");
        let item =
            text.map(|text| Item::parse(Kind::Instructions, &text.to_string())).transpose()?;
        Ok(self.list(Kind::Instructions, item.as_slice(), Page::ONLY)?.pop())
    }

    /// A verdict for each item of a page. Pass an empty page, or a refusal to list, as no items: that is a first
    /// use too. On an error nothing of the page may be shown.
    pub fn list(&mut self, kind: Kind, items: &[Item], page: Page) -> Result<Vec<Verdict>, Error> {
        self.list_at(kind, items, page, Timestamp::now())
    }

    /// The verdict on what was last listed under this name, or `None` if this run has not been offered it.
    /// An approved item costs no system call. A call ends first use.
    pub fn call(&mut self, kind: Kind, name: &str) -> Result<Option<Verdict>, Error> {
        self.windows.retain(|_, window| !window.is_settling());
        if self.offer(kind, name).is_some_and(|(_, verdict)| !verdict.is_approved()) {
            self.reload()?;
        }
        Ok(self.offer(kind, name).map(|(_, verdict)| verdict))
    }

    /// The definition last listed under this name.
    pub fn offer(&self, kind: Kind, name: &str) -> Option<(&Item, Verdict)> {
        self.offers.get(&kind)?.get(name).map(|offer| (&offer.item, offer.verdict))
    }

    /// The version that the server declared.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    pub fn approved(&self) -> &Approved {
        &self.approved
    }

    /// Whether an approval or its withdrawal has changed a verdict since the last time, so that the client should
    /// list again. It costs two `stat` calls.
    pub fn refresh(&mut self) -> Result<bool, Error> {
        self.reload()?;
        Ok(std::mem::take(&mut self.was_released))
    }

    /// The events that the ledger should get. Take them after each greeting and list.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.journal.take()
    }

    /// Returns what the last launch had, if that differs. A store that cannot be written is reported by the first list.
    fn replace(&self, part: fn(&mut Launched) -> &mut Option<String>, now: &str) -> Option<String> {
        let mut before = None;
        if self.role != Role::Probe {
            self.store
                .change_seen(&self.server, &mut |seen| {
                    before = part(&mut seen.launched).replace(now.into());
                })
                .ok()?;
        }
        before.filter(|before| before != now)
    }

    /// Reads the pins again if they have changed, and revises the verdicts.
    fn reload(&mut self) -> Result<(), Error> {
        let stamps = self.store.stamps();
        if stamps == self.stamps {
            return Ok(());
        }
        self.approved = self.store.approved(&self.server)?;
        self.stamps = stamps;
        let seen = self.store.seen(&self.server)?;
        for Offer { item, verdict, .. } in self.offers.values_mut().flat_map(HashMap::values_mut) {
            let is_admitted = Approved::admits(
                self.approved.forms(item.kind, &item.name),
                item,
                seen.served(&self.client, item),
            );
            if *verdict != Verdict::Duplicate && is_admitted != verdict.is_approved() {
                *verdict = if is_admitted { Verdict::Pinned } else { Verdict::Changed };
                self.was_released = true;
            }
        }
        Ok(())
    }
}
