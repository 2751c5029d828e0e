//! The host of an HTTP/1 request, or the target of one made to a proxy.

use httparse::{EMPTY_HEADER, Request, Status};

use super::{Claim, Reading};
use crate::NamedBy;
use crate::host::split_port;

const METHODS: [&[u8]; 8] =
    [b"GET ", b"POST ", b"PUT ", b"HEAD ", b"DELETE ", b"PATCH ", b"OPTIONS ", b"CONNECT "];

pub(super) fn begins(bytes: &[u8]) -> bool {
    METHODS.iter().any(|method| bytes.starts_with(method))
}

pub(super) fn read(bytes: &[u8]) -> Reading {
    let mut headers = [EMPTY_HEADER; 128];
    let mut request = Request::new(&mut headers);
    // What was read before the head ended, or went wrong, is still filled in.
    let status = request.parse(bytes);
    if let (Some(method), Some(target), Some(_)) = (request.method, request.path, request.version) {
        if let Some(claim) = proxy_target(method, target) {
            return Reading::Named(claim);
        }
        if let Some(host) = headers.iter().find(|header| header.name.eq_ignore_ascii_case("host")) {
            let name = host.value.into();
            return Reading::Named(Claim { name, port: None, by: NamedBy::Http, is_last: false });
        }
    }
    if status == Ok(Status::Partial) { Reading::NeedsMore } else { Reading::Nameless }
}

fn proxy_target(method: &str, target: &str) -> Option<Claim> {
    let is_tunnel = method == "CONNECT";
    let (authority, usual_port) = match target.split_once("://") {
        _ if is_tunnel => (target, 443),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (rest, 80),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (rest, 443),
        _ => return None,
    };
    let without_credentials = authority.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let (name, port) = split_port(without_credentials);
    let port = Some(port.and_then(|port| port.parse().ok()).unwrap_or(usual_port));
    Some(Claim { name: name.into(), port, by: NamedBy::Proxy, is_last: is_tunnel })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_host_or_the_target() {
        let crowded = format!("GET / HTTP/1.1\r\nHost: a.example\r\n{}", "X: y\r\n".repeat(300));
        for (request, name, port) in [
            ("GET /?to=http://b.example HTTP/1.1\r\nhOsT:  a.example \r\n\r\n", "a.example", None),
            ("PROPFIND / HTTP/1.1\nHost: a.example\nCookie: unfini", "a.example", None),
            (&crowded, "a.example", None),
            ("GET http://ana:senha@a.example/x@y HTTP/1.1\r\nHost: b\r\n", "a.example", Some(80)),
            ("CONNECT [2001:db8::1]:8443 HTTP/1.1\r\n\r\n", "[2001:db8::1]", Some(8443)),
        ] {
            let Reading::Named(claim) = read(request.as_bytes()) else { panic!("{request}") };
            assert_eq!((&claim.name[..], claim.port), (name.as_bytes(), port));
        }
    }

    #[test]
    fn half_a_host_is_not_a_name() {
        assert_eq!(read(b"GET / HTTP/1.1\r\nHost: a.exam"), Reading::NeedsMore);
        assert_eq!(read(b"GET / HTTP/1.0\r\n\r\n"), Reading::Nameless);
        assert_eq!(read(b"\0\0\0\x08\x04\xd2\x16\x2f"), Reading::Nameless);
    }
}
