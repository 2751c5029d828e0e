//! HTTP heads through the proxy: the next hop can read them in only one way, and that is the way they were judged.

#![no_main]

#[expect(dead_code)]
#[path = "../../../crates/http/src/proxy/failure.rs"]
mod failure;
#[expect(dead_code)]
#[path = "../../../crates/http/src/proxy/message.rs"]
mod message;

use message::{Framing, Request, Response, head_length};
use sigilo_fuzz::{assert_same, sow};
use sigilo_http::{Destination, Refusal};

const SEEDS: [&str; 4] = [
    "POST http://a@A.example:81/b?c#d HTTP/1.1\r\nHost: b.example\r\nContent-Length: 5, 5\r\nProxy-Authorization: a\r\n\r\n\
     HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close, x\r\nX: y\r\n\r\n",
    "GET http://[2001:db8::1] HTTP/1.1\nConnection: upgrade\nUpgrade: websocket\n\n\
     HTTP/1.1 101 \nUpgrade: websocket\n\n",
    "PUT http://0x7f.1/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nHTTP/1.0 200 OK\r\nContent-Length : 7\r\n\r\n",
    "CONNECT a.example:443 HTTP/1.0\r\n\r\n",
];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |bytes: &[u8]| {
    let Some(length) = head_length(bytes, 0) else { return };
    assert_eq!(head_length(bytes, length - 1), Some(length), "pieces move the head's end");
    let (head, answer) = bytes.split_at(length);
    let Ok(Request { destination: Ok(judged), plain: Some(plain), .. }) = Request::parse(head) else {
        return;
    };
    is_unambiguous(&plain.head, plain.framing);
    let hosts = values(&plain.head, "host");
    assert_eq!(hosts.len(), 1, "not one Host");
    let named = Destination::parse(&format!("http://{}/", hosts[0])).unwrap();
    assert_eq!(named.host(), judged.host(), "Host is not what was judged");

    let mut relayed = Vec::new();
    if let Ok(Response::Final { framing, .. }) = Response::parse(answer, &plain, &mut relayed) {
        is_unambiguous(&relayed, framing);
        let mut again = Vec::new();
        Response::parse(&relayed, &plain, &mut again).unwrap();
        assert_same(&relayed, &again, "a second proxy reads another answer");
    }
});

fn is_unambiguous(head: &[u8], framing: Framing) {
    let text = String::from_utf8_lossy(head).to_lowercase();
    assert_eq!(head_length(head, 0), Some(head.len()), "the head ends early: {text}");
    assert!(!text.replace("\r\n", "").contains(['\r', '\n', '\0']), "a stray line end: {text}");
    assert!(!["\n ", "\n\t", "\nproxy-"].iter().any(|it| text.contains(it)), "passed on: {text}");
    let (lengths, codings) = (values(head, "content-length"), values(head, "transfer-encoding"));
    assert!(lengths.len() + codings.len() <= 1, "two framings: {text}");
    match framing {
        // An answer to HEAD states a length, and has no body.
        Framing::Length(0) if text.starts_with("http/") => {}
        Framing::Length(0) => assert!(codings.is_empty() && lengths.iter().all(|it| it == "0")),
        Framing::Length(length) => assert_eq!(lengths, [length.to_string()]),
        Framing::Chunked => assert_eq!(codings, ["chunked"]),
        Framing::UntilClosed => assert!(lengths.is_empty() && codings.is_empty()),
    }
}

fn values(head: &[u8], name: &str) -> Vec<String> {
    let text = String::from_utf8_lossy(head);
    let headers = text.lines().skip(1).filter_map(|line| line.split_once(':'));
    let named = headers.filter(|header| header.0.trim().eq_ignore_ascii_case(name));
    named.map(|header| header.1.trim().to_owned()).collect()
}
