//! How many alerts and sums stand on their own in one period, before the rest are collapsed.

use foldhash::HashMap;

use crate::{AlertReason, Novel, Owner, Service};

const ALERTS_PER_DOMAIN: u32 = 10;
const ALERTS_PER_KIND: u32 = 30;
/// Over all owners, of whom a forged source address can make any number.
const ALERTS_PER_REASON: u32 = 300;
/// Over all owners. These reach only the ledger, so there may be many more.
const DIGESTED: u32 = 1_000;
const SUMS_OF_FLOODS: u32 = 1_000;
const SUMS_UNDER_WILDCARDS: u32 = 20_000;

/// A flood of one kind takes nothing from another kind's share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub owner: Owner,
    pub reason: AlertReason,
    pub is_lookup: bool,
}

/// The tables grow only when something is granted, which bounds them.
#[derive(Debug, Default)]
pub(super) struct Quota {
    by_domain: HashMap<(Kind, String), u32>,
    by_kind: HashMap<Kind, u32>,
    by_reason: HashMap<(AlertReason, bool), u32>,
    digested: u32,
    sums: [u32; 2],
}

impl Kind {
    pub fn of(novel: &Novel) -> Self {
        let is_lookup = novel.endpoint.service == Service::Lookup;
        Self { owner: novel.contact.owner.clone(), reason: novel.reason, is_lookup }
    }
}

impl Quota {
    pub fn grant_alert(&mut self, novel: &Novel) -> bool {
        if novel.digest {
            return take(&mut self.digested, DIGESTED);
        }
        let kind = Kind::of(novel);
        let reason = (kind.reason, kind.is_lookup);
        if self.by_reason.get(&reason) == Some(&ALERTS_PER_REASON)
            || self.by_kind.get(&kind) == Some(&ALERTS_PER_KIND)
        {
            return false;
        }
        let domain = (kind.clone(), novel.endpoint.host.domain().to_owned());
        take(self.by_domain.entry(domain).or_default(), ALERTS_PER_DOMAIN)
            && take(self.by_kind.entry(kind).or_default(), ALERTS_PER_KIND)
            && take(self.by_reason.entry(reason).or_default(), ALERTS_PER_REASON)
    }

    /// For an endpoint that has neither an entry nor an alert of its own.
    pub fn grant_sum(&mut self, is_allowed: bool) -> bool {
        let most = if is_allowed { SUMS_UNDER_WILDCARDS } else { SUMS_OF_FLOODS };
        take(&mut self.sums[usize::from(is_allowed)], most)
    }
}

fn take(used: &mut u32, most: u32) -> bool {
    let has_room = *used < most;
    *used += u32::from(has_room);
    has_room
}
