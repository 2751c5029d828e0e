//! A client on stdio, and a server at a URL.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, mpsc};

use super::mock::{Mock, PATIENCE, events, reply};
use super::{KEY, Wrap, echo, greeting, parsed, stateless_echo};
use crate::common::Scratch;

const AUTHORIZATION: &str = "Authorization: Bearer ${KEY}";

fn wrap(scratch: &Scratch, server: &Mock) -> Wrap {
    Wrap::start(scratch, &["--url", &server.url, "--header", AUTHORIZATION])
}

#[test]
fn keeps_the_session_and_the_bytes() {
    let server = Mock::new(|request, _| match request.method().as_str() {
        "tools/call" => events(&format!(
            ": hello\r\nid: 1\r\ndata:\r\n\r\ndata: {}\r\n\r\n",
            request.usual_answer().unwrap()
        )),
        "GET" => events(
            "retry: 60000\ndata: {\"jsonrpc\":\"2.0\",\ndata: \"method\":\"notifications/x\"}\n\n",
        ),
        _ => request.usual_reply("s1"),
    });
    let scratch = Scratch::new();
    let mut guard = wrap(&scratch, &server);
    guard.greet();
    assert_eq!(
        guard.output.recv_timeout(PATIENCE).unwrap(),
        r#"{"jsonrpc":"2.0", "method":"notifications/x"}"#
    );
    let answer = guard.ask(&echo(1, "férias"));
    assert_eq!(guard.finish().0, Some(0));
    let call = &server.heard("tools/call")[0];
    assert_eq!((&call.body, answer), (&echo(1, "férias"), call.usual_answer().unwrap()));
    for request in ["tools/call", "GET", "DELETE"].map(|method| server.heard(method).remove(0)) {
        let headers = ["mcp-session-id", "mcp-protocol-version", "authorization"]
            .map(|name| request.header(name));
        assert_eq!(headers, ["s1", "2025-06-18", &format!("Bearer {KEY}")]);
    }
}

#[test]
fn resumes_a_broken_reply_without_calling_again() {
    let answer = Mutex::new(String::new());
    let server = Mock::new(move |request, _| {
        match (request.method().as_str(), request.header("last-event-id")) {
            ("tools/call", _) => {
                *answer.lock().unwrap() = request.usual_answer().unwrap();
                events("id: a\nretry: 1\ndata:\n\ndata: {\"cut")
            }
            ("GET", "a") => events("id: b\ndata:\n\n"),
            ("GET", "b") => events(&format!("data: {}\n\n", answer.lock().unwrap())),
            _ => request.usual_reply("s1"),
        }
    });
    let scratch = Scratch::new();
    let mut guard = wrap(&scratch, &server);
    guard.greet();
    assert!(guard.ask(&echo(1, "at last")).contains("at last"));
    assert_eq!(server.heard("tools/call").len(), 1);
}

#[test]
fn renews_an_expired_session() {
    let sessions = AtomicU32::new(0);
    let server = Mock::new(move |request, _| {
        match (request.method().as_str(), request.header("mcp-session-id")) {
            ("initialize", "") => {
                request.usual_reply(&sessions.fetch_add(1, Ordering::Relaxed).to_string())
            }
            ("tools/call", "0") => reply(404, "", ""),
            (_, session) => request.usual_reply(session),
        }
    });
    let scratch = Scratch::new();
    let mut guard = wrap(&scratch, &server);
    guard.greet();
    assert!(guard.ask(&echo(1, "again")).contains("again"));
    assert_eq!(server.heard("initialize")[1].body, greeting());
    assert_eq!(server.heard("notifications/initialized")[1].header("mcp-session-id"), "1");
}

/// Speaks HTTP+SSE, and hangs up on the call `bye`.
fn legacy(endpoint: String) -> Mock {
    let stream = Mutex::new(None::<TcpStream>);
    Mock::new(move |request, connection| {
        let mut stream = stream.lock().unwrap();
        if request.method() == "GET" {
            *stream = connection.try_clone().ok();
            return events(&format!("event: endpoint\ndata: {endpoint}\n\n"));
        } else if !request.start.contains("/messages?s=1") {
            return reply(405, "", "");
        } else if request.body.contains("bye") {
            *stream = None;
        } else if let Some(answer) = request.usual_answer() {
            write!(stream.as_ref().unwrap(), "event: message\ndata: {answer}\n\n").unwrap();
        }
        reply(202, "", "Accepted")
    })
}

