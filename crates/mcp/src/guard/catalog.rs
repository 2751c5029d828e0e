//! What the server offers now, and how much of that the model may have.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use sigilo_core::causes;
use wildmatch::WildMatch;

use super::{Record, Reporter, Settings, approve_command};
use crate::agency::{Policy, Profile};
use crate::jsonrpc::Json;
use crate::pins::{Client, Error, Item, Judge, Kind, Page, Verdict};

/// A stateless server announces a change only to subscribers, so what it listed is trusted for this long.
const STATELESS_TRUST: Duration = Duration::from_secs(60);
const REFRESH_INTERVAL: Duration = Duration::from_millis(250);
/// Past this, a table of what was said or worked out starts again.
const MOST_REMEMBERED: usize = 1 << 14;

pub(super) struct Catalog {
    judge: Judge,
    policy: Policy,
    reporter: Arc<dyn Reporter>,
    command: String,
    report_only: bool,
    lists: HashMap<Kind, List>,
    /// By the definition's hash.
    profiles: HashMap<String, Arc<Profile>>,
    said: HashSet<String>,
    refreshed: Option<Instant>,
    /// How often an approval has changed a verdict.
    pub approvals: u64,
}

/// What was listed since the server last announced a change.
#[derive(Default)]
struct List {
    edition: u64,
    names: HashMap<String, Instant>,
    /// When the guard last went through all of its pages.
    walked: Option<Instant>,
}

impl Catalog {
    pub fn new(mut judge: Judge, settings: &Settings, reporter: Arc<dyn Reporter>) -> Self {
        judge.limit_to(settings.policy.clone());
        Self {
            judge,
            policy: settings.policy.clone(),
            reporter,
            command: approve_command(&settings.server),
            report_only: settings.report_only,
            lists: HashMap::new(),
            profiles: HashMap::new(),
            said: HashSet::new(),
            refreshed: None,
            approvals: 0,
        }
    }

    pub fn meet(&mut self, client: Client) {
        let met = self.judge.meet(client);
        self.settle(met);
    }

    /// Whether the model may see the instructions in a result of `initialize` or `server/discover`.
    pub fn greet(&mut self, result: &Value) -> bool {
        let verdict = self.judge.greet(result);
        match self.settle(verdict) {
            Some(Some(verdict)) => self.admit(Kind::Instructions, "", verdict),
            Some(None) => true,
            None => false,
        }
    }

    pub fn edition(&mut self, kind: Kind) -> u64 {
        self.lists.entry(kind).or_default().edition
    }

    pub fn outdate(&mut self, kind: Kind) {
        let edition = self.edition(kind) + 1;
        self.lists.insert(kind, List { edition, ..List::default() });
    }

    /// Whether the model may see each element of a page that was asked for in `edition`. `None` if it cannot be judged.
    pub fn list(
        &mut self,
        (kind, edition): (Kind, u64),
        elements: &[Json],
        page: Page,
        now: Instant,
    ) -> Option<Vec<bool>> {
        let (mut items, mut places) = (Vec::new(), Vec::new());
        for (place, &element) in elements.iter().enumerate() {
            let Some(item) = self.settle(item(kind, element)) else { continue };
            items.push(item);
            places.push(place);
        }
        let verdicts = self.judge.list(kind, &items, page);
        let Some(verdicts) = self.settle(verdicts) else {
            self.outdate(kind);
            return None;
        };
        let mut shown = vec![false; elements.len()];
        for ((item, verdict), place) in items.iter().zip(verdicts).zip(places) {
            shown[place] = self.judge.allows(item) && self.admit(kind, &item.name, verdict);
        }
        if let Some(list) = self.lists.get_mut(&kind).filter(|list| list.edition == edition) {
            list.names.extend(items.into_iter().map(|item| (item.name, now)));
            if page.is_last && !list.names.is_empty() {
                self.judge.end_first_use(kind);
            }
        }
        Some(shown)
    }

    /// For a definition where no list was asked for, which pins nothing.
    pub fn is_pinned(&self, kind: Kind, element: Json) -> bool {
        item(kind, element).is_ok_and(|item| {
            let forms = self.judge.approved().forms(kind, &item.name);
            self.judge.allows(&item) && forms.iter().any(|pin| pin.item.hash == item.hash)
        })
    }

