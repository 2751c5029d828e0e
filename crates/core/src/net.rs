//! Addresses as people type them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

/// Takes `PORT`, `:PORT` and `localhost:PORT`, which are all on loopback, or an address with its port.
pub fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    match port.parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().map_err(|_| "write the address like 8940 or 127.0.0.1:8940"),
    }
}

/// Whether a host, as a URL spells it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_alone_is_on_loopback() {
        for text in ["9", ":9", "localhost:9", "127.0.0.1:9"] {
            assert_eq!(listen_address(text), Ok(([127, 0, 0, 1], 9).into()), "{text}");
        }
        assert_eq!(listen_address("[::]:9").unwrap().to_string(), "[::]:9");
        for text in ["", "localhost", "65536", "example.com:9", "::1:9"] {
            assert!(listen_address(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_this_machine_is_loopback() {
        assert!(
            ["LocalHost", "127.9.0.1", "[::1]", "[::ffff:127.0.0.1]"].into_iter().all(is_loopback)
        );
        assert!(!["localhost.example", "0.0.0.0", "[::]", ""].into_iter().any(is_loopback));
    }
}