#[test]
fn falls_back_to_the_older_transport() {
    let (scratch, server) = (Scratch::new(), legacy("/messages?s=1".into()));
    let mut guard = wrap(&scratch, &server);
    guard.greet();
    assert!(guard.ask(&echo(1, "old")).contains("old"));
    assert!(guard.ask(&echo(2, "bye")).contains("closed the stream"));
    assert_eq!(guard.finish().0, Some(2));
}

#[test]
fn sends_nothing_to_another_origin() {
    let elsewhere = Mock::new(|request, _| request.usual_reply("s1"));
    let location = format!("location: {}\r\n", elsewhere.url);
    let redirecting = Mock::new(move |_, _| reply(307, &location, ""));
    for server in [redirecting, legacy(elsewhere.url.clone())] {
        let answer = parsed(&wrap(&Scratch::new(), &server).ask(&greeting()));
        assert!(answer["error"]["message"].as_str().unwrap().contains("origin"), "{answer}");
    }
    assert!(elsewhere.heard("initialize").is_empty());

    let moved = Mock::new(|request, _| match request.start.contains("/mcp/") {
        true => request.usual_reply("s1"),
        false => reply(307, "location: /mcp/\r\n", ""),
    });
    wrap(&Scratch::new(), &moved).greet();
}

#[test]
fn every_failure_is_an_error_without_secrets() {
    let server = Mock::new(|request, _| {
        match request.json()["params"]["arguments"]["text"].as_str() {
            Some("page") => reply(500, "", "<p>529.982.247-25</p>"),
            Some("quote") => reply(
                401,
                "",
                &format!(
                    r#"{{"id":null,"error":{{"code":-32001,"message":"{KEY} is not of 529.982.247-25"}}}}"#
                ),
            ),
            Some("accepted") => reply(202, "", ""),
            Some("other") => reply(200, "", r#"{"jsonrpc":"2.0","id":99,"result":{}}"#),
            Some("cut") => events("data: {"),
            Some("silent") => String::new(),
            _ => request.usual_reply("s1"),
        }
    });
    let scratch = Scratch::new();
    let mut guard = wrap(&scratch, &server);
    guard.greet();
    let mut said = String::new();
    for (id, fault) in (1..).zip(["page", "quote", "accepted", "other", "cut", "silent"]) {
        let answer = parsed(&guard.ask(&echo(id, fault)));
        assert_eq!(answer["id"], id);
        said += answer["error"]["message"].as_str().expect(fault);
    }
    assert!(guard.ask(&echo(9, "still here")).contains("still here"));
    said += &guard.finish().1;
    assert!(said.contains("HTTP 500") && said.contains("[CPF]"), "{said}");
    assert!(!said.contains("529.982") && !said.contains(KEY), "{said}");

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let answer =
        Wrap::start(&scratch, &["--url", &format!("http://{closed}/{KEY}")]).ask(&greeting());
    assert!(answer.contains("refused") && !answer.contains(KEY), "{answer}");
}

#[test]
fn stateless_calls_get_their_headers_and_are_cancelled_by_hanging_up() {
    let (hung_up, has_hung_up) = mpsc::channel();
    let server = Mock::new(move |request, connection| {
        if request.body.contains("slow") {
            hung_up.send(connection.read(&mut [0]).unwrap_or(0)).unwrap();
        }
        request.usual_reply("")
    });
    let scratch = Scratch::new();
    let mut guard = wrap(&scratch, &server);
    guard.ask(&stateless_echo(1, "").replace("tools/call", "tools/list"));
    assert!(guard.ask(&stateless_echo(2, "ação")).contains("ação"));
    let call = &server.heard("tools/call")[0];
    let headers = ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-text"]
        .map(|name| call.header(name));
    assert_eq!(headers, ["2026-07-28", "tools/call", "echo", "=?base64?YcOnw6Nv?="]);

    guard.say(&stateless_echo(3, "slow"));
    server.wait_for("tools/call", 2);
    guard.say(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}"#);
    assert_eq!(has_hung_up.recv_timeout(PATIENCE), Ok(0));
    guard.finish();
    assert!(server.heard("notifications/cancelled").is_empty());
}

#[test]
fn names_what_is_wrong_with_the_options() {
    for (options, expected) in [
        (&["--url", "example/mcp"][..], "write it like"),
        (&["--url", "http://127.0.0.1:1", "--header", "Key: ${SIGILO_UNSET}"], "SIGILO_UNSET"),
        (&["--url", "http://127.0.0.1:1", "--header", KEY], "Name: value"),
        (&["--url", "http://127.0.0.1:1", "--listen", "0.0.0.0:0"], "only on loopback"),
    ] {
        let (code, log) = Wrap::start(&Scratch::new(), options).finish();
        assert!(code == Some(2) && log.contains(expected) && !log.contains(KEY), "{log}");
    }
}
