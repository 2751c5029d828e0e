//! What the proxy turns away.

use crate::{Running, SIGILO, Server, Wire, configured};

#[test]
fn a_bad_request_is_answered_and_nothing_is_dialled() {
    let (scratch, server) = (configured(""), Server::allowed());
    let proxy = Running::proxy(&scratch, "");
    let post =
        |headers: &str| format!("POST http://{}/ HTTP/1.1\r\n{headers}\r\n", server.address());
    for (request, status) in [
        (post("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"), 400),
        (post("Content-Length: 1\r\nContent-Length: 2\r\n"), 400),
        (post("Transfer-Encoding: chunked, identity\r\n"), 400),
        (post(&"A: b\r\n".repeat(129)), 431),
        (post(&format!("A: {}\r\n", "b".repeat(1 << 20))), 431),
        (post("").replace("http:", "https:"), 501),
        (post("").replace("http:", "ftp:"), 403),
        (format!("GET / HTTP/1.1\r\nHost: {}\r\n\r\n", server.address()), 400),
        ("\x16\x03\x01".into(), 400),
    ] {
        Wire::to(proxy.address).say(&request).hear(&format!("HTTP/1.1 {status} "));
    }
    server.assert_unvisited();
}

#[test]
fn the_proxy_does_not_reach_itself_under_any_spelling() {
    let scratch = configured("");
    let proxy = Running::proxy(&scratch, "--report-only");
    for host in ["127.0.0.1", "127.1", "0x7f000001", "[::ffff:127.0.0.1]", "a.LOCALHOST."] {
        let target = format!("{host}:{}", proxy.address.port());
        for line in [format!("CONNECT {target}"), format!("GET http://{target}/")] {
            let answer = Wire::to(proxy.address).say(&format!("{line} HTTP/1.1\r\n\r\n")).rest();
            assert!(answer.starts_with("HTTP/1.1 403 ") && answer.contains("itself"), "{answer}");
        }
    }
}

#[test]
fn a_client_past_the_limit_is_told_so() {
    let (scratch, server) = (configured(""), Server::allowed());
    let proxy = Running::proxy(&scratch, "--max-connections 1");
    let (mut client, mut origin) = Wire::tunnel(&proxy, "127.0.0.1", &server);
    Wire::to(proxy.address).hear("HTTP/1.1 503 ");
    client.say("still here");
    origin.hear("still here");
}

#[test]
fn silent_connections_are_closed_and_their_places_freed() {
    let (scratch, server) = (configured(""), Server::allowed());
    let proxy = Running::proxy(&scratch, "--idle 1s --max-connections 2");
    let mut unfinished = Wire::to(proxy.address);
    unfinished.say("CONNECT ");
    let (mut client, mut origin) = Wire::tunnel(&proxy, "127.0.0.1", &server);
    assert_eq!([unfinished.rest(), client.rest(), origin.rest()], [""; 3]);
    Wire::tunnel(&proxy, "127.0.0.1", &server);
}

#[test]
fn a_taken_port_or_an_unknown_tool_stops_the_start() {
    let (scratch, server) = (configured(""), Server::allowed());
    let taken = server.address().to_string();
    for (flags, remedy) in
        [(["--listen", &taken], "try another"), (["--tool", "typo"], "[http.tool")]
    {
        let output = scratch.program(SIGILO, ["proxy"]).args(flags).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(remedy), "{output:?}");
        assert_eq!(output.status.code(), Some(2));
    }
}
