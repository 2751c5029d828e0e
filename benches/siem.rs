//! Times `sigilo ship` to an OCSF file and to an OTLP receiver on loopback, and fails if it misses its targets.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;
use std::{fs, thread};

use sigilo_core::Home;
use sigilo_testing::history as ledger;

const ROUNDS: usize = 40_000;
const EVENTS: u64 = 10 * ROUNDS as u64 + 10;
const LEAST_PER_SECOND: f64 = 20_000.0;

static RECEIVED_BYTES: AtomicU64 = AtomicU64::new(0);

fn main() -> ExitCode {
    let home = tempfile::tempdir().unwrap();
    let place = Home::at(home.path());
    ledger::History::new(&place, ROUNDS).store(&place);
    let file = home.path().join("ocsf.jsonl");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || receive(&stream));
        }
    });

    let to_file =
        best_rate(home.path(), "--ocsf", file.to_str().unwrap(), || _ = fs::remove_file(&file));
    assert_eq!(BufReader::new(fs::File::open(&file).unwrap()).lines().count() as u64, EVENTS);
    let size = fs::metadata(&file).unwrap().len() / EVENTS;
    println!("OCSF to a file: {to_file:.0} events/s, {size} bytes each");
    let to_otlp =
        best_rate(home.path(), "--otlp", &url, || RECEIVED_BYTES.store(0, Ordering::Relaxed));
    let size = RECEIVED_BYTES.load(Ordering::Relaxed) / EVENTS;
    println!("OCSF over OTLP: {to_otlp:.0} events/s, {size} bytes each");

    let is_met = to_file.min(to_otlp) >= LEAST_PER_SECOND;
    if !is_met {
        println!("missed the target of {LEAST_PER_SECOND} events/s");
    }
    ExitCode::from(u8::from(!is_met))
}

/// Of three rounds, each from the first event.
fn best_rate(home: &Path, flag: &str, destination: &str, reset: impl Fn()) -> f64 {
    let rates = [(); 3].map(|()| {
        reset();
        let _ = fs::remove_dir_all(home.join("shipped"));
        let (mut command, started) = (Command::new(env!("CARGO_BIN_EXE_sigilo")), Instant::now());
        command.args(["ship", "--once", flag, destination]).env_clear().env("SIGILO_HOME", home);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        EVENTS as f64 / started.elapsed().as_secs_f64()
    });
    rates.into_iter().fold(0.0, f64::max)
}

/// Takes each request without decoding it.
fn receive(mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let lengths = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let Some(length) = lengths.last() else { return Ok(()) };
        RECEIVED_BYTES.fetch_add(
            io::copy(&mut (&mut reader).take(length), &mut io::sink())?,
            Ordering::Relaxed,
        );
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n")?;
    }
}
