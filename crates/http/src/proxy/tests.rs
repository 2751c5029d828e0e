use std::net::SocketAddr;

use super::message::{Framing, Request, chunk_size, head_length};
use super::{Failure, dial};

#[test]
fn a_rewritten_request_has_one_host_one_framing_and_nothing_for_the_proxy() {
    let lines = [
        "Host: other.example",
        "Content-Length: 5",
        "content-length: 6",
        "Content-Length: +5",
        "Content-Length : 5",
        "Transfer-Encoding: chunked",
        "Transfer-Encoding: gzip, chunked",
        "Connection: content-length, x-hop",
        "X-Hop: 1",
        "Proxy-Authorization: a",
        " folded",
        "Accept: */*",
        "X-Odd: a\rb",
        "TE: trailers",
    ];
    let (mut random, mut passed) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..20_000 {
        let chosen: Vec<_> =
            (0..random.usize(..5)).map(|_| random.choice(lines).unwrap()).collect();
        let end = random.choice(["\r\n", "\n"]).unwrap();
        let text = [&["POST http://A.example/%2e./x?q='#f HTTP/1.1"], &chosen[..], &["", ""]]
            .concat()
            .join(end);
        assert_eq!(head_length(text.as_bytes(), random.usize(..text.len())), Some(text.len()));
        let Ok(Request { plain: Some(plain), .. }) = Request::parse(text.as_bytes()) else {
            continue;
        };
        let head = String::from_utf8(plain.head).unwrap();
        assert!(head.starts_with("POST /%2e./x?q=' HTTP/1.1\r\nHost: a.example\r\n"), "{head}");
        let count = |word| head.to_lowercase().matches(word).count();
        let framings = count("content-length") + count("transfer-encoding");
        assert_eq!(framings, usize::from(plain.framing != Framing::Length(0)), "{head}");
        assert_eq!((count("host:"), count("proxy-"), count("\r")), (1, 0, count("\n")), "{head}");
        let has = |line| chosen.contains(&line);
        let stated = [lines[1], lines[2], lines[5]].into_iter().filter(|line| has(line)).count();
        assert!(
            stated == framings && ![3, 4, 6, 10, 12].iter().any(|&at| has(lines[at])),
            "{text}"
        );
        assert_eq!(count("x-hop") > 0, has(lines[8]) && !has(lines[7]), "{text}");
        passed += 1;
    }
    assert!(passed > 5000);
}

#[test]
fn an_unclear_target_is_malformed() {
    for line in [
        "GET /path",
        "GET http:///a.example/",
        "GET http://a.example\\@b.example/",
        "GET http:a.example/x://b.example/",
        "CONNECT a.example",
        "CONNECT a@b.example:443",
        "CONNECT a.example/x:443",
        "CONNECT a.example:65536",
        "CONNECT :443",
    ] {
        let text = format!("{line} HTTP/1.1\r\n\r\n");
        assert!(matches!(Request::parse(text.as_bytes()), Err(Failure::Malformed(_))), "{line}");
    }
}

#[test]
fn a_chunk_has_a_plain_size() {
    assert_eq!(chunk_size(b"1A;name=value\r\n"), Ok(26));
    for line in ["\r\n", "5\n", "0x5\r\n", "-5\r\n", "5;a\n", "1 1\r\n", "10000000000000000\r\n"] {
        assert!(chunk_size(line.as_bytes()).is_err(), "{line:?}");
    }
}

#[test]
fn the_proxy_knows_its_own_addresses() {
    let at = |text: &str| text.parse::<SocketAddr>().unwrap();
    for (address, own, is_own) in [
        ("[::ffff:127.0.0.1]:80", "127.0.0.1:80", true),
        ("0.0.0.0:80", "127.0.0.1:80", true),
        ("127.9.9.9:80", "0.0.0.0:80", true),
        ("127.0.0.1:80", "[::]:80", true),
        ("127.0.0.2:80", "127.0.0.1:80", false),
        ("127.0.0.1:81", "0.0.0.0:80", false),
    ] {
        assert_eq!(dial::is_own(at(address), at(own)), is_own, "{address} {own}");
    }
}
