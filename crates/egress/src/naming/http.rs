//! The host of an HTTP/1 request, or the target of one made to a proxy.

use httparse::{EMPTY_HEADER, ParserConfig, Request, Status};

use super::{Claim, Reading};
use crate::NamedBy;
use sigilo_model::baseline::split_port;

const METHODS: [&[u8]; 8] =
    [b"GET ", b"POST ", b"PUT ", b"HEAD ", b"DELETE ", b"PATCH ", b"OPTIONS ", b"CONNECT "];

pub(super) fn begins(bytes: &[u8]) -> bool {
    METHODS.iter().any(|method| bytes.starts_with(method))
}

pub(super) fn read(bytes: &[u8]) -> Reading {
    let mut headers = [EMPTY_HEADER; 128];
    let mut request = Request::new(&mut headers);
    // What was read before the head ended, or went wrong, is still filled in.
    let status = ParserConfig::default()
        .allow_multiple_spaces_in_request_line_delimiters(true)
        .ignore_invalid_headers_in_requests(true)
        .parse_request(&mut request, bytes);
    let line = request.version.and(request.method).zip(request.path);
    let header = |name: &str| {
        let mut read = headers.iter().take_while(|header| !header.name.is_empty());
        read.find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
    };
    let claim = line.and_then(|(method, target)| {
        proxy_target(method, target).or_else(|| Some(Claim::new(header("host")?, NamedBy::Http)))
    });
    let body = header("content-length")
        .and_then(|text| str::from_utf8(text).ok()?.parse().ok())
        .unwrap_or(0);
    let has_body = body > 0 || header("transfer-encoding").is_some();
    let claim = claim.map(|claim| Claim { has_body, ..claim });
    match status {
        Ok(Status::Partial) => claim.map_or(Reading::NeedsMore, Reading::Begun),
        // A body that waits for the server's consent may never be sent.
        Ok(Status::Complete(head)) if header("expect").is_some() => Reading::Whole(claim, head),
        Ok(Status::Complete(head)) if header("transfer-encoding").is_some() => {
            Reading::Chunked(claim, head)
        }
        Ok(Status::Complete(head)) => Reading::Whole(claim, head.saturating_add(body)),
        Err(_) => claim.map_or_else(|| loose_connect(bytes), Reading::Named),
    }
}

pub(super) fn read_chunk(bytes: &[u8]) -> Reading {
    match httparse::parse_chunk_size(bytes) {
        Ok(Status::Partial) => Reading::NeedsMore,
        Ok(Status::Complete((line, 0))) => Reading::Whole(None, line),
        Ok(Status::Complete((line, size))) => {
            let size = usize::try_from(size).unwrap_or(usize::MAX);
            Reading::Chunked(None, size.saturating_add(line + "\r\n".len()))
        }
        Err(_) => Reading::Nameless,
    }
}

/// Proxies take the word after `CONNECT`, whatever else is on the line.
fn loose_connect(bytes: &[u8]) -> Reading {
    let Some(rest) = bytes.trim_ascii_start().strip_prefix(b"CONNECT ") else {
        return Reading::Nameless;
    };
    let rest = rest.trim_ascii_start();
    let Some(end) = rest.iter().position(u8::is_ascii_whitespace) else {
        return Reading::NeedsMore;
    };
    let claim =
        str::from_utf8(&rest[..end]).ok().and_then(|target| proxy_target("CONNECT", target));
    claim.map_or(Reading::Nameless, Reading::Named)
}

fn proxy_target(method: &str, target: &str) -> Option<Claim> {
    let (authority, usual_port) = match target.split_once("://") {
        _ if method == "CONNECT" => (target, 443),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (rest, 80),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (rest, 443),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("ftp") => (rest, 21),
        _ => return None,
    };
    let without_credentials = authority.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let (name, port) = split_port(without_credentials);
    let port = port.and_then(|port| port.parse().ok()).unwrap_or(usual_port);
    Some(Claim { is_tunnel: method == "CONNECT", ..Claim::target(name.into(), port) })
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
            ("GET  /  HTTP/1.1\r\nOdd header\r\nHost: a.example\r\n\r\n", "a.example", None),
            (&crowded, "a.example", None),
            ("GET http://ana:senha@a.example/x@y HTTP/1.1\r\nHost: b\r\n", "a.example", Some(80)),
            ("CONNECT [2001:db8::1]:8443 HTTP/1.1\r\n\r\n", "[2001:db8::1]", Some(8443)),
            ("CONNECT a.example:8443 stray words HTTP/1.1\r\n\r\n", "a.example", Some(8443)),
            ("CONNECT a.example:8443 HTTP/1.1 stray\r\n\r\n", "a.example", Some(8443)),
            ("CONNECT  a.example:8443\thttp/1.0\r\n\r\n", "a.example", Some(8443)),
            ("CONNECT a.example:8443\r\n\r\n", "a.example", Some(8443)),
        ] {
            let (Reading::Named(claim) | Reading::Begun(claim) | Reading::Whole(Some(claim), _)) =
                read(request.as_bytes())
            else {
                panic!("{request}")
            };
            assert_eq!((&claim.name[..], claim.port), (name.as_bytes(), port));
        }
    }

    #[test]
    fn half_a_host_is_not_a_name() {
        assert_eq!(read(b"GET / HTTP/1.1\r\nHost: a.exam"), Reading::NeedsMore);
        assert_eq!(read(b"CONNECT \ta.exam"), Reading::NeedsMore);
        assert_eq!(read(b"GET / HTTP/1.0\r\n\r\n"), Reading::Whole(None, 18));
        assert_eq!(read(b"\0\0\0\x08\x04\xd2\x16\x2f"), Reading::Nameless);
    }
}