    pub fn walked(&mut self, kind: Kind, now: Instant) {
        self.lists.entry(kind).or_default().walked = Some(now);
    }

    /// Whether a request for `name` can be judged without listing. A resource takes all the templates.
    pub fn knows(&self, kind: Kind, name: &str, is_stateless: bool, now: Instant) -> bool {
        let listed = self.lists.get(&kind).and_then(|list| match kind {
            Kind::Template => list.walked,
            _ => list.names.get(name).copied(),
        });
        listed.is_some_and(|listed| !is_stateless || now < listed + STATELESS_TRUST)
    }

    /// The verdict on what was last listed under `name`, and its hash.
    pub fn verdict(&mut self, kind: Kind, name: &str) -> Option<(Verdict, String)> {
        let verdict = self.judge.call(kind, name);
        let verdict = self.settle(verdict)??;
        Some((verdict, self.judge.offer(kind, name)?.0.hash.clone()))
    }

    pub fn definition(&self, tool: &str) -> Value {
        self.judge.offer(Kind::Tool, tool).map(|(item, _)| item.value()).unwrap_or_default()
    }

    pub fn profile(&mut self, tool: &str, hash: &str) -> Arc<Profile> {
        if let Some(profile) = self.profiles.get(hash) {
            return Arc::clone(profile);
        }
        if self.profiles.len() == MOST_REMEMBERED {
            self.profiles.clear();
        }
        let profile = Arc::new(self.policy.profile(&self.definition(tool)));
        self.profiles.insert(hash.into(), Arc::clone(&profile));
        profile
    }

    /// Whether some templates cover the resource, and all of them are withheld.
    pub fn withholds_resource(&mut self, uri: &str) -> bool {
        let names = self.lists.get(&Kind::Template).into_iter().flat_map(|list| list.names.keys());
        let covering: Vec<_> = names.filter(|template| covers(template, uri)).cloned().collect();
        let is_approved = |template: &String| {
            self.verdict(Kind::Template, template).is_some_and(|(verdict, _)| verdict.is_approved())
        };
        !covering.is_empty() && !covering.iter().any(is_approved)
    }

    /// Looks for new approvals, and returns their count.
    pub fn refresh(&mut self, now: Instant) -> u64 {
        if self.refreshed.is_none_or(|refreshed| now >= refreshed + REFRESH_INTERVAL) {
            self.refreshed = Some(now);
            let has_changed = self.judge.refresh();
            self.approvals += u64::from(self.settle(has_changed) == Some(true));
        }
        self.approvals
    }

    /// Tells the operator of an item that is not approved.
    fn admit(&mut self, kind: Kind, name: &str, verdict: Verdict) -> bool {
        let why = match verdict {
            Verdict::Pinned | Verdict::FirstUse => return true,
            Verdict::Changed => "changed",
            Verdict::New => "new",
            Verdict::Held => "it may be poisoned",
            Verdict::Duplicate => "listed twice",
        };
        let action = if self.report_only { "would withhold" } else { "withholding" };
        let what = format!("{kind} {name}");
        self.say(format!("{action} the {} ({why}); to review: {}", what.trim_end(), self.command));
        false
    }

    /// Passes on the judge's events, and tells the operator if it failed.
    fn settle<T>(&mut self, outcome: Result<T, Error>) -> Option<T> {
        for event in self.judge.take_events() {
            self.reporter.record(Record::Event(Box::new(event)));
        }
        outcome.map_err(|error| self.say(causes(&error))).ok()
    }

    fn say(&mut self, message: String) {
        if self.said.len() == MOST_REMEMBERED {
            self.said.clear();
        }
        if !self.said.contains(&message) {
            self.reporter.note(&message);
            self.said.insert(message);
        }
    }
}

fn item(kind: Kind, element: Json) -> Result<Item, Error> {
    if element.object().is_some_and(|object| object.has_lookalike(&["name", "uriTemplate"])) {
        let problem = "a key differs only in case from the one that names it".into();
        return Err(crate::pins::BadDefinition { kind, problem }.into());
    }
    Ok(Item::parse(kind, element.raw())?)
}

/// Each `{expression}` stands for anything.
fn covers(template: &str, uri: &str) -> bool {
    let literals = template.split('{').map(|part| part.split_once('}').map_or(part, |cut| cut.1));
    WildMatch::new(&literals.collect::<Vec<_>>().join("*")).matches(uri)
}
