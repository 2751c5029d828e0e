//! Definitions that changed, and what became of them.

use jiff::Timestamp;
use sigilo_core::event::{Body, Code, Definition, Event, ItemKind, ListedItem, PinVerdict};
use sigilo_model::definition::Item;

use super::table::{Table, clip, clip_code};

const MOST_FORMS: usize = 20;
const MOST_TEXT: usize = 16 << 20;

#[derive(Debug, Default)]
pub struct Changes {
    /// Each item's changes, oldest first.
    pub items: Table<Offer, Vec<Change>, 5_000>,
    /// By the hash that the text really has.
    pub definitions: foldhash::HashMap<String, Item>,
    text: usize,
}

/// Something that a server offers to the model.
#[derive(Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Offer {
    pub machine: String,
    pub server: String,
    pub item: Code<ItemKind>,
    pub name: String,
}

#[derive(Debug)]
pub struct Change {
    pub time: Timestamp,
    pub before: Option<String>,
    pub after: Option<String>,
    pub versions: Option<(String, String)>,
    pub fate: Fate,
    /// A model saw it before it was approved.
    pub was_shown: bool,
}

#[derive(Debug, Eq, PartialEq)]
pub enum Fate {
    Waiting,
    /// The time is absent if only the pins tell of the approval.
    Approved {
        time: Option<Timestamp>,
        by: Option<String>,
    },
    /// The server has offered another form since.
    Replaced,
}

impl Changes {
    pub fn note(&mut self, event: &Event) {
        match &event.body {
            Body::Drift(drift) => {
                let versions = drift.version_before.as_deref().zip(drift.version_after.as_deref());
                let change = Change {
                    before: drift.before.as_deref().map(clip),
                    versions: versions.map(|(before, after)| (clip(before), clip(after))),
                    ..Change::new(event.time, drift.after.as_deref())
                };
                self.push(Offer::of(event, &drift.item, &drift.name), change);
            }
            Body::Approval(approval) => {
                let offer = Offer::of(event, &approval.item, &approval.name);
                let forms = self.items.rows.get_mut(&offer).into_iter().flatten();
                for change in forms.filter(|change| change.is_of(&approval.hash)) {
                    if !matches!(change.fate, Fate::Approved { time: Some(_), .. }) {
                        let by = approval.actor.by.as_deref().map(clip);
                        change.fate = Fate::Approved { time: Some(event.time), by };
                    }
                }
            }
            Body::Listed(listed) => listed.items.iter().for_each(|item| self.listed(event, item)),
            _ => {}
        }
    }

    /// Those of the period, and older ones that still wait. The waiting come first, then the newest.
    pub fn sorted(&self) -> Vec<(&Offer, &Change)> {
        let rows = self.items.rows.iter();
        let mut all: Vec<_> =
            rows.flat_map(|(offer, forms)| forms.iter().map(move |it| (offer, it))).collect();
        all.sort_by_key(|(offer, it)| {
            (it.fate != Fate::Waiting, std::cmp::Reverse(it.time), *offer)
        });
        all
    }

    /// Forgets what was settled before `since`, and what came from `until` on.
    pub(super) fn narrow(&mut self, since: Timestamp, until: Timestamp) {
        self.items.rows.retain(|_, forms| {
            forms.retain(|change| match change.fate {
                _ if change.time >= until => false,
                Fate::Waiting => true,
                Fate::Approved { time: Some(time), .. } => time >= since,
                _ => change.time >= since,
            });
            !forms.is_empty()
        });
    }

    pub(super) fn define(&mut self, stored: &Definition) {
        if self.text < MOST_TEXT
            && !self.definitions.contains_key(&stored.hash)
            && let Some(Ok(item)) = stored.item.known().map(|kind| Item::parse(kind, &stored.json))
        {
            self.text += item.json.len();
            self.definitions.insert(item.hash.clone(), item);
        }
    }

    fn listed(&mut self, event: &Event, listed: &ListedItem) {
        let offer = Offer::of(event, &listed.item, &listed.name);
        let is_approved = listed.is_approved();
        let mut is_known = false;
        for change in self.items.rows.get_mut(&offer).into_iter().flatten() {
            let is_same = change.is_of(&listed.hash);
            is_known |= is_same;
            change.was_shown |= is_same && listed.shown && !is_approved;
            change.fate = match change.fate {
                Fate::Approved { .. } => continue,
                _ if !is_same => Fate::Replaced,
                _ if is_approved => Fate::Approved { time: None, by: None },
                _ => Fate::Waiting,
            };
        }
        // What is held at first use has no `drift` event, and that of an old change may have been pruned.
        if !is_known
            && matches!(
                listed.verdict.known(),
                Some(PinVerdict::Held | PinVerdict::Changed | PinVerdict::New)
            )
        {
            let change = Change::new(event.time, Some(&listed.hash));
            self.push(offer, Change { was_shown: listed.shown, ..change });
        }
    }

    fn push(&mut self, offer: Offer, mut change: Change) {
        let Some(forms) = self.items.row(offer) else { return };
        let is_repeat =
            |known: &mut Change| known.fate == Fate::Waiting && known.after == change.after;
        if let Some(known) = forms.pop_if(is_repeat) {
            (change.time, change.was_shown) = (known.time, known.was_shown);
        }
        let waiting = forms.iter_mut().filter(|known| known.fate == Fate::Waiting);
        waiting.for_each(|known| known.fate = Fate::Replaced);
        forms.push(change);
        if forms.len() > MOST_FORMS {
            forms.remove(0);
            self.items.refused += 1;
        }
    }
}

impl Offer {
    fn of(event: &Event, item: &Code<ItemKind>, name: &str) -> Self {
        let server = clip(event.origin.server.as_deref().unwrap_or_default());
        Self {
            machine: clip(&event.origin.machine),
            server,
            item: clip_code(item),
            name: clip(name),
        }
    }
}

impl Change {
    fn new(time: Timestamp, after: Option<&str>) -> Self {
        let after = after.map(clip);
        Self { time, before: None, after, versions: None, fate: Fate::Waiting, was_shown: false }
    }

    fn is_of(&self, hash: &str) -> bool {
        self.after.as_deref() == Some(hash)
    }
}
