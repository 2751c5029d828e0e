//! A scripted HTTP server, and just enough of a client, both on plain sockets so that every byte is the test's own.

use sigilo_testing::eventually;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

pub const PATIENCE: Duration = Duration::from_secs(30);

/// A request or a response.
#[derive(Clone, Debug)]
pub struct Http {
    pub start: String,
    headers: BTreeMap<String, String>,
    pub body: String,
}

pub struct Mock {
    pub url: String,
    heard: Arc<Mutex<Vec<Http>>>,
}

impl Http {
    fn read(input: &mut impl BufRead) -> Option<Self> {
        let mut lines = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let start = lines.next()?;
        let header = |line: String| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()))
        };
        let mut message =
            Self { start, headers: lines.filter_map(header).collect(), body: String::new() };
        let length = message.header("content-length").parse().unwrap_or(0);
        input.take(length).read_to_string(&mut message.body).ok()?;
        Some(message)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn status(&self) -> u16 {
        self.start[9..12].parse().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The JSON-RPC method, or else the HTTP one.
    pub fn method(&self) -> String {
        self.json()["method"].as_str().or(self.start.split(' ').next()).unwrap().into()
    }

    /// In a spelling that no serialiser would keep.
    pub fn answer(&self, result: &Value) -> String {
        format!(r#"{{"result" : {result}, "x":1.50,"id":{},"jsonrpc":"2.0"}}"#, self.json()["id"])
    }

    /// What a server with one tool, `echo`, answers. It is `None` for what needs no answer.
    pub fn usual_answer(&self) -> Option<String> {
        let request = self.json();
        request.get("method").and(request.get("id"))?;
        let text = json!({"type": "string", "x-mcp-header": "Text"});
        let tool = json!({"name": "echo", "description": "Repeats.", "inputSchema": {"type": "object", "properties": {"text": text}}});
        Some(self.answer(&match self.method().as_str() {
            "initialize" | "server/discover" => {
                let about = json!({"name": "mock", "version": "1"});
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about})
            }
            "tools/list" => json!({"tools": [tool]}),
            "tools/call" => json!({"content": [{"type": "text", "text": request["params"]["arguments"]["text"]}]}),
            _ => json!({}),
        }))
    }

    pub fn usual_reply(&self, session: &str) -> String {
        let session = format!("mcp-session-id: {session}\r\n");
        match self.usual_answer() {
            Some(answer) => reply(200, &session, &answer),
            None if self.method() == "GET" => reply(405, "", ""),
            None => reply(202, "", ""),
        }
    }
}

impl Mock {
    /// `script` returns the rest of the reply, and may write its start to the connection.
    pub fn new(script: impl Fn(&Http, &mut TcpStream) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}/mcp", listener.local_addr().unwrap()),
            heard: Arc::default(),
        };
        let (script, heard) = (Arc::new(script), mock.heard.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (script, heard) = (script.clone(), heard.clone());
                thread::spawn(move || {
                    let request = Http::read(&mut BufReader::new(&stream))?;
                    heard.lock().unwrap().push(request.clone());
                    let reply = script(&request, &mut stream);
                    stream.write_all(reply.as_bytes()).ok()
                });
            }
        });
        mock
    }

    pub fn heard(&self, method: &str) -> Vec<Http> {
        self.heard
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.method() == method)
            .cloned()
            .collect()
    }

    pub fn wait_for(&self, method: &str, count: usize) {
        eventually(|| self.heard(method).len() >= count);
    }
}

pub fn reply(status: u16, headers: &str, body: &str) -> String {
    let kind = "content-type: application/json\r\nconnection: close";
    format!(
        "HTTP/1.1 {status} X\r\n{kind}\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
}

pub fn events(text: &str) -> String {
    format!(
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream; charset=utf-8\r\nconnection: close\r\n\r\n{text}"
    )
}

/// Sends a request. `headers` replace the usual ones. As HTTP/1.0, its reply comes without chunks.
pub fn open(
    address: &str,
    method: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> BufReader<TcpStream> {
    let length = body.len().to_string();
    let usual =
        [("host", address), ("content-type", "application/json"), ("content-length", &length)];
    let headers: BTreeMap<_, _> = usual.iter().chain(headers).copied().collect();
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(format!("{method} /mcp HTTP/1.0\r\n{headers}\r\n{body}").as_bytes()).unwrap();
    BufReader::new(stream)
}

pub fn finish(mut stream: BufReader<TcpStream>) -> Http {
    let mut response = Http::read(&mut stream).unwrap();
    if response.header("content-length").is_empty() {
        stream.read_to_string(&mut response.body).unwrap();
    }
    response
}
