//! A server that counts its connections, and one that should get none.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use sigilo_http::Certificate;

use crate::{OPEN, SHUT};

pub struct Site {
    pub port: u16,
    connections: Arc<AtomicUsize>,
}

/// It never accepts, so the kernel keeps whatever arrives.
pub struct Forbidden(TcpListener);

type Answer = dyn Fn(&str) -> Vec<u8> + Send + Sync;

impl Site {
    /// `answer` gets the request as text.
    pub fn start(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::listen(Arc::new(answer), None)
    }

    /// Echoes each request, but for `/307?URL` and the like, which redirect.
    pub fn echo() -> Self {
        Self::start(echo)
    }

    /// [`echo`](Self::echo) over TLS, as `site.test`.
    pub fn secure() -> (Self, Certificate) {
        let made = rcgen::generate_simple_self_signed(["site.test".into()]).unwrap();
        let (chain, key) = (vec![made.cert.der().clone()], made.signing_key.serialize_der());
        let provider = sigilo_http::Tls::provider();
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_no_client_auth();
        let config = config.with_single_cert(chain, key.try_into().unwrap()).unwrap();
        let site = Self::listen(Arc::new(echo), Some(Arc::new(config)));
        (site, Certificate::from_der(made.cert.der()).unwrap())
    }

    pub fn url(&self, host: &str, path: &str) -> String {
        format!("http://{host}:{}{path}", self.port)
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    fn listen(answer: Arc<Answer>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind((OPEN, 0)).unwrap();
        let site =
            Self { port: listener.local_addr().unwrap().port(), connections: Arc::default() };
        let connections = Arc::clone(&site.connections);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                let (answer, tls) = (Arc::clone(&answer), tls.clone());
                thread::spawn(move || match tls.map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), &*answer),
                    None => serve(stream, &*answer),
                });
            }
        });
        site
    }
}

impl Forbidden {
    /// On the same port as `site`, where a name that changes its answer would lead.
    pub fn beside(site: &Site) -> Self {
        Self(TcpListener::bind((SHUT, site.port)).unwrap())
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        self.0.set_nonblocking(true).unwrap();
        assert!(self.0.accept().is_err(), "the forbidden server got a connection");
    }
}

/// Each of `headers` ends with its line end.
pub fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

fn echo(request: &str) -> Vec<u8> {
    let target = request.split(' ').nth(1).unwrap();
    match target[1..].split_once('?').and_then(|(code, to)| Some((code.parse().ok()?, to))) {
        Some((status, to)) => response(status, &format!("location: {to}\r\n"), ""),
        None => response(200, "", request),
    }
}

fn serve(stream: impl Read + Write, answer: &Answer) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            if stream.read_line(&mut request)? == 0 {
                return Ok(());
            }
        }
        let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
        let length = length.map_or(0, |length| length.parse().unwrap());
        stream.by_ref().take(length).read_to_string(&mut request)?;
        stream.get_mut().write_all(&answer(&request))?;
    }
}
