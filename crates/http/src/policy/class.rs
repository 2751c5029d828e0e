//! Tells public addresses from the rest.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;
use sigilo_core::metadata::{embedded_ipv4, only_carries_ipv4};
use sigilo_patterns::{SPECIAL_ADDRESSES, entries};

const GLOBAL_UNICAST: IpNet =
    IpNet::new_assert(IpAddr::V6(Ipv6Addr::new(0x2000, 0, 0, 0, 0, 0, 0, 0)), 3);

static SPECIAL: LazyLock<Vec<(IpNet, Class)>> = LazyLock::new(|| {
    let parse = |entry: &str| {
        let (range, class) = entry.split_once(' ')?;
        Some((range.parse().ok()?, Class::named(class)?))
    };
    entries(SPECIAL_ADDRESSES).map(|entry| parse(entry).expect("a range and a class")).collect()
});

/// A kind of address that is not public.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Class {
    /// `0.0.0.0` and `::`, which reach the machine itself. No setting opens them.
    Unspecified,
    /// `127.0.0.0/8` and `::1`.
    Loopback,
    /// The ranges of RFC 1918, carrier-grade NAT's `100.64.0.0/10`, and IPv6's `fc00::/7` and `fec0::/10`.
    Private,
    /// `169.254.0.0/16` and `fe80::/10`.
    LinkLocal,
    /// `224.0.0.0/4` and `ff00::/8`.
    Multicast,
    /// The ranges set aside for examples, such as `192.0.2.0/24` and `2001:db8::/32`.
    Documentation,
    /// Any other special range, such as `240.0.0.0/4`, and the rest of IPv6 outside `2000::/3`.
    Reserved,
}

impl Class {
    /// `None` for a public address. Any IPv4 address inside it is the caller's to judge.
    pub(super) fn of(address: IpAddr) -> Option<Self> {
        let listed = SPECIAL.iter().find(|(range, _)| range.contains(&address));
        let is_unassigned = address.is_ipv6() && !GLOBAL_UNICAST.contains(&address);
        listed.map(|&(_, class)| class).or(is_unassigned.then_some(Self::Reserved))
    }

    /// Whether all of `range` lies in one listed range.
    pub(super) fn covers(range: &IpNet) -> bool {
        SPECIAL.iter().any(|(special, _)| special.contains(range))
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "unspecified" => Self::Unspecified,
            "loopback" => Self::Loopback,
            "private" => Self::Private,
            "link-local" => Self::LinkLocal,
            "multicast" => Self::Multicast,
            "documentation" => Self::Documentation,
            "reserved" => Self::Reserved,
            _ => return None,
        })
    }
}

/// Every address at which a packet sent to `address` could arrive.
pub(super) fn arrivals(address: IpAddr) -> impl Iterator<Item = IpAddr> {
    let v6 = match address {
        IpAddr::V4(_) => None,
        IpAddr::V6(v6) => Some(v6),
    };
    let own = (!v6.is_some_and(only_carries_ipv4)).then_some(address);
    v6.into_iter().flat_map(embedded_ipv4).map(IpAddr::from).chain(own)
}

impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Unspecified => "an unspecified",
            Self::Loopback => "a loopback",
            Self::Private => "a private",
            Self::LinkLocal => "a link-local",
            Self::Multicast => "a multicast",
            Self::Documentation => "a documentation",
            Self::Reserved => "a reserved",
        })
    }
}
