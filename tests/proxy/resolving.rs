//! The library, with a fake resolver.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Mutex;
use std::{io, thread};

use sigilo_core::{Config, LogStream, Origin, Outbox};
use sigilo_http::proxy::{Limits, Proxy, listen};
use sigilo_http::{Policy, Recorder};

use crate::{ESTABLISHED, Server, Wire};

/// Each look-up gets the next answer, whose numbers stand for 127.0.0.N.
fn proxy(answers: &'static [&'static [u8]]) -> SocketAddr {
    let answers = Mutex::new(answers.iter());
    let resolver = move |_: &str| -> io::Result<Vec<IpAddr>> {
        let answer = answers.lock().unwrap().next().unwrap();
        Ok(answer.iter().map(|&last| [127, 0, 0, last].into()).collect())
    };
    let lists = Policy::builder().allow_private(["127.0.0.1", "127.0.0.2"]).ports(["1-65535"]);
    let outbox = Outbox::start(LogStream(io::sink()), Origin::default(), |_| ()).unwrap();
    let redactor = Config::default().redactor().unwrap();
    let proxy = Proxy {
        policy: lists.build().unwrap(),
        tool: None,
        waiver: None,
        resolver: Box::new(resolver),
        limits: Limits::default(),
        recorder: Recorder::start(
            outbox,
            Origin::default(),
            redactor,
            sigilo_http::OutboundVia::Proxy,
        )
        .unwrap(),
        observer: Box::new(drop),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(async { listen(([127, 0, 0, 1], 0).into()) }).unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || runtime.block_on(proxy.serve(listener)));
    address
}

#[test]
fn a_name_that_changes_or_mixes_its_answer_never_reaches_the_forbidden_server() {
    let server = Server::allowed();
    let forbidden = Server(TcpListener::bind(("127.0.0.3", server.port())).unwrap());
    let proxy = proxy(&[&[1], &[3], &[1, 3]]);
    let target = format!("moving.example:{}", server.port());
    let (mut client, get) = (Wire::to(proxy), format!("GET http://{target}/ HTTP/1.1\r\n\r\n"));
    client.say(&get);
    let mut origin = server.accept();
    origin.say("HTTP/1.1 204 \r\n\r\n");
    client.hear("HTTP/1.1 204 \r\n\r\n").say(&get).hear("HTTP/1.1 403 ");
    Wire::to(proxy).say(&format!("CONNECT {target} HTTP/1.1\r\n\r\n")).hear("HTTP/1.1 403 ");
    forbidden.assert_unvisited();
    server.assert_unvisited();
}

#[test]
fn the_next_address_is_tried_when_one_fails() {
    let server = Server::allowed();
    // Bound and not listening, so that it is nobody else's.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 2], server.port()).into()).unwrap();
    let proxy = proxy(&[&[2, 1], &[2], &[]]);
    let connect = format!("CONNECT two.example:{} HTTP/1.1\r\n\r\nhello", server.port());
    let mut client = Wire::to(proxy);
    client.say(&connect).hear(ESTABLISHED);
    server.accept().hear("hello");
    for reason in ["connection refused", "could not be resolved"] {
        assert!(Wire::to(proxy).say(&connect).hear("HTTP/1.1 502 ").rest().contains(reason));
    }
}
