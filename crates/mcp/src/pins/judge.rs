//! One run's verdicts on what a server lists and on what its client calls.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use serde_json::Value;
use sigilo_core::Origin;
use sigilo_core::event::Event;

use super::disk::Stamp;
use super::first_use::Window;
use super::{Approved, Client, Company, Error, Item, Journal, Kind, Pin, Store, Verdict, Withheld};
use crate::review::Severity;

const MOST_ITEMS: usize = 10_000;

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
    store: Store,
    server: String,
    role: Role,
    client: String,
    version: Option<String>,
    approved: Approved,
    stamps: [Stamp; 2],
    windows: BTreeMap<Kind, Window>,
    offers: BTreeMap<Kind, HashMap<String, Offer>>,
    was_released: bool,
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
    pub const ONLY: Self = Self { is_first: true, is_last: true };
}

impl Judge {
    /// `origin` is that of the run's events. Fails if a file is damaged, before any server need be started.
    pub fn open(store: Store, server: &str, origin: Origin, role: Role) -> Result<Self, Error> {
        let (stamps, approved) = (store.stamps(), store.approved(server)?);
        store.seen(server)?;
        let is_own = store.administered(server)?.is_none();
        let unused =
            Kind::ALL.into_iter().filter(|kind| is_own && !approved.first_used.contains_key(kind));
        Ok(Self {
            windows: unused.map(|kind| (kind, Window::default())).collect(),
            journal: Journal::open(store.home(), origin),
            store,
            server: server.into(),
            role,
            client: String::new(),
            version: None,
            approved,
            stamps,
            offers: BTreeMap::new(),
            was_released: false,
        })
    }

    /// Says who is asking. It costs little when that has not changed.
    pub fn meet(&mut self, client: Client) -> Result<(), Error> {
        let label = client.label();
        if std::mem::replace(&mut self.client, label) == self.client || self.role == Role::Probe {
            return Ok(());
        }
        self.store.change_seen(&self.server, |seen| seen.client = Some(client))
    }

