//! What `sigilo mcp wrap` adds to a call, against mcp-pin. This program is also the server, which echoes.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use common::{SIGILO, Scratch};
use serde_json::{Value, json};
use sigilo_testing::server;

sigilo_testing::common!();

/// Where scripts/setup.sh puts it.
const MCP_PIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/mcp-pin/bin/mcp-pin");

struct Client {
    child: Child,
    output: BufReader<ChildStdout>,
    id: u64,
}

struct Kill {
    /// Calls a second.
    rate: f64,
    /// Milliseconds from the first call that the ledger lacks.
    lost: f64,
    peak: f64,
}

fn main() -> io::Result<()> {
    if env::args().nth(1).is_some_and(|role| role == "serve") {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
        let echo =
            json!({"name": "echo", "description": "Returns the text.", "inputSchema": schema});
        return server::echo(&json!({"tools": [echo]}));
    }
    let (scratch, this) = (Scratch::new(), env::current_exe()?);
    let server = [this.to_str().expect("the path is UTF-8"), "serve"];
    let wrap = |program: &str, first: &[&str]| {
        let mut command = scratch.program(program, first);
        command.args(["wrap", "--name", "echo", "--"]).args(server).env("HOME", scratch.path(""));
        Client::start(command)
    };
    let mut clients =
        vec![Client::start(scratch.program(server[0], ["serve"]))?, wrap(SIGILO, &["mcp"])?];
    // Two more hops and no work: the least that any proxy can add.
    clients.push(Client::start(
        scratch.program("sh", ["-c", r#"cat | "$0" serve | cat"#, server[0]]),
    )?);
    if Path::new(MCP_PIN).exists() {
        let entry = json!({"command": server[0], "args": ["serve"]});
        scratch.write(".mcp.json", json!({"mcpServers": {"echo": entry}}).to_string());
        let flags = ["approve", "--probe", "--yes", "--no-user-configs", "--no-skills", "."];
        let approved = scratch.program(MCP_PIN, flags).env("HOME", scratch.path("")).output()?;
        assert!(approved.status.success(), "{approved:?}");
        clients.push(wrap(MCP_PIN, &[])?);
    } else {
        println!("mcp-pin is missing: run scripts/setup.sh bench");
    }

    let row =
        |n| format!(r#"{{"nome":"Ana Lima","ssn":"123-45-{n:04}","saldo":"12 dias em aberto"}},"#);
    let (prose, records) =
        ("saldo de horas em aberto ".repeat(3000), (1..1200).map(row).collect::<String>());
    let mut is_met = true;
    println!("| Call | Direct, ms | `cat` adds, ms | Sigilo adds, ms | mcp-pin adds, ms | Ratio |");
    for (name, text, rounds, limit) in [
        ("20 bytes", &prose[..20], 2000, 0.15),
        ("64 KiB of prose", &prose[..1 << 16], 200, 1.0),
        ("64 KiB of personal records", &records[..1 << 16], 200, 1.0),
    ] {
        let params = json!({"name": "echo", "arguments": {"text": text}});
        let mut times = vec![Vec::new(); clients.len()];
        for _ in 0..rounds {
            for (client, times) in clients.iter_mut().zip(&mut times) {
                let (answer, milliseconds) = client.ask("tools/call", &params)?;
                assert_eq!(answer["result"]["content"][0]["text"], text);
                times.push(milliseconds);
            }
        }
        let medians: Vec<_> = times.into_iter().map(median).collect();
        let (ours, theirs) =
            (medians[1] - medians[0], medians.get(3).map_or(f64::NAN, |time| time - medians[0]));
        println!(
            "| {name} | {:.3} | {:.3} | {ours:.3} | {theirs:.2} | {:.0}x |",
            medians[0],
            medians[2] - medians[0],
            theirs / ours
        );
        is_met &= ours <= limit && (theirs.is_nan() || theirs >= 5.0 * ours);
    }
    let [peak, code] = ["VmHWM:", "RssFile:"].map(|key| megabytes(&clients[1].child, key));
    if let Some((peak, code)) = peak.zip(code) {
        println!("The guard's peak: {peak:.1} MB resident, with {code:.1} MB of shared code");
        is_met &= peak < 20.0;
    }
    clients.iter_mut().try_for_each(|client| client.child.wait().map(drop))?;

    println!("| Killed during | Calls/s | Most lost, ms | Peak, MB |");
    for (name, text, pause) in [
        ("a small call every 5 ms", &*row(1), Duration::from_millis(5)),
        ("small calls without a pause", &row(1), Duration::ZERO),
        ("64 KiB of records without a pause", &records[..1 << 16], Duration::ZERO),
    ] {
        let kills =
            (0..7).map(|turn| kill(&server, text, pause, Duration::from_millis(500 + 37 * turn)));
        let kills = kills.collect::<io::Result<Vec<_>>>()?;
        let most = |figure: fn(&Kill) -> f64| kills.iter().map(figure).fold(0.0, f64::max);
        let rate = median(kills.iter().map(|kill| kill.rate).collect());
        let (lost, peak) = (most(|kill| kill.lost), most(|kill| kill.peak));
        println!("| {name} | {rate:.0} | {lost:.0} | {peak:.1} |");
        is_met &= lost <= 100.0;
    }
    is_met.then_some(()).ok_or_else(|| io::Error::other("a target was missed"))
}

/// Calls with `text`, which must hold personal data, for a `time`, and then kills the guard.
fn kill(server: &[&str], text: &str, pause: Duration, time: Duration) -> io::Result<Kill> {
    let scratch = Scratch::new();
    let wrap = ["mcp", "wrap", "--name", "echo", "--"].iter().chain(server);
    let mut client = Client::start(scratch.program(SIGILO, wrap))?;
    let params = json!({"name": "echo", "arguments": {"text": text}});
    let (started, mut sent) = (Instant::now(), Vec::new());
    while started.elapsed() < time {
        thread::sleep(pause);
        sent.push(Instant::now());
        client.ask("tools/call", &params)?;
    }
    let peak = megabytes(&client.child, "VmHWM:").unwrap_or(f64::NAN);
    client.child.kill()?;
    let killed = Instant::now();
    client.child.wait()?;
    let events = scratch.program(SIGILO, ["events", "--json", "--type", "observed"]).output()?;
    let last: Value = events.stdout.lines().last().unwrap_or(Ok("{}".into()))?.parse()?;
    // The last call that the ledger has may be there only in part, so it counts as lost.
    let first_lost = last["call"].as_u64().map_or(0, |number| number as usize - 1);
    let lost = (killed - sent[first_lost]).as_secs_f64() * 1e3;
    Ok(Kill { rate: sent.len() as f64 / time.as_secs_f64(), lost, peak })
}

impl Client {
    fn start(mut command: Command) -> io::Result<Self> {
        let mut child = command.stderr(Stdio::null()).spawn()?;
        let output = BufReader::with_capacity(1 << 20, child.stdout.take().expect("it is piped"));
        let mut client = Self { child, output, id: 0 };
        client.ask("initialize", &server::hello())?;
        client.ask("tools/list", &json!({}))?;
        Ok(client)
    }

    /// The answer, and the milliseconds that it took.
    fn ask(&mut self, method: &str, params: &Value) -> io::Result<(Value, f64)> {
        self.id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params});
        let (line, mut answer) = (format!("{request}\n"), String::new());
        let started = Instant::now();
        self.child.stdin.as_mut().expect("it is piped").write_all(line.as_bytes())?;
        self.output.read_line(&mut answer)?;
        let milliseconds = started.elapsed().as_secs_f64() * 1e3;
        Ok((answer.parse()?, milliseconds))
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn megabytes(child: &Child, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
