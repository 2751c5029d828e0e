//! The steps from one page of a list to its verdicts.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

use super::{Judge, Offer, Page, Role};
use crate::pins::{Approved, Company, Error, Item, Kind, Pin, Verdict, Withheld};
use crate::review::Severity;

const MOST_ITEMS: usize = 10_000;

impl Judge {
    pub(in crate::pins) fn list_at(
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
        if self.role != Role::Probe || verdicts.contains(&Verdict::FirstUse) {
            let shows = |item, verdict: Verdict| match self.role {
                Role::Guard => verdict.is_approved() && self.allows(item),
                role => role == Role::ReportOnly,
            };
            let offered = items.iter().zip(&verdicts);
            let offered = offered.map(|(item, &verdict)| (item, verdict, shows(item, verdict)));
            let offered = offered.collect();
            self.journal.listed(offered, self.version.as_deref());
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
        let pinned = self.store.change_pins(&self.server, &mut |approved| {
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
        let mut verdicts = Vec::new();
        store.change_seen(server, &mut |seen| {
            seen.version.clone_from(version);
            let known: HashMap<_, _> = seen
                .withheld
                .iter()
                .map(|one| (one.item.hash.clone(), (one.verdict, one.since)))
                .collect();
            let mut withheld = BTreeMap::new();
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
        })?;
        Ok(verdicts)
    }
}
