//! Two new network namespaces, joined only to each other.

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use sigilo_egress::owners::Cgroup;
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
pub struct Namespace(Process, Option<Enclosure>);

/// A new cgroup, which is all that a watch attaches to.
struct Enclosure(Cgroup);

/// Killed when dropped.
pub struct Process(pub Child);

pub struct Watcher {
    process: Process,
    lines: Receiver<Value>,
    seen: Vec<Value>,
    /// What it said on starting.
    pub greeting: String,
    stderr: Lines<BufReader<ChildStderr>>,
}

impl Lab {
    /// `None`, after saying why, where namespaces cannot be made. Under CI that is a failure.
    pub fn new() -> Option<Self> {
        if !crate::can_unshare(&["--net"]) {
            return None;
        }
        let scratch = tempfile::tempdir().unwrap();
        let (mut client, server) = (Namespace::new(), Namespace::new());
        client.1 = Some(Enclosure::new(scratch.path()));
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
        Some(Self { client, server, scratch, _listener })
    }

    /// Runs `sigilo` on the client, behind the words of `launcher`.
    pub fn sigilo(&self, launcher: &[&str], arguments: &str) -> Command {
        let mut command = self.client.command("env");
        command.args(launcher).arg(crate::sigilo()).args(arguments.split_whitespace());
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

    /// The cgroup of whatever `client.run` and `client.start` start.
    pub fn cgroup(&self) -> &Path {
        self.client.1.as_ref().unwrap().0.folder()
    }

    /// Watches the client's cgroup, as the agent `local`.
    pub fn watch(&self, arguments: &str) -> Watcher {
        self.watch_cgroup(&[], &format!("--agent local {arguments}"))
    }

    pub fn watch_cgroup(&self, launcher: &[&str], arguments: &str) -> Watcher {
        self.start_watch(launcher, &format!("--cgroup {} {arguments}", self.cgroup().display()))
    }

    /// Captures the client's packets, with no regard to processes.
    pub fn watch_addresses(&self, arguments: &str) -> Watcher {
        self.start_watch(&[], &format!("--source 10.77.0.1 {arguments}"))
    }

    /// Returns once the capture is open.
    fn start_watch(&self, launcher: &[&str], arguments: &str) -> Watcher {
        let mut command = self.sigilo(launcher, &format!("watch --json {arguments}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
        let process = Process(child);
        let mut greeting = String::new();
        while !greeting.contains("Ctrl-C stops") {
            greeting += &stderr.next().expect(&greeting).unwrap();
        }
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            let parse = |line: String| serde_json::from_str(&line).unwrap();
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(parse(line)))
        });
        Watcher { process, lines, seen: Vec::new(), greeting, stderr }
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
        Self(Process::start(&mut holder, "ready"), None)
    }

    /// Returns what it printed.
    pub fn run(&self, script: &str) -> String {
        let output = self.shell(script).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Returns once the script has printed `ready`. It should end in `exec`.
    pub fn start(&self, script: &str) -> Process {
        Process::start(&mut self.shell(script), "ready")
    }

    fn shell(&self, script: &str) -> Command {
        let folder = self.1.as_ref().map(|enclosure| enclosure.0.folder().display());
        let join = folder.map(|folder| format!("echo 0 > '{folder}/cgroup.procs'"));
        let mut command = self.command("bash");
        command.args(["-ec", &format!("{}\n{script}", join.unwrap_or_default())]);
        command
    }

    fn pid(&self) -> u32 {
        self.0.0.id()
    }

    /// With an empty environment, so that no proxy setting applies.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--net", "--target", &self.pid().to_string(), program]);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
    }
}

impl Enclosure {
    fn new(scratch: &Path) -> Self {
        let name = format!("sigilo-test{}", scratch.file_name().unwrap().display());
        let folder = Cgroup::own().unwrap().folder().join(name);
        std::fs::create_dir(&folder).unwrap();
        Self(Cgroup::find(&folder).unwrap())
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        let _ = std::fs::write(self.0.folder().join("cgroup.kill"), "1");
        let started = Instant::now();
        while std::fs::remove_dir(self.0.folder()).is_err() && started.elapsed() < GIVE_UP {
            std::thread::sleep(Duration::from_millis(10));
        }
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

    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    /// Ends it, and returns its lines of this type.
    pub fn all(mut self, kind: &str) -> Vec<Value> {
        self.signal(Signal::TERM);
        self.next("summary");
        self.seen.into_iter().filter(|line| line["type"] == kind).collect()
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
