//! What each side receives, byte for byte.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::thread;

use crate::{ESTABLISHED, Running, Scratch, Server, Wire, configured};

const EMPTY: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

/// `@` stands for the server's address in what it is given.
struct Plain {
    client: Wire,
    server: Server,
    _proxy: (Running, Scratch),
}

impl Plain {
    fn new() -> Self {
        let scratch = configured("");
        let proxy = Running::proxy(&scratch, "");
        Self {
            client: Wire::to(proxy.address),
            server: Server::allowed(),
            _proxy: (proxy, scratch),
        }
    }

    fn text(&self, text: &str) -> String {
        text.replace('@', &self.server.address().to_string())
    }

    fn send(&mut self, request: &str) -> &mut Wire {
        let request = self.text(request);
        self.client.say(&request)
    }

    /// The server's end of a new connection.
    #[track_caller]
    fn pass(&mut self, sent: &str, received: &str) -> Wire {
        self.send(sent);
        let mut origin = self.server.accept();
        origin.hear(&self.text(received));
        origin
    }
}

#[test]
fn a_tunnel_carries_early_data_and_outlives_a_half_close() {
    let mut plain = Plain::new();
    plain.send("CONNECT @ HTTP/1.1\r\nHost: x\r\n\r\nearly").0.shutdown(Shutdown::Write).unwrap();
    let mut origin = plain.server.accept();
    assert_eq!(origin.rest(), "early");
    origin.say("late");
    drop(origin);
    assert_eq!(plain.client.rest(), format!("{ESTABLISHED}late"));
}

#[test]
fn bulk_crosses_a_tunnel_whole_in_both_directions_at_once() {
    let mut plain = Plain::new();
    plain.send("CONNECT @ HTTP/1.1\r\n\r\n").hear(ESTABLISHED);
    let (origin, mut bytes) = (plain.server.accept(), vec![0; 24 << 20]);
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    thread::scope(|scope| {
        for mut end in [&plain.client.0, &origin.0] {
            let bytes = &bytes;
            scope.spawn(move || end.write_all(bytes).and(end.shutdown(Shutdown::Write)).unwrap());
            scope.spawn(move || {
                let mut received = Vec::new();
                end.read_to_end(&mut received).unwrap();
                assert!(received == *bytes);
            });
        }
    });
}

#[test]
fn headers_for_one_hop_stop_and_host_follows_the_target() {
    let mut plain = Plain::new();
    let mut origin = plain.pass(
        "GET http://@?a=%2e HTTP/1.1\r\nHost: other.example\r\nProxy-Authorization: Basic eA==\r\n\
         Connection: x-hop\r\nX-Hop: 1\r\nProxy-Connection: keep-alive\r\nAccept: */*\r\n\r\n",
        "GET /?a=%2e HTTP/1.1\r\nHost: @\r\nAccept: */*\r\n\r\n",
    );
    origin.say("HTTP/1.0 200 OK\r\nKeep-Alive: timeout=5\r\nETag: a\r\n\r\nuntil the end");
    drop(origin);
    let expected = "HTTP/1.1 200 OK\r\nETag: a\r\nConnection: close\r\n\r\nuntil the end";
    assert_eq!(plain.client.rest(), expected);
}

#[test]
fn each_request_on_a_connection_is_judged() {
    let (mut plain, forbidden) = (Plain::new(), Server::forbidden());
    let pipelined = format!(
        "HEAD http://@/ HTTP/1.1\r\n\r\nGET http://@/2 HTTP/1.1\r\n\r\nGET http://{}/ HTTP/1.1\r\n\r\n",
        forbidden.address()
    );
    let head = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n";
    let mut origin = plain.pass(&pipelined, "HEAD / HTTP/1.1\r\nHost: @\r\n\r\n");
    origin.say(head).hear(&plain.text("GET /2 HTTP/1.1\r\nHost: @\r\n\r\n")).say(EMPTY);
    let refusal = plain.client.hear(head).hear(EMPTY).hear("HTTP/1.1 403 ").rest();
    assert!(
        refusal.ends_with("loopback address, which `allow_private` does not cover\n"),
        "{refusal}"
    );
    assert_eq!(origin.rest(), "");
    forbidden.assert_unvisited();
}

#[test]
fn a_request_that_meets_a_closing_connection_is_sent_again() {
    let mut plain = Plain::new();
    let (sent, received) = ("GET http://@/ HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\r\nHost: @\r\n\r\n");
    let mut origin = plain.pass(sent, received);
    origin.say(EMPTY);
    plain.client.hear(EMPTY);
    plain.send(sent);
    origin.hear(&plain.text(received));
    drop(origin);
    plain.server.accept().hear(&plain.text(received)).say(EMPTY);
    plain.client.hear(EMPTY);
}

#[test]
fn chunks_stream_both_ways_after_the_servers_consent() {
    let mut plain = Plain::new();
    let headers = "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n";
    let mut origin = plain.pass(
        &format!("PUT http://@/ HTTP/1.1\r\n{headers}"),
        &format!("PUT / HTTP/1.1\r\nHost: @\r\n{headers}"),
    );
    origin.say("HTTP/1.1 100 Continue\r\n\r\n");
    plain.client.hear("HTTP/1.1 100 Continue\r\n\r\n").say("00A;x=y\r\n0123456789\r\n");
    origin.hear("a\r\n0123456789\r\n");
    plain.client.say("0\r\nHost: other.example\r\nDigest: d\r\n\r\n");
    let first = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n";
    origin.hear("0\r\nDigest: d\r\n\r\n").say(first);
    plain.client.hear(first);
    origin.say("0\r\n\r\n");
    plain.client.hear("0\r\n\r\n");
}

#[test]
fn an_answer_before_the_body_ends_the_connection() {
    let mut plain = Plain::new();
    let mut origin = plain.pass("POST http://@/ HTTP/1.1\r\nContent-Length: 99\r\n\r\n", "POST / ");
    origin.say("HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n");
    plain.client.hear("HTTP/1.1 413 No\r\n");
    assert!(!plain.send("GET http://@/ HTTP/1.1\r\n\r\n").rest().contains("HTTP"));
    plain.server.assert_unvisited();
}

#[test]
fn an_upgrade_becomes_a_tunnel_only_if_it_was_asked_for() {
    let headers = "Upgrade: websocket\r\nConnection: Upgrade\r\n\r\n";
    let switch = format!("HTTP/1.1 101 Switching Protocols\r\n{headers}frame");
    let mut plain = Plain::new();
    let mut origin = plain.pass(
        &format!("GET http://@/ HTTP/1.1\r\n{headers}"),
        &format!("GET / HTTP/1.1\r\nHost: @\r\n{headers}"),
    );
    origin.say(&switch);
    plain.client.hear(&switch).say("\0reply");
    origin.hear("\0reply");

    let mut plain = Plain::new();
    plain.pass("GET http://@/ HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\r\nHost: @\r\n\r\n").say(&switch);
    plain.client.hear("HTTP/1.1 502 ");
}
