//! What the machine's own resolver is set up to do.

use std::net::IpAddr;

use foldhash::HashSet;

/// Domains that nobody can register, so that a lookup under one reaches no stranger's server.
const PRIVATE: [&str; 5] = ["local", "internal", "localdomain", "lan", "home.arpa"];

#[derive(Clone, Debug, Default)]
pub(crate) struct ResolverFiles {
    /// Addresses that need no lookup.
    pub listed: HashSet<IpAddr>,
    pub resolvers: HashSet<IpAddr>,
    search_domains: Vec<String>,
}

impl ResolverFiles {
    pub fn parse(hosts: &str, resolv_conf: &str) -> Self {
        let values = |keys: &'static [&str]| {
            let lines = resolv_conf.lines().map(str::split_whitespace);
            lines.filter_map(|mut words| keys.contains(&words.next()?).then_some(words)).flatten()
        };
        Self {
            listed: hosts
                .lines()
                .filter_map(|line| line.split_whitespace().next()?.parse().ok())
                .collect(),
            resolvers: values(&["nameserver"]).filter_map(|address| address.parse().ok()).collect(),
            search_domains: values(&["search", "domain"])
                .map(|it| it.trim_matches('.').to_lowercase())
                .collect(),
        }
    }

    /// A container has search domains of its own, so any private one counts.
    pub fn is_search_domain(&self, domain: &str) -> bool {
        let is_under = |zone| {
            domain.strip_suffix(zone).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        PRIVATE.into_iter().any(is_under) || self.search_domains.iter().any(|own| own == domain)
    }
}
