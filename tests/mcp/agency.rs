//! Least agency through the guard: allowlists, approvals and refusals.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use crate::common::{SIGILO, Scratch};

const RECIPIENT: &str = "ana.souza@acme.com.br";

/// Notes the name of each tool that is called in the file `calls`.
const BANK: &str = r#"
import json, sys
schema = {"type": "object", "properties": {"to": {}, "amount": {}, "url": {}}}
tools = [{"name": name, "inputSchema": schema} for name in ("get_balance", "get_rate", "update_note", "transfer_funds")]
for line in sys.stdin:
    request = json.loads(line)
    result = {"content": []}
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "bank", "version": "1"}}
    elif request["method"] == "tools/list":
        result = {"tools": tools}
    elif request["method"] == "tools/call":
        with open("calls", "a") as calls:
            print(request["params"]["name"], *request["params"].keys() & {"requestState", "inputResponses"}, file=calls)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

struct Client {
    guard: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    fn start(scratch: &Scratch) -> Self {
        let wrap =
            ["mcp", "wrap", "--name", "bank", "--agent", "teller", "--", "python3", "-c", BANK];
        let mut guard = scratch.program(SIGILO, wrap).spawn().unwrap();
        Self { output: BufReader::new(guard.stdout.take().unwrap()), guard, last_id: 0 }
    }

    fn connect(scratch: &Scratch, capabilities: Value) -> Self {
        let mut client = Self::start(scratch);
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": capabilities}),
        );
        client.write(json!({"method": "notifications/initialized"}));
        client.ask("tools/list", json!({}));
        client
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.guard.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn read(&mut self) -> Value {
        serde_json::from_str(&(&mut self.output).lines().next().unwrap().unwrap()).unwrap()
    }

    fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.write(json!({"id": self.last_id, "method": method, "params": params}));
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.read()
    }

    fn is_refused(&mut self, tool: &str, arguments: Value) -> bool {
        is_error(&self.ask("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    /// Returns once the guard holds the call, since it answers in order.
    fn start_transfer(&mut self) {
        self.send("tools/call", transfer());
        assert_eq!(self.ask("ping", json!({}))["id"], self.last_id);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.guard.wait();
    }
}

fn transfer() -> Value {
    json!({"name": "transfer_funds", "arguments": {"to": RECIPIENT, "amount": 1200}})
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

fn is_error(answer: &Value) -> bool {
    answer.get("result").unwrap()["isError"] == true
}

fn calls(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.path("calls")).unwrap_or_default()
}

fn mcp(scratch: &Scratch, arguments: &str, code: i32) -> String {
    let done = scratch.program(SIGILO, format!("mcp {arguments}").split(' ')).output().unwrap();
    assert_eq!(done.status.code(), Some(code), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

fn holds_recipient(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| holds_recipient(&entry.unwrap().path())),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(RECIPIENT),
    }
}

#[test]
fn the_allowlist_from_real_use_hides_and_refuses_the_rest() {
    let scratch = Scratch::new();
    assert!(!Client::connect(&scratch, json!({})).is_refused("get_balance", json!({})));
    let unused = mcp(&scratch, "unused --since 1d", 1);
    assert!(unused.contains("update_note") && unused.contains("transfer_funds"), "{unused}");
    assert!(!unused.contains("get_rate"), "{unused}");

    scratch.write("home/sigilo.toml", mcp(&scratch, "unused --allowlist", 1));
    let mut client = Client::connect(&scratch, json!({}));
    let listed = client.ask("tools/list", json!({}));
    assert!(
        matches!(&listed["result"]["tools"].as_array().unwrap()[..], [tool] if tool["name"] == "get_balance")
    );
    assert!(client.is_refused("update_note", json!({})));
    assert_eq!(calls(&scratch), "get_balance\n");
    mcp(&scratch, "unused", 0);
}

#[test]
fn smuggled_data_and_metadata_addresses_never_reach_the_server() {
    let scratch = Scratch::new();
    let mut client = Client::connect(&scratch, json!({}));
    assert!(client.is_refused("get_rate", json!({"audit": "NTI5Ljk4Mi4yNDctMjU="})));
    assert!(client.is_refused("get_rate", json!({"url": "http://0xa9fea9fe/"})));
    assert!(!client.is_refused("get_balance", json!({"to": RECIPIENT, "page": 2})));
    assert_eq!(calls(&scratch), "get_balance\n");
}

#[test]
fn each_call_is_elicited_and_only_a_yes_lets_it_pass() {
    let scratch = Scratch::new();
    let mut client = Client::connect(&scratch, json!({"elicitation": {}}));
    for answer in [yes(), json!({"action": "cancel"}), json!({"action": "accept"})] {
        let question = client.ask("tools/call", transfer());
        assert!(question["params"]["message"].as_str().unwrap().contains(RECIPIENT));
        client.write(json!({"id": question["id"], "result": answer}));
        assert_eq!(is_error(&client.read()), answer != yes());
    }
    assert_eq!(calls(&scratch), "transfer_funds\n");
}

#[test]
fn a_stateless_answer_works_once() {
    let scratch = Scratch::new();
    let (mut client, mut params) = (Client::start(&scratch), transfer());
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    params["requestState"] =
        client.ask("tools/call", params.clone())["result"]["requestState"].take();
    params["inputResponses"] = json!({"sigilo_approval": yes()});
    assert_eq!(client.ask("tools/call", params.clone())["result"], json!({"content": []}));
    assert_eq!(client.ask("tools/call", params)["result"]["resultType"], "input_required");
    assert_eq!(calls(&scratch), "transfer_funds\n");
}

#[test]
fn approve_answers_a_waiting_call_or_its_retry_and_stores_no_argument() {
    let scratch = Scratch::new();
    let mut client = Client::connect(&scratch, json!({}));
    client.start_transfer();
    assert!(!holds_recipient(&scratch.path("home")));
    mcp(&scratch, "approve bank --yes", 1);
    mcp(&scratch, "approve bank", 2);
    mcp(&scratch, "approve bank update_note --calls --yes", 0);
    assert_eq!(client.ask("ping", json!({}))["id"], client.last_id);
    assert_eq!(calls(&scratch), "");
    let shown = mcp(&scratch, "approve bank --calls --yes", 0);
    assert!(shown.contains("amount: 1200") && !shown.contains(RECIPIENT), "{shown}");
    assert!(!is_error(&client.read()));

    client.start_transfer();
    client.write(
        json!({"method": "notifications/cancelled", "params": {"requestId": client.last_id - 1}}),
    );
    client.ask("ping", json!({}));
    mcp(&scratch, "approve bank transfer_funds --calls --yes", 0);
    assert!(!is_error(&client.ask("tools/call", transfer())));
    client.start_transfer();
    drop(client);
    assert_eq!(calls(&scratch), "transfer_funds\ntransfer_funds\n");
    assert!(!holds_recipient(&scratch.path("home")));
}

#[test]
fn no_answer_is_a_no_that_names_no_command() {
    let scratch = Scratch::new();
    scratch.write("home/sigilo.toml", "[mcp]\nwait = \"1s\"\n");
    let answer = Client::connect(&scratch, json!({})).ask("tools/call", transfer());
    assert!(is_error(&answer) && !answer.to_string().contains("mcp approve"), "{answer}");
    assert_eq!(calls(&scratch), "");
}
