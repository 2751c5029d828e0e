//! The programs that make and receive the traffic. Each is this benchmark, started again in a namespace.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

const SERVER: (&str, u16) = ("10.77.0.2", 80);
const GIGABIT: f64 = 125e6;
const CHUNK: usize = 128 << 10;

pub fn play(role: &str, amount: u32) -> io::Result<()> {
    match role {
        "serve" => serve(),
        "connect" => report(amount, 2000.0, visit),
        "upload" => {
            let mut stream = request("PUT", 0)?;
            bulk(amount, |_| stream.write_all(&[b'x'; CHUNK]))
        }
        "download" => {
            let (mut stream, mut buffer) = (request("POST", 0)?, vec![0; CHUNK]);
            bulk(amount, |_| stream.read_exact(&mut buffer))
        }
        "flows" => report(amount, 20_000.0, datagram),
        _ => Err(io::Error::other(format!("no role {role}"))),
    }
}

fn serve() -> io::Result<()> {
    let listener = TcpListener::bind(SERVER)?;
    println!("ready");
    loop {
        let (mut stream, mut head) = (listener.accept()?.0, [0; 256]);
        let length = stream.read(&mut head)?;
        match head[..length].split(|&byte| byte == b' ').next() {
            Some(b"PUT") => {
                let mut buffer = vec![0; CHUNK];
                while stream.read(&mut buffer).is_ok_and(|length| length > 0) {}
            }
            Some(b"POST") => while stream.write_all(&[b'x'; CHUNK]).is_ok() {},
            _ => stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n")?,
        }
    }
}

fn request(method: &str, site: u32) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect(SERVER)?;
    let head = format!("{method} / HTTP/1.1\r\nHost: site{site}.example\r\n\r\n");
    stream.write_all(head.as_bytes())?;
    Ok(stream)
}

fn visit(number: u32) -> io::Result<()> {
    request("GET", number % 500)?.read_to_end(&mut Vec::new()).map(drop)
}

/// The lab discards what is sent to this network. Each flow has a socket, and so a random port, of its own.
fn datagram(number: u32) -> io::Result<()> {
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    socket.send_to(b"ping", (Ipv4Addr::new(192, 0, 2, 1 + (number % 250) as u8), 9)).map(drop)
}

fn bulk(seconds: u32, step: impl FnMut(u32) -> io::Result<()>) -> io::Result<()> {
    let rate = GIGABIT / CHUNK as f64;
    report((rate * f64::from(seconds)) as u32, rate, step)
}

/// Takes `count` steps at `rate` a second, and prints the share of that rate that was reached.
fn report(count: u32, rate: f64, mut step: impl FnMut(u32) -> io::Result<()>) -> io::Result<()> {
    let started = Instant::now();
    let due = |number: u32| Duration::from_secs_f64(f64::from(number) / rate);
    for number in 0..count {
        thread::sleep(due(number).saturating_sub(started.elapsed()));
        step(number)?;
    }
    println!("{}", due(count).div_duration_f64(started.elapsed()));
    Ok(())
}