    /// Takes the result of `initialize` or `server/discover`, and judges its instructions if it has any.
    /// The kinds that the server does not declare use up their first use.
    pub fn greet(&mut self, result: &Value) -> Result<Option<Verdict>, Error> {
        let info = result
            .get("serverInfo")
            .unwrap_or(&result["_meta"]["io.modelcontextprotocol/serverInfo"]);
        self.version = info["version"].as_str().map(|version| version.chars().take(64).collect());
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

    pub(super) fn list_at(
        &mut self,
        kind: Kind,
        items: &[Item],
        page: Page,
        now: Timestamp,
    ) -> Result<Vec<Verdict>, Error> {
        let outcome = self.judge_page(kind, items, page, now);
        if outcome.is_err() {
            // What was offered before says nothing of what a call would reach now.
            self.offers.remove(&kind);
        }
        outcome
    }

    fn judge_page(
        &mut self,
        kind: Kind,
        items: &[Item],
        page: Page,
        now: Timestamp,
    ) -> Result<Vec<Verdict>, Error> {
        self.reload()?;
        let duplicates = self.duplicates(kind, items, page)?;
        let first = self.first_use(kind, items, &duplicates, now)?;
        if let Some(window) = self.windows.get_mut(&kind).filter(|_| page.is_last) {
            window.list_ended(now);
        }
        let verdicts = self.decide(items, &duplicates, &first, now)?;
        let offers = self.offers.entry(kind).or_default();
        for (item, &verdict) in items.iter().zip(&verdicts) {
            offers.insert(
                item.name.clone(),
                Offer { item: item.clone(), verdict, is_in_this_list: true },
            );
        }
        let role = self.role;
        let shows = |verdict: Verdict| {
            role == Role::ReportOnly || role == Role::Guard && verdict.is_approved()
        };
        if role != Role::Probe || verdicts.contains(&Verdict::FirstUse) {
            self.journal.listed(items, &verdicts, shows, self.version.as_deref());
        }
        Ok(verdicts)
    }

    /// The names that the list so far gives more than one definition.
    fn duplicates<'a>(
        &mut self,
        kind: Kind,
        items: &'a [Item],
        page: Page,
    ) -> Result<HashSet<&'a str>, Error> {
        let offers = self.offers.entry(kind).or_default();
        if page.is_first {
            offers.values_mut().for_each(|offer| offer.is_in_this_list = false);
        }
        if offers.len() + items.iter().filter(|item| !offers.contains_key(&item.name)).count()
            > MOST_ITEMS
        {
            return Err(Error::TooMany(MOST_ITEMS));
        }
        let mut hashes = HashMap::new();
        let clashing = items.iter().filter(|item| {
            let earlier = offers.get(&item.name).filter(|offer| offer.is_in_this_list);
            *hashes.entry(&item.name).or_insert(&item.hash) != &item.hash
                || earlier.is_some_and(|offer| {
                    offer.item.hash != item.hash || offer.verdict == Verdict::Duplicate
                })
        });
        Ok(clashing.map(|item| item.name.as_str()).collect())
    }

    /// Pins what first use covers. Returns, by hash, the verdict on each item that it considered.
    fn first_use<'a>(
        &mut self,
        kind: Kind,
        items: &'a [Item],
        duplicates: &HashSet<&str>,
        now: Timestamp,
    ) -> Result<HashMap<&'a str, Verdict>, Error> {
        let began = self.approved.first_used.get(&kind).copied();
        if !self.windows.get(&kind).is_some_and(|window| window.is_open(began, now)) {
            self.windows.remove(&kind);
            return Ok(HashMap::new());
        }
        let company =
            Company::new(items.iter().map(|item| &*item.name).chain(self.approved.names(kind)));
        let is_doubtful =
            |item| company.review(item).iter().any(|found| found.severity == Severity::High);
        let is_pinned =
            |forms: &[Pin], item: &Item| forms.iter().any(|pin| pin.item.hash == item.hash);
        let (held, clean): (Vec<_>, Vec<_>) = items
            .iter()
            .filter(|item| {
                !duplicates.contains(item.name.as_str()) && self.offer(kind, &item.name).is_none()
            })
            .filter(|item| !is_pinned(self.approved.forms(kind, &item.name), item))
            .partition(|item| is_doubtful(item));
        let pinned = self.store.change_pins(&self.server, |approved| {
            let since = *approved.first_used.entry(kind).or_insert(now);
            for &item in &clean {
                let (forms, client) = (approved.forms_mut(item), Some(self.client.clone()));
                // A run that started together with another adds a form only for a client of its own.
                if !is_pinned(forms, item) && forms.iter().all(|pin| pin.client != client) {
                    forms.push(Pin {
                        item: item.clone(),
                        since,
                        version: self.version.clone(),
                        client,
                    });
                }
            }
        });
        match pinned {
            Err(error) if error.is_read_only() => self.windows.clear(),
            pinned => pinned?,
        }
        self.reload()?;
        let held = held.into_iter().map(|item| (item.hash.as_str(), Verdict::Held));
        Ok(held
            .chain(clean.into_iter().map(|item| (item.hash.as_str(), Verdict::FirstUse)))
            .collect())
    }

    /// Compares with the pins, keeps what is withheld for review, and records drift.
    fn decide(
        &mut self,
        items: &[Item],
        duplicates: &HashSet<&str>,
        first: &HashMap<&str, Verdict>,
        now: Timestamp,
    ) -> Result<Vec<Verdict>, Error> {
        let Self { store, server, client, version, approved, journal, .. } = self;
        store.change_seen(server, |seen| {
            seen.version.clone_from(version);
            let known: HashMap<_, _> = seen
                .withheld
                .iter()
                .map(|one| (one.item.hash.clone(), (one.verdict, one.since)))
                .collect();
            let (mut withheld, mut verdicts) = (BTreeMap::new(), Vec::new());
            for item in items {
                let (forms, served) =
                    (approved.forms(item.kind, &item.name), seen.served(client, item));
                let (first, known) =
                    (first.get(item.hash.as_str()).copied(), known.get(&item.hash));
                let is_admitted = Approved::admits(forms, item, served);
                let verdict = match first.or(known.map(|known| known.0)) {
                    _ if duplicates.contains(item.name.as_str()) => Verdict::Duplicate,
                    Some(Verdict::FirstUse) if is_admitted => Verdict::FirstUse,
                    _ if is_admitted => Verdict::Pinned,
                    _ if !forms.is_empty() => Verdict::Changed,
                    Some(Verdict::Held) => Verdict::Held,
                    _ => Verdict::New,
                };
                verdicts.push(verdict);
                if verdict.is_approved() {
                    seen.serve(client, item);
                } else if let Entry::Vacant(slot) = withheld.entry((&item.name, &item.hash)) {
                    let since = known.map_or(now, |known| known.1);
                    let one = Withheld {
                        item: item.clone(),
                        verdict,
                        since,
                        version: version.clone(),
                        client: client.clone(),
                    };
                    if verdict != Verdict::Held && !is_admitted {
                        journal.drift(&one, Approved::closest(forms, served), known.is_none(), now);
                    }
                    slot.insert(one);
                }
            }
            let relisted: HashSet<_> = items.iter().map(|item| (item.kind, &item.name)).collect();
            seen.withheld.retain(|one| {
                one.client != *client || !relisted.contains(&(one.item.kind, &one.item.name))
            });
            seen.withheld.extend(withheld.into_values());
            seen.withheld.sort_by_key(|one| one.since);
            verdicts
        })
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
