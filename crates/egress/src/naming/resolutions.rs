//! Remembers who asked for which name, and which addresses they were given.

use std::hash::Hash;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::ResolverFiles;
use super::addresses::Addresses;
use super::dns::Message;
use crate::hosts::Hosts;
use crate::recent::Recent;
use crate::{Host, NamedBy, Owner};

/// Clients keep using an address long after its time to live.
const GRACE: Duration = Duration::from_secs(3600);
/// How long a lookup takes at most, with everything that a resolver does on its behalf.
const ONE_LOOKUP: Duration = Duration::from_secs(5);
/// How many other names of one address are kept.
const MOST_OTHERS: usize = 4;
/// Several hundred programs' cookies.
const MOST_OPTION_BYTES: usize = 16 << 10;

/// The names of one address, the latest first, each with when to stop believing it.
type Names = Vec<(Host, Duration)>;
/// The last query's options, and the bytes of all that differed from those before them.
type Options = (Box<[u8]>, usize);

#[derive(Debug)]
pub(crate) struct Resolutions {
    /// Whose flow is being read, where processes are known. It then stands for the client's address.
    pub owner: Option<Owner>,
    pub files: ResolverFiles,
    /// By client and resolver.
    options: Recent<(Asker, IpAddr), Options>,
    answers: Recent<(Asker, IpAddr), Names>,
    any_answers: Recent<IpAddr, Names>,
    /// By client socket and message id, so that a repeat or a response is not another lookup.
    queries: Recent<(SocketAddr, u16), (Host, Duration)>,
    /// When each resolver was last asked for each name, and for any.
    asked_of: Recent<(IpAddr, Option<Host>), Duration>,
    /// By the target of a CNAME, the name that led to it.
    aliases: Recent<Host, (Host, Duration)>,
    addresses: Addresses,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Asker {
    Address(IpAddr),
    Process(Box<Owner>),
}

/// A lookup, seen for the first time.
#[derive(Debug)]
pub(crate) struct Asked {
    pub host: Host,
    /// A step in resolving some other lookup, rather than a name that an agent chose.
    pub is_derived: bool,
}

impl Resolutions {
    pub fn new() -> Self {
        Self {
            owner: None,
            files: ResolverFiles::default(),
            options: Recent::new(448),
            answers: Recent::new(7_000),
            any_answers: Recent::new(7_000),
            queries: Recent::new(3_500),
            asked_of: Recent::new(3_500),
            aliases: Recent::new(3_500),
            addresses: Addresses::new(),
        }
    }

    pub fn observe(
        &mut self,
        message: &Message<'_>,
        (client, resolver): (SocketAddr, SocketAddr),
        now: Duration,
        hosts: &mut Hosts,
    ) -> Option<Asked> {
        let host = hosts.get(&message.question)?;
        let is_recent = |then: &Duration| now.abs_diff(*then) <= ONE_LOOKUP;
        let original = self.aliases.get(&host).filter(|(_, then)| is_recent(then));
        let original = original.map(|(original, _)| original.clone());
        if message.is_response {
            self.remember(message, original.as_ref().unwrap_or(&host), client.ip(), now, hosts);
        }
        let earlier = self.queries.insert((client, message.id), (host.clone(), now));
        if earlier.is_some_and(|(earlier, then)| earlier == host && is_recent(&then)) {
            return None;
        }
        // A forwarder repeats the name that it was asked for; a recursive resolver asks for
        // others too, but without asking for recursion.
        let is_relayed =
            self.asked_of.get(&(client.ip(), Some(host.clone()))).is_some_and(is_recent)
                || (!message.wants_recursion && self.asked_of.get(&(client.ip(), None)).is_some());
        if client.ip() != resolver.ip() {
            self.asked_of.insert((resolver.ip(), Some(host.clone())), now);
            self.asked_of.insert((resolver.ip(), None), now);
        }
        Some(Asked { is_derived: is_relayed || original.is_some() || host.is_reverse(), host })
    }

    /// The name that most recently led `client`, or failing that anyone, to `server`. An answer
    /// that is in use is kept, however many others follow it.
    pub fn name(
        &mut self,
        client: IpAddr,
        server: IpAddr,
        now: Duration,
    ) -> Option<(Host, NamedBy)> {
        let latest = |names: Option<&Names>, by| Some((believed(names, now).next()?.clone(), by));
        let own = (self.asker(client), server);
        latest(self.answers.touch(&own).as_deref(), NamedBy::Dns)
            .or_else(|| latest(self.any_answers.touch(&server).as_deref(), NamedBy::DnsGuess))
    }

