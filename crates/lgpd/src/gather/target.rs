//! The destination that an incident is about.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use url::{Host, Url};

use crate::Error;

#[derive(Debug, PartialEq)]
pub(super) struct Target {
    /// In lower case and punycode, as events have it.
    pub host: String,
    pub port: Option<u16>,
}

impl Target {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim().replace("[.]", ".");
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self { host: address.to_canonical().to_string(), port: None });
        }
        let rest = text.split_once("://").map_or(&*text, |(_, rest)| rest).trim_start_matches("*.");
        // A scheme with no default port keeps whichever is written.
        let url = Url::parse(&format!("target://{rest}")).map_err(|_| Error::BadDestination)?;
        let host = url.host_str().and_then(|host| Host::parse(host.trim_end_matches('.')).ok());
        let host = match host.ok_or(Error::BadDestination)? {
            Host::Ipv6(address) => address.to_canonical().to_string(),
            host => host.to_string(),
        };
        Ok(Self { host, port: url.port() })
    }

    /// Whether `host` is this one or a name under it.
    pub fn covers(&self, host: &str) -> bool {
        host.strip_suffix(&self.host).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.port, self.host.contains(':')) {
            (None, _) => formatter.write_str(&self.host),
            (Some(port), true) => write!(formatter, "[{}]:{port}", self.host),
            (Some(port), false) => write!(formatter, "{}:{port}", self.host),
        }
    }
}

/// What a destination is called: its host, or else its address.
pub(super) fn name(host: Option<&str>, ip: Option<IpAddr>) -> String {
    let host = host.map(|host| {
        host.strip_prefix('[')
            .and_then(|it| it.strip_suffix(']'))
            .filter(|it| it.parse::<Ipv6Addr>().is_ok())
            .unwrap_or(host)
    });
    host.map(String::from).or(ip.map(|ip| ip.to_string())).unwrap_or_else(|| "?".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_reads_the_same_however_it_is_pasted() {
        for (typed, read) in [
            (" Collect.Example. ", "collect.example"),
            ("collect[.]example", "collect.example"),
            ("*.collect.example", "collect.example"),
            ("collect.example:443/tcp", "collect.example:443"),
            ("https://user:word@collect.example/up?id=1", "collect.example"),
            ("ação.example", "xn--ao-siap.example"),
            ("2001:DB8:0::1", "2001:db8::1"),
            ("[2001:db8::1]:8443", "[2001:db8::1]:8443"),
            ("198.51.100.7:80", "198.51.100.7:80"),
        ] {
            let target = Target::parse(typed).unwrap();
            assert_eq!(target.to_string(), read);
            assert_eq!(Target::parse(read).unwrap(), target);
        }
        for typed in ["", "two words", "host:99999", "https://"] {
            assert!(Target::parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_name_covers_those_under_it_only() {
        let target = Target::parse("collect.example").unwrap();
        assert!(target.covers("a.collect.example") && !target.covers("recollect.example"));
    }
}
