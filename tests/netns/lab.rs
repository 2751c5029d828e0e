//! Two new network namespaces, joined only to each other.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Only there so that a broken build fails rather than hangs.
const GIVE_UP: Duration = Duration::from_secs(60);

/// The client is 10.77.0.1 and fd77::1. The server is 10.77.0.2 and fd77::2, accepts connections
/// on port 443, and silently discards what is sent to 192.0.2.0/24.
pub struct Lab {
    pub client: Namespace,
    pub server: Namespace,
    pub scratch: TempDir,
    _listener: Process,
}

/// Lives as long as the process that holds it, and has no name on the machine.
pub struct Namespace(Process);

/// Killed when dropped.
struct Process(Child);

pub struct Watcher {
    process: Process,
    lines: Receiver<Value>,
    seen: Vec<Value>,
    stderr: Lines<BufReader<ChildStderr>>,
}

impl Lab {
    /// `None`, after saying why, where namespaces cannot be made. Under CI that is a failure.
    pub fn new() -> Option<Self> {
        let probe = Command::new("unshare").args(["--net", "true"]).output();
        if !probe.is_ok_and(|probe| probe.status.success()) {
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            assert!(std::env::var_os("CI").is_none(), "{test} needs root, and CI may not skip it");
            // Not `eprintln!`, which the harness hides when a test passes.
            let _ = writeln!(std::io::stderr(), "skipped {test}: network namespaces need root");
            return None;
        }
        let (client, server) = (Namespace::new(), Namespace::new());
        client.run(&format!("ip link add wire type veth peer name wire netns {}", server.pid()));
        for (namespace, number) in [(&client, 1), (&server, 2)] {
            namespace.run(&format!(
                "ip addr add 10.77.0.{number}/24 dev wire; ip addr add fd77::{number}/64 dev wire nodad
                 ip link set wire up; ip link set lo up"
            ));
        }
        client.run("ip route add 192.0.2.0/24 via 10.77.0.2");
        server.run("ip route add blackhole 192.0.2.0/24");
        let mut listener = server.command("openssl");
        listener.args(["s_server", "-nocert", "-www", "-accept", "443"]);
        let _listener = Process::start(listener.stderr(Stdio::null()), "ACCEPT");
        Some(Self { client, server, scratch: tempfile::tempdir().unwrap(), _listener })
    }

    /// Runs `sigilo` on the client, behind the words of `launcher`.
    pub fn sigilo(&self, launcher: &[&str], arguments: &str) -> Command {
        let mut command = self.client.command("env");
        command.args(launcher).arg(env!("CARGO_BIN_EXE_sigilo")).args(arguments.split_whitespace());
        command.env("SIGILO_HOME", self.scratch.path());
        command.env("SIGILO_SYSTEM_HOME", self.scratch.path().join("system"));
        command
    }

    #[track_caller]
    pub fn events(&self, types: &str) -> Vec<Value> {
        crate::stored::events(|arguments| self.sigilo(&[], arguments), types)
    }

    /// Returns once the ledger holds this many events of these types.
    pub fn await_events(&self, types: &str, count: usize) {
        let started = Instant::now();
        while self.events(types).len() < count {
            assert!(started.elapsed() < GIVE_UP, "only {:#?}", self.events(types));
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Returns once the capture is open.
    pub fn watch(&self, arguments: &str) -> Watcher {
        let mut command = self.sigilo(&[], &format!("watch --json {arguments}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
        let process = Process(child);
        let greeting = stderr.next().unwrap().unwrap();
        assert!(greeting.contains("Ctrl-C stops"), "{greeting}");
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            let parse = |line: String| serde_json::from_str(&line).unwrap();
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(parse(line)))
        });
        Watcher { process, lines, seen: Vec::new(), stderr }
    }

    /// The server has no certificate, so curl gets as far as its hello or request and then fails.
    pub fn curl(&self, arguments: &str) {
        self.client.run(&format!("curl -q --silent --max-time 20 {arguments} || [ $? != 127 ]"));
    }
}

impl Namespace {
    fn new() -> Self {
        let mut holder = Command::new("unshare");
        holder.args(["--net", "sh", "-c", "echo ready; exec cat"]);
        Self(Process::start(&mut holder, "ready"))
    }

    pub fn run(&self, script: &str) {
        let output = self.command("bash").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    }

    fn pid(&self) -> u32 {
        self.0.0.id()
    }

    /// With an empty environment, so that no proxy setting applies.
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--net", "--target", &self.pid().to_string(), program]);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
    }
}

impl Process {
    /// Returns once the program has printed `ready`.
    fn start(command: &mut Command, ready: &str) -> Self {
        let mut process =
            Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with(ready)), "{command:?} did not start");
        process
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Watcher {
    /// Waits, with the watcher still running, for the next line of this type.
    pub fn next(&mut self, kind: &str) -> Value {
        loop {
            let line = self.lines.recv_timeout(GIVE_UP);
            let line = line.unwrap_or_else(|_| panic!("no {kind} line after {:#?}", self.seen));
            self.seen.push(line.clone());
            if line["type"] == kind {
                return line;
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    /// Returns the exit code, the summary and the diagnostics.
    pub fn stop(mut self, signal: Signal) -> (Option<i32>, Value, String) {
        self.signal(signal);
        let summary = self.next("summary");
        let code = self.process.0.wait().unwrap().code();
        (code, summary, self.stderr.map(Result::unwrap).collect())
    }
}
