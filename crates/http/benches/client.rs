//! The guarded client, recording its decisions, against bare reqwest. They send the same bytes, in turns, to a
//! server on the same thread: with no network and no wake-ups to wait for, the guard's share is at its largest.

use std::convert::Infallible;
use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Instant;

use bytes::Bytes;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use sigilo_core::{Home, Origin, Outbox, Spool};
use sigilo_http::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use sigilo_http::{Client, Policy, Recorder};
use sigilo_redact::Redactor;
use tokio::net::TcpListener;

const ADDRESS: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
/// Requests in a row from one client.
const TURN: usize = 10;
const MOST_RATIO: f64 = 1.05;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let home = tempfile::tempdir()?;
    let outbox = Outbox::start(Spool::open(&Home::at(home.path()))?, Origin::here(), |_| ())?;
    let policy = Policy::builder().allow_private([ADDRESS]).ports(["1024-65535"]).build()?;
    let guarded = Client::builder()
        .policy(policy)
        .user_agent("bench")
        .resolver(|_: &str| Ok(vec![ADDRESS]))
        .recorder(Recorder::start(
            outbox,
            Origin::here(),
            Redactor::default(),
            sigilo_http::OutboundVia::Client,
        )?)
        .build()?
        .for_tool("fetch");
    let headers = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))]);
    let bare = reqwest::Client::builder()
        .no_proxy()
        .user_agent("bench")
        .default_headers(headers)
        .resolve("bench.test", SocketAddr::new(ADDRESS, 0))
        .build()?;

    let mut is_met = true;
    println!("| Connection | Body | reqwest, µs | Guarded, µs | Ratio |");
    for (connection, keep_alive) in [("Kept alive", true), ("New", false)] {
        for (body, bytes, rounds) in [("100 bytes", 100, 10_000), ("4 MiB", 4 << 20, 300)] {
            let url = format!("http://bench.test:{}/page?id=7", serve(bytes, keep_alive).await?);
            let mut times = [Vec::new(), Vec::new()];
            // Each goes first as often as the other.
            for turn in [[0; TURN], [1; TURN], [1; TURN], [0; TURN]]
                .into_iter()
                .flatten()
                .cycle()
                .take(2 * rounds)
            {
                let started = Instant::now();
                let received = match turn {
                    0 => bare.get(&url).send().await?.bytes().await?,
                    _ => guarded.get(&url).send().await?.bytes().await?,
                };
                times[turn].push(started.elapsed());
                assert_eq!(received.len(), bytes);
            }
            let [theirs, ours] = times.map(|mut times| {
                times.sort();
                times[times.len() / 2].as_secs_f64() * 1e6
            });
            println!("| {connection} | {body} | {theirs:.1} | {ours:.1} | {:.3} |", ours / theirs);
            is_met &= ours / theirs <= MOST_RATIO;
        }
    }
    is_met.then_some(()).ok_or("the guarded client is more than 5% slower than reqwest".into())
}

async fn serve(bytes: usize, keep_alive: bool) -> std::io::Result<u16> {
    let listener = TcpListener::bind((ADDRESS, 0)).await?;
    let (port, body) = (listener.local_addr()?.port(), Bytes::from(vec![b'x'; bytes]));
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let body = body.clone();
            let answer = service_fn(move |_| {
                std::future::ready(Ok::<_, Infallible>(http::Response::new(Full::new(
                    body.clone(),
                ))))
            });
            let mut server = http1::Builder::new();
            tokio::spawn(
                server.keep_alive(keep_alive).serve_connection(TokioIo::new(stream), answer),
            );
        }
    });
    Ok(port)
}
