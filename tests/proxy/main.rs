//! The proxy, between clients and servers that the tests start on loopback. 127.0.0.1 is allowed,
//! and 127.0.0.3 is forbidden. They need curl, openssl, Node and Python.
#![cfg(target_os = "linux")]

mod clients;
mod limits;
mod recording;
mod relaying;
mod resolving;
mod signals;
mod wrapping;

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use common::{SIGILO, Scratch};
use running::Running;
use serde_json::Value;
use sigilo_testing::running;
use sigilo_testing::stored;

sigilo_testing::common!();

const OPEN: &str = "[http]\nallow_private = [\"127.0.0.1\"]\nports = [\"1-65535\"]\n";
const ESTABLISHED: &str = "HTTP/1.1 200 Connection established\r\n\r\n";

/// One end of a connection, for a test that plays both client and server.
struct Wire(TcpStream);

struct Server(TcpListener);

fn configured(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("home/sigilo.toml", [OPEN, more].concat());
    scratch
}

#[track_caller]
fn events(scratch: &Scratch, types: &str) -> Vec<Value> {
    stored::events(|words| scratch.program(SIGILO, words.split(' ')), types)
}

impl Wire {
    fn new(socket: TcpStream) -> Self {
        // Only there so that a broken build fails rather than hangs.
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(socket)
    }

    fn to(address: SocketAddr) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    /// The client's end and the server's.
    fn tunnel(proxy: &Running, host: &str, server: &Server) -> (Self, Self) {
        let mut client = Self::to(proxy.address);
        client.say(&format!("CONNECT {host}:{} HTTP/1.1\r\n\r\n", server.port())).hear(ESTABLISHED);
        (client, server.accept())
    }

    fn say(&mut self, text: &str) -> &mut Self {
        self.0.write_all(text.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn hear(&mut self, expected: &str) -> &mut Self {
        let mut heard = String::new();
        let _ = (&self.0).take(expected.len() as u64).read_to_string(&mut heard);
        assert_eq!(heard, expected);
        self
    }

    fn rest(&mut self) -> String {
        let mut heard = String::new();
        self.0.read_to_string(&mut heard).unwrap();
        heard
    }
}

impl Server {
    fn allowed() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn forbidden() -> Self {
        Self(TcpListener::bind("127.0.0.3:0").unwrap())
    }

    fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    fn port(&self) -> u16 {
        self.address().port()
    }

    fn accept(&self) -> Wire {
        use rustix::net::sockopt::{Timeout, set_socket_timeout};
        set_socket_timeout(&self.0, Timeout::Recv, Some(Duration::from_secs(60))).unwrap();
        Wire::new(self.0.accept().unwrap().0)
    }

    #[track_caller]
    fn assert_unvisited(self) {
        self.0.set_nonblocking(true).unwrap();
        assert_eq!(self.0.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}
