//! An HTTP server on loopback that keeps what it is sent, and answers as a test says.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use flate2::read::GzDecoder;
use rcgen::{CertifiedKey, KeyPair};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    /// After decompression.
    pub body: Vec<u8>,
    pub time: Instant,
    /// What it was answered. With 0, the connection was closed instead.
    pub status: u16,
}

/// A status, header lines with their ends, and a body.
pub type Reply = (u16, &'static str, Vec<u8>);
type Answer = Mutex<dyn FnMut(&Request) -> Reply + Send>;

pub struct Receiver {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub fn status(status: u16) -> Reply {
    (status, "", Vec::new())
}

impl Receiver {
    pub fn new(answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        Self::listen(Arc::new(Mutex::new(answer)), None)
    }

    /// Takes everything from a client that shows the same certificate as it does.
    pub fn with_tls(made: &CertifiedKey<KeyPair>) -> Self {
        let provider = sigilo_http::Tls::provider();
        let mut roots = RootCertStore::empty();
        roots.add(made.cert.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions();
        let config = config.unwrap().with_client_cert_verifier(clients.build().unwrap());
        let key = made.signing_key.serialize_der().try_into().unwrap();
        let config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
        Self::listen(Arc::new(Mutex::new(|_: &Request| status(200))), Some(config.into()))
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn taken(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.status == 200).collect()
    }

    fn listen(answer: Arc<Answer>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver =
            Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = Arc::clone(&receiver.requests);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = match tls.clone().map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), &answer, &requests),
                    None => serve(stream, &answer, &requests),
                };
            }
        });
        receiver
    }
}

fn serve(
    stream: impl Read + Write,
    answer: &Answer,
    requests: &Mutex<Vec<Request>>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let lines = (&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let pairs = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> =
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = vec![0; length.ok_or(io::ErrorKind::UnexpectedEof)?];
    stream.read_exact(&mut body)?;
    if headers.get("content-encoding").is_some_and(|name| name == "gzip") {
        GzDecoder::new(&*std::mem::take(&mut body)).read_to_end(&mut body)?;
    }
    let path = head[0].split(' ').nth(1).unwrap().into();
    let request = Request { path, headers, body, time: Instant::now(), status: 0 };
    let (status, headers, body) = answer.lock().unwrap()(&request);
    requests.lock().unwrap().push(Request { status, ..request });
    if status != 0 {
        let head = format!(
            "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n",
            body.len()
        );
        stream.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
    }
    stream.get_mut().flush()
}
