//! The guard with HTTP on either side.

mod listening;
pub mod mock;
mod remote;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::common::{SIGILO, Scratch};
use mock::PATIENCE;

pub const KEY: &str = "open-sesame-please";
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// A running `mcp wrap`, whose environment has `KEY`.
pub struct Wrap {
    child: Child,
    output: Receiver<String>,
    log: Receiver<String>,
}

impl Wrap {
    pub fn start(scratch: &Scratch, arguments: &[&str]) -> Self {
        let arguments = ["mcp", "wrap", "--name", "far"].iter().chain(arguments);
        let mut child = scratch.program(SIGILO, arguments).env("KEY", KEY).spawn().unwrap();
        let (output, log) =
            (lines(child.stdout.take().unwrap()), lines(child.stderr.take().unwrap()));
        Self { child, output, log }
    }

    fn say(&mut self, message: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Returns the next line that has an id.
    pub fn ask(&mut self, request: &str) -> String {
        self.say(request);
        let mut lines = std::iter::repeat_with(|| self.output.recv_timeout(PATIENCE).unwrap());
        lines.find(|line| parsed(line).get("id").is_some()).unwrap()
    }

    pub fn greet(&mut self) {
        let answer = self.ask(&greeting());
        assert!(answer.contains("serverInfo"), "{answer}");
        self.say(INITIALIZED);
    }

    /// Closes its input, and returns its exit code and log.
    pub fn finish(mut self) -> (Option<i32>, String) {
        (self.child.wait().unwrap().code(), self.log.iter().collect())
    }
}

impl Drop for Wrap {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn lines(input: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(input).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn request(id: u32, method: &str, params: &Value) -> String {
    format!(r#"{{"method" : "{method}", "id":{id},"params":{params},"jsonrpc":"2.0"}}"#)
}

fn greeting() -> String {
    let about = json!({"name": "editor", "version": "1"});
    request(
        0,
        "initialize",
        &json!({"protocolVersion": "2025-06-18", "capabilities": {"roots": {}}, "clientInfo": about}),
    )
}

fn echo(id: u32, text: &str) -> String {
    request(id, "tools/call", &json!({"name": "echo", "arguments": {"text": text}}))
}

fn stateless_echo(id: u32, text: &str) -> String {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    request(id, "tools/call", &json!({"name": "echo", "arguments": {"text": text}, "_meta": meta}))
}
