//! A guard with the test on both sides of it: the server is a shell that copies to and from two named pipes.

pub use sigilo_testing::eventually;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{SIGILO, Scratch};

const PATIENCE: Duration = Duration::from_secs(20);

pub struct Puppet {
    pub guard: Child,
    pub client: End<ChildStdin>,
    pub server: End<File>,
}

/// One side's way to the guard, and the lines that come from it.
pub struct End<W> {
    out: Option<W>,
    lines: Receiver<String>,
}

impl Puppet {
    /// Guards the server `hr`. Its stderr is added to the file `stderr`.
    pub fn start(scratch: &Scratch, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir_in(scratch.path("")).unwrap();
        let [says, hears] = ["says", "hears"].map(|name| folder.path().join(name));
        assert!(scratch.program("mkfifo", [&says, &hears]).status().unwrap().success());
        let log = File::options().create(true).append(true).open(scratch.path("stderr")).unwrap();
        let mut command = scratch.program(SIGILO, ["mcp", "wrap", "--name", "hr"]);
        command.args(flags).args(["--", "sh", "-c", r#"cat "$0" & exec cat > "$1""#]);
        let mut guard = command.args([&says, &hears]).stderr(log).spawn().unwrap();
        let client = End::new(guard.stdin.take().unwrap(), guard.stdout.take().unwrap());
        let (opened, has_opened) = mpsc::channel();
        thread::spawn(move || {
            opened.send((File::create(says).unwrap(), File::open(hears).unwrap()))
        });
        let pipes = has_opened.recv_timeout(PATIENCE);
        let (says, hears) = pipes.unwrap_or_else(|_| panic!("no server: {}", stderr(scratch)));
        Self { guard, client, server: End::new(says, hears) }
    }

    /// After a handshake in which the client has these capabilities.
    pub fn greeted(scratch: &Scratch, flags: &[&str], capabilities: Value) -> Self {
        let mut puppet = Self::start(scratch, flags);
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities});
        let offers = json!({"tools": {}, "prompts": {}, "resources": {}});
        puppet.exchange("initialize", hello, json!({"capabilities": offers}));
        puppet
    }

    /// The client asks, the server answers with `result`, and this is what the client gets.
    pub fn exchange(&mut self, method: &str, params: Value, result: Value) -> Value {
        self.client.say(request(0, method, params));
        self.server.answer(method, result);
        self.client.json()
    }

    /// The names that the client is shown when the server lists these tools.
    pub fn list(&mut self, tools: &[Value]) -> Vec<String> {
        let answer = self.exchange("tools/list", json!({}), json!({"tools": tools}));
        let shown = answer["result"]["tools"].as_array().unwrap();
        shown.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// Shows that nothing else was on its way to either side.
    pub fn assert_quiet(&mut self) {
        assert_eq!(self.exchange("ping", json!({}), json!({"a": 1}))["result"], json!({"a": 1}));
    }

    pub fn finish(mut self) {
        (self.client.out, self.server.out) = (None, None);
        assert!(self.guard.wait().unwrap().success());
    }
}

impl Drop for Puppet {
    fn drop(&mut self) {
        let _ = self.guard.kill();
        let _ = self.guard.wait();
    }
}

impl<W: Write> End<W> {
    fn new(out: W, input: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        let mut input = BufReader::new(input).split(b'\n').map_while(Result::ok);
        thread::spawn(move || {
            input.try_for_each(|line| sender.send(String::from_utf8(line).unwrap()))
        });
        Self { out: Some(out), lines }
    }

    pub fn say(&mut self, message: impl ToString) {
        self.say_bytes(message.to_string().as_bytes());
    }

    pub fn say_bytes(&mut self, line: &[u8]) {
        self.out.as_mut().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    pub fn hang_up(&mut self) {
        self.out = None;
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("a line should have come")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    /// Answers the next message, which must be a request for `method`, and returns that.
    #[track_caller]
    pub fn answer(&mut self, method: &str, result: Value) -> Value {
        let asked = self.json();
        assert_eq!(asked["method"], method, "{asked}");
        self.say(response(asked["id"].clone(), result));
        asked
    }
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn response(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
}

pub fn call(id: u32, tool: &str, text: &str) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": {"text": text}}))
}

pub fn tool(name: &str, description: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
    json!({"name": name, "description": description, "inputSchema": schema})
}

pub fn stderr(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.path("stderr")).unwrap()
}

/// What `sigilo events` shows with these flags.
pub fn events(scratch: &Scratch, flags: &[&str]) -> Vec<Value> {
    let out = scratch.program(SIGILO, ["events", "--json"]).args(flags).output().unwrap().stdout;
    String::from_utf8(out).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}
