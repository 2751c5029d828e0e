//! Plays both the clients and their origin, as cheaply as it can.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

const THREADS: usize = 2;
/// Each thread's connections at once.
const BATCH: usize = 48;
const TURN: Duration = Duration::from_secs(2);
const ANSWER: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok";

/// Per second. Each is opened, carries one message each way, and is closed by its origin.
pub fn tunnels(proxy: SocketAddr) -> io::Result<f64> {
    rate(|origin| {
        let mut clients = ask(proxy, &connect(origin)?)?;
        for client in &mut clients {
            expect_success(client)?;
            client.write_all(b"ping\r\n\r\n")?;
        }
        answer(origin, clients)
    })
}

/// Per second, each on a new connection.
pub fn plain_requests(proxy: SocketAddr) -> io::Result<f64> {
    rate(|origin| {
        let at = origin.local_addr()?;
        let get = format!("GET http://{at}/ HTTP/1.1\r\nHost: {at}\r\nConnection: close\r\n\r\n");
        answer(origin, ask(proxy, &get)?)
    })
}

/// Megabytes per second down one tunnel.
pub fn bulk(proxy: SocketAddr) -> io::Result<f64> {
    let origin = TcpListener::bind("127.0.0.1:0")?;
    let mut client = TcpStream::connect(proxy)?;
    client.write_all(connect(&origin)?.as_bytes())?;
    expect_success(&mut client)?;
    let (mut sender, _) = origin.accept()?;
    let started = Instant::now();
    let sending = thread::spawn(move || -> io::Result<usize> {
        let (block, mut sent) = (vec![7; 256 << 10], 0);
        while started.elapsed() < TURN {
            sender.write_all(&block)?;
            sent += block.len();
        }
        Ok(sent)
    });
    let (mut block, mut received) = (vec![0; 256 << 10], 0);
    while let length @ 1.. = client.read(&mut block)? {
        received += length;
    }
    assert_eq!(received, sending.join().expect("it does not panic")?);
    Ok(received as f64 / 1e6 / started.elapsed().as_secs_f64())
}

/// Reads a head that nothing follows yet.
fn head(from: &mut TcpStream) -> io::Result<String> {
    let (mut bytes, mut length) = ([0; 8192], 0);
    while !bytes[..length].ends_with(b"\r\n\r\n") {
        match from.read(&mut bytes[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => length += more,
        }
    }
    Ok(String::from_utf8_lossy(&bytes[..length]).into())
}

fn rate(batch: impl Fn(&TcpListener) -> io::Result<()> + Sync) -> io::Result<f64> {
    let started = Instant::now();
    let work = || -> io::Result<usize> {
        let (origin, mut done) = (TcpListener::bind("127.0.0.1:0")?, 0);
        while started.elapsed() < TURN {
            batch(&origin)?;
            done += BATCH;
        }
        Ok(done)
    };
    let done: io::Result<usize> = thread::scope(|scope| {
        let threads = [(); THREADS].map(|()| scope.spawn(work));
        threads.into_iter().map(|thread| thread.join().expect("it does not panic")).sum()
    });
    Ok(done? as f64 / started.elapsed().as_secs_f64())
}

fn connect(origin: &TcpListener) -> io::Result<String> {
    origin.local_addr().map(|at| format!("CONNECT {at} HTTP/1.1\r\nHost: {at}\r\n\r\n"))
}

fn ask(proxy: SocketAddr, request: &str) -> io::Result<Vec<TcpStream>> {
    let open = |_| {
        let mut client = TcpStream::connect(proxy)?;
        client.write_all(request.as_bytes()).map(|()| client)
    };
    (0..BATCH).map(open).collect()
}

fn expect_success(client: &mut TcpStream) -> io::Result<()> {
    head(client).map(|head| assert!(head.starts_with("HTTP/1.1 200"), "{head}"))
}

fn answer(origin: &TcpListener, clients: Vec<TcpStream>) -> io::Result<()> {
    for _ in 0..BATCH {
        let (mut visitor, _) = origin.accept()?;
        head(&mut visitor)?;
        visitor.write_all(ANSWER)?;
    }
    let mut received = Vec::with_capacity(1024);
    for mut client in clients {
        received.clear();
        client.read_to_end(&mut received)?;
        assert!(received.starts_with(b"HTTP/1.1 200") && received.ends_with(b"ok"));
    }
    Ok(())
}
