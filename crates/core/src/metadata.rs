//! Recognises the services at which clouds hand a machine its credentials.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use sigilo_patterns::{METADATA, entries};

static LISTED: LazyLock<(Vec<IpAddr>, Vec<&str>)> = LazyLock::new(|| {
    let addresses = entries(METADATA).filter_map(|entry| entry.parse().ok());
    let names = entries(METADATA).filter(|entry| entry.parse::<IpAddr>().is_err());
    (addresses.collect(), names.collect())
});

/// Also for an IPv6 address that carries such an IPv4 one.
pub fn is_address(address: IpAddr) -> bool {
    let is_listed = |address| LISTED.0.contains(&address);
    is_listed(address)
        || matches!(address, IpAddr::V6(v6) if embedded_ipv4(v6).any(|v4| is_listed(v4.into())))
}

/// Case and a final dot do not matter.
pub fn is_name(name: &str) -> bool {
    let name = name.trim_end_matches('.');
    LISTED.1.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}

/// Every IPv4 address to which a translator or a tunnel could deliver a packet sent to `address`.
pub fn embedded_ipv4(address: Ipv6Addr) -> impl Iterator<Item = Ipv4Addr> {
    let octets = address.octets();
    let at = |places: [usize; 4]| Ipv4Addr::from(places.map(|place| octets[place]));
    let last = at([12, 13, 14, 15]);
    let by_prefix = match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => vec![],
        // Compatible, mapped, translated, and NAT64's well-known prefix.
        [0, 0, 0, 0, 0, 0 | 0xffff, ..]
        | [0, 0, 0, 0, 0xffff, 0, ..]
        | [0x64, 0xff9b, 0, 0, 0, 0, ..] => vec![last],
        // A site's NAT64 prefix is 48, 56, 64 or 96 bits long, and octet 8 is skipped (RFC 6052).
        [0x64, 0xff9b, 1, ..] => {
            vec![at([6, 7, 9, 10]), at([7, 9, 10, 11]), at([9, 10, 11, 12]), last]
        }
        // 6to4.
        [0x2002, ..] => vec![at([2, 3, 4, 5])],
        // Teredo: the server, and the client with its bits inverted.
        [0x2001, 0, ..] => vec![at([4, 5, 6, 7]), !last],
        _ => vec![],
    };
    let is_isatap = matches!(address.segments(), [_, _, _, _, 0 | 0x200, 0x5efe, ..]);
    by_prefix.into_iter().chain(is_isatap.then_some(last))
}

/// Whether `address` is no host's own, but only a way to write or reach the IPv4 address inside it.
pub fn only_carries_ipv4(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => false,
        [0, 0, 0, 0, 0, 0 | 0xffff, ..]
        | [0, 0, 0, 0, 0xffff, 0, ..]
        | [0x64, 0xff9b, 0, 0, 0, 0, ..]
        | [0x2002, ..] => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_an_address_in_each_of_its_ipv6_forms() {
        let listed = "168.63.129.16 fd00:42::42 ::ffff:169.254.169.254 ::169.254.169.254 \
            ::ffff:0:a9fe:a9fe 64:ff9b::a9fe:a9fe 64:ff9b:1:a9fe:a9:fe00:: 64:ff9b:1::a9fe:a9fe \
            2002:a9fe:a9fe::1 2001:0:c000:201::5601:5601 2001:db8::200:5efe:a9fe:a9fe";
        let others = "169.254.169.253 ::1 2001:db8::a9fe:a9fe 64:ff9b::c000:201 fd00:ec2::253";
        for (texts, expected) in [(listed, true), (others, false)] {
            for text in texts.split_whitespace() {
                assert_eq!(is_address(text.parse().unwrap()), expected, "{text}");
            }
        }
    }

    #[test]
    fn a_name_matches_whole() {
        assert!(is_name("Metadata.Google.Internal."));
        assert!(!is_name("metadata.google.internal.example"));
    }
}
