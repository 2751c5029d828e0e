use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use sigilo_http::{Destination, Policy, masked_url};
use sigilo_redact::Redactor;

use crate::{assert_hosts, code};

const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 \
    172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 \
    198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 ::/127 100::/63 2001::/23 2001:db8::/32 3fff::/20 \
    5f00::/16 fc00::/7 fe80::/9 ff00::/8 64:ff9b:1::/48";

fn ranges() -> Vec<IpNet> {
    NOT_PUBLIC.split_whitespace().map(|range| range.parse().unwrap()).collect()
}

fn at(policy: &Policy, address: IpAddr) -> &'static str {
    code(policy.judge_answer(&Destination::new("site.test", 443).unwrap(), None, &[address]))
}

#[test]
fn each_range_is_refused_from_end_to_end_and_no_further() {
    let (policy, ranges) = (Policy::default(), ranges());
    for range in &ranges {
        for end in [range.network(), range.broadcast()] {
            assert_eq!(at(&policy, end), "not_public", "{end}");
        }
        let IpNet::V4(range) = range else { continue };
        let (first, last) = (range.network().to_bits(), range.broadcast().to_bits());
        for outside in [first.wrapping_sub(1), last.wrapping_add(1)] {
            let outside = IpAddr::from(Ipv4Addr::from(outside));
            let is_public = !ranges.iter().any(|range| range.contains(&outside));
            assert_eq!(at(&policy, outside) == "allowed", is_public, "{outside}");
        }
    }
    assert_hosts(&policy, None, "allowed", "[2606:2800::1] [2001:200::1] [2001:db9::1]");
}

fn spellings(address: Ipv4Addr) -> Vec<String> {
    let ([a, b, c, d], bits) = (address.octets(), address.to_bits());
    let wide = |letter: char| char::from_u32(letter as u32 + 0xfee0).unwrap();
    let in_ipv6 =
        |high: u128, shift: u32| format!("[{}]", Ipv6Addr::from(high | u128::from(bits) << shift));
    vec![
        format!("{address}."),
        format!("{bits}"),
        format!("0{bits:o}"),
        format!("0X{bits:X}"),
        format!("00{a:o}.0x{b:x}.{c}.0{d:o}"),
        format!("{a}.{}", bits & 0xff_ffff),
        format!("{a}.{b}.{}", bits & 0xffff),
        format!("{a}。{b}．{c}｡{d}"),
        format!("site.test:80@{address}:0080"),
        format!("{a}.\t{b}.{c}\n.{d}"),
        address.to_string().chars().map(wide).collect(),
        address.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
        format!("[::FFFF:{address}]"),
        format!("[::ffff:0:{address}]"),
        format!("[64:ff9b::{address}]"),
        format!("[2606:2800::5efe:{address}]"),
        in_ipv6(0, 0),
        in_ipv6(0x2002 << 112 | 1, 80),
    ]
}

#[test]
fn every_spelling_of_an_address_gets_its_verdict() {
    let mut random = fastrand::Rng::with_seed(7);
    let denying = Policy::builder().deny(["128.0.0.0/2"]).allow_private(["10.0.0.0/9"]);
    let mut seen = std::collections::BTreeSet::new();
    for policy in [Policy::default(), denying.build().unwrap()] {
        for range in ranges().into_iter().chain(["0.0.0.0/0".parse().unwrap(); 20]) {
            let IpNet::V4(range) = range else { continue };
            for _ in 0..8 {
                let host = random.u32(2..) & range.hostmask().to_bits();
                let address = Ipv4Addr::from(range.network().to_bits() | host);
                let expected = at(&policy, address.into());
                seen.insert(expected);
                for host in spellings(address) {
                    let verdict = policy.judge_url(&format!("http://{host}/"), None);
                    assert_eq!(code(verdict), expected, "{host} is {address}");
                }
            }
        }
    }
    assert!(seen.is_superset(&["allowed", "denied", "not_public"].into()));
}

#[test]
fn nothing_opens_metadata_or_the_unspecified_address() {
    let open =
        Policy::builder().allow_private(["0.0.0.0/0", "::/0"]).report_only().build().unwrap();
    assert_hosts(&open, None, "allowed", "10.0.0.8 [fd00::1] 169.254.169.253 localhost");
    assert_hosts(&open, None, "not_public", "0 [::] [::ffff:0.0.0.0]");
    let metadata = "169.254.170.2 169.254.170.23 169.254.42.42 168.63.129.16 100.100.100.200 \
        192.0.0.192 [fd00:ec2::254] [fd00:ec2::23] [fd20:ce::254] [fd00:42::42] \
        [2001:0:808:808::5601:5601] Metadata.Google.Internal. metadata";
    assert_hosts(&open, None, "metadata", metadata);
    for host in spellings(Ipv4Addr::new(169, 254, 169, 254)) {
        assert_eq!(code(open.judge_url(&format!("http://{host}/"), None)), "metadata", "{host}");
    }
}

#[test]
fn odd_urls_are_refused_with_a_reason() {
    let policy = Policy::default();
    assert_hosts(&policy, None, "not_public", "localhost LOCALHOST. app.localhost ⓛocalhost");
    assert_hosts(
        &policy,
        None,
        "invalid",
        "[fe80::1%25eth0] 127.0.0.1.. .site.test 1.2.3.4.5 a:99999",
    );
    assert_hosts(&policy, None, "ambiguous", r"site.test\@10.0.0.8");
    assert_hosts(&policy, None, "port", "site.test:0 site.test:22 site.test:8080");
    assert_hosts(&policy, None, "allowed", r"site.test/a\b localhost.site.test 10.0.0.8@site.test");
    for url in ["file:///etc/hostname", "gopher://site.test:80/", "data:,x", "site.test:443"] {
        assert_eq!(code(policy.judge_url(url, None)), "scheme", "{url}");
    }
}

#[test]
fn jumbled_urls_never_pass_for_another_host_or_show_a_password() {
    let mut random = fastrand::Rng::with_seed(11);
    let policy = Policy::builder().allow(["site.test"]).build().unwrap();
    let pieces =
        ["site.test", "other.test", "@", ":", "/", "\\", "#", "?", ".", "%2e", "[", "é", "80"];
    let (redactor, mut passed) = (Redactor::default(), 0);
    for _ in 0..5000 {
        let tail: String =
            (0..random.usize(1..6)).map(|_| random.choice(pieces).unwrap()).collect();
        let url = format!("https://ana:tigre@{tail}");
        assert!(!masked_url(&redactor, &url).contains("tigre"), "{url}");
        if !policy.judge_url(&url, None).is_refused() {
            let authority = tail.split(['/', '?', '#']).next().unwrap();
            let host = authority.rsplit('@').next().unwrap().split(':').next().unwrap();
            assert_eq!(host.replace("%2e", ".").trim_end_matches('.'), "site.test", "{url}");
            passed += 1;
        }
    }
    assert!(passed > 100);
}
