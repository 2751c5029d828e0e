//! Which addresses each name is known to have, to tell when a client's claim goes against DNS.

use std::hash::BuildHasher;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use foldhash::quality::RandomState;

use super::dns::Answer;
use crate::Host;
use crate::recent::Recent;

const PAIRS_REMEMBERED: usize = 7_000;
/// An answer speaks against other addresses for its time to live, or this long if that is longer.
const SHORTEST_LIFE: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub(crate) struct Addresses {
    /// Each name with every address that anyone was given for it, or used for it unopposed, and whether it was given.
    pairs: Recent<u64, bool>,
    /// Only fingerprints of the pairs are kept, under a key that no client knows.
    fingerprints: RandomState,
    pairs_added: usize,
    answers: Recent<Asker, Answered>,
}

/// A client, a name, and whether the answer was of IPv4 addresses. A machine may ask over one
/// family about the other, and then its address is not known.
type Asker = (Option<IpAddr>, Host, bool);

#[derive(Debug)]
struct Answered {
    since: Duration,
    until: Duration,
    address: IpAddr,
    pairs_before: usize,
}

impl Addresses {
    pub fn new() -> Self {
        Self {
            pairs: Recent::new(PAIRS_REMEMBERED),
            fingerprints: RandomState::default(),
            pairs_added: 0,
            answers: Recent::new(7_000),
        }
    }

    pub fn remember(&mut self, host: &Host, client: IpAddr, answer: &Answer, now: Duration) {
        let pairs_before = self.pairs_added;
        for &(address, lifetime) in &answer.addresses {
            self.add(host, address, true);
            if !answer.is_exhaustive || address.is_loopback() || address.is_unspecified() {
                continue;
            }
            let client = Some(client).filter(|client| client.is_ipv4() == address.is_ipv4());
            let asker = (client, host.clone(), address.is_ipv4());
            let earlier = self.answers.get(&asker).filter(|earlier| now <= earlier.until);
            let since = earlier.map_or(now, |earlier| earlier.since);
            // A name with several addresses has a pool, of which each answer shows only a part.
            if let Some(other) = earlier.map(|it| it.address).filter(|other| *other != address) {
                self.add(host, network(other), true);
                self.add(host, network(address), true);
            }
            let until = now.saturating_add(lifetime.max(SHORTEST_LIFE));
            self.answers.insert(asker, Answered { since, until, address, pairs_before });
        }
    }

    /// Whether `client` held an answer for `host` at `time`, and nothing links `server` to it.
    pub fn contradict(
        &mut self,
        host: &Host,
        (client, server): (IpAddr, IpAddr),
        time: Duration,
    ) -> bool {
        let is_paired =
            |address| self.pairs.get(&self.fingerprints.hash_one((host, address))).is_some();
        let is_answered = |client| {
            self.answers.get(&(client, host.clone(), server.is_ipv4())).is_some_and(|answer| {
                let is_remembered = self.pairs_added - answer.pairs_before < PAIRS_REMEMBERED;
                is_remembered && (answer.since..=answer.until).contains(&time)
            })
        };
        let is_contradicted = !is_paired(server)
            && !is_paired(network(server))
            && (is_answered(Some(client)) || is_answered(None));
        // Used before any answer was seen, it was cached earlier, and the client may keep it.
        if !is_contradicted {
            self.add(host, server, false);
        }
        is_contradicted
    }

    pub fn was_given(&self, host: &Host, address: IpAddr) -> bool {
        self.pairs.get(&self.fingerprints.hash_one((host, address))) == Some(&true)
    }

    fn add(&mut self, host: &Host, address: IpAddr, is_given: bool) {
        let was_given = is_given || self.was_given(host, address);
        self.pairs.insert(self.fingerprints.hash_one((host, address)), was_given);
        self.pairs_added += 1;
    }
}

/// The /24 or /48: the smallest network that is routed on its own.
fn network(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(v4) => Ipv4Addr::from_bits(v4.to_bits() >> 8 << 8).into(),
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 80 << 80).into(),
    }
}