    /// The names that would have fitted as well as the one that DNS suggested.
    pub fn others(
        &self,
        (host, by): &(Host, NamedBy),
        (client, server): (IpAddr, IpAddr),
        now: Duration,
    ) -> Vec<Host> {
        let names = match by {
            NamedBy::Dns => self.answers.get(&(self.asker(client), server)),
            NamedBy::DnsGuess => self.any_answers.get(&server),
            _ => None,
        };
        believed(names, now).filter(|other| *other != host).cloned().collect()
    }

    /// Whether anybody was given the address for this name, for another in its domain, or for its search form.
    pub fn was_given(&self, host: &Host, address: IpAddr) -> bool {
        let is_kin = |(other, _): &(Host, _)| {
            let domain =
                other.as_str().strip_prefix(host.as_str()).and_then(|it| it.strip_prefix('.'));
            other.domain() == host.domain()
                || domain.is_some_and(|it| self.files.is_search_domain(it))
        };
        address.is_loopback()
            || self.files.listed.contains(&address)
            || self.addresses.was_given(host, address)
            || self.any_answers.get(&address).into_iter().flatten().any(is_kin)
    }

    /// Whether the query takes data out: by itself, or since its options keep changing. `sent` is its length before any
    /// clipping.
    pub fn carries_data(
        &mut self,
        message: &Message<'_>,
        (client, resolver): (IpAddr, IpAddr),
        sent: usize,
    ) -> bool {
        let options = message.extra();
        if message.carries_more(sent) {
            return true;
        }
        if message.is_response
            || options.is_empty()
            || resolver.is_loopback()
            || self.files.resolvers.contains(&resolver)
        {
            return false;
        }
        let key = (self.asker(client), resolver);
        let (last, total) = self.options.remove(&key).unwrap_or_default();
        let new = if *last == *options { 0 } else { options.len() };
        self.options.insert(key, (options.into(), total + new));
        new > 0 && total + new > MOST_OPTION_BYTES
    }

    /// Whether the answers that the client was given for `host` speak against the server's address.
    pub fn contradict(
        &mut self,
        host: &Host,
        (client, server): (IpAddr, IpAddr),
        time: Duration,
        may_be_outer: bool,
    ) -> bool {
        // The address of a name that was looked up, and so judged, may serve the rest of its
        // domain, and is where an encrypted hello for it goes under another name.
        let is_explained = |(other, _): &(Host, _)| may_be_outer || other.domain() == host.domain();
        !server.is_loopback()
            && self.addresses.contradict(host, (client, server), time)
            && !self.any_answers.get(&server).into_iter().flatten().any(is_explained)
    }

    pub fn has_resolved(&self, client: IpAddr, server: IpAddr) -> bool {
        self.answers.get(&(self.asker(client), server)).is_some()
    }

    /// Keeps an answer to a process that is not watched, as a guess for those that are.
    pub fn overhear(
        &mut self,
        response: &Message<'_>,
        client: IpAddr,
        now: Duration,
        hosts: &mut Hosts,
    ) {
        if let Some(host) = hosts.get(&response.question) {
            self.remember(response, &host, client, now, hosts);
        }
    }

    fn asker(&self, client: IpAddr) -> Asker {
        self.owner.clone().map_or(Asker::Address(client), |owner| Asker::Process(owner.into()))
    }

    fn remember(
        &mut self,
        response: &Message<'_>,
        host: &Host,
        client: IpAddr,
        now: Duration,
        hosts: &mut Hosts,
    ) {
        let answer = response.answer();
        self.addresses.remember(host, client, &answer, now);
        for alias in answer.aliases.iter().filter_map(|alias| hosts.get(alias)) {
            self.aliases.insert(alias, (host.clone(), now));
        }
        // Blocking resolvers answer with a loopback address, which would misname every local flow.
        for (address, lifetime) in answer.addresses.into_iter().filter(|(ip, _)| !ip.is_loopback())
        {
            let latest = (host.clone(), now.saturating_add(lifetime + GRACE));
            let own = (self.asker(client), address);
            put_first(&mut self.answers, own, latest.clone());
            put_first(&mut self.any_answers, address, latest);
        }
    }
}

fn believed(names: Option<&Names>, now: Duration) -> impl Iterator<Item = &Host> {
    names.into_iter().flatten().filter(move |(_, expiry)| now <= *expiry).map(|(host, _)| host)
}

fn put_first<K: Hash + Eq>(table: &mut Recent<K, Names>, key: K, latest: (Host, Duration)) {
    let Some(names) = table.touch(&key) else { return drop(table.insert(key, vec![latest])) };
    names.retain(|(host, _)| *host != latest.0);
    names.truncate(MOST_OTHERS);
    names.reserve_exact(1);
    names.insert(0, latest);
}
