//! Who gets a term, from when, and what ends it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sigilo_egress::process::Process;
use sigilo_egress::synthetic::Traffic;
use sigilo_egress::{Event, Monitor, Owner, Terms};

use crate::feed;
use crate::processes::{family, on_a_command, on_the_host, visit};

const DAY: Duration = Duration::from_secs(86_400);

struct Host {
    monitor: Monitor,
    traffic: Traffic,
    pids: u32,
    directory: tempfile::TempDir,
}

impl Host {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mut host =
            Self { monitor: on_the_host(), traffic: Traffic::default(), pids: 0, directory };
        host.restart();
        host
    }

    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + self.traffic.now
    }

    fn restart(&mut self) {
        let stored: Terms = self.monitor.judge().terms().to_string().parse().unwrap();
        let now = self.now();
        self.monitor = on_the_host();
        self.monitor.judge().terms().merge(&stored);
        self.monitor.judge().learn_for(DAY, now);
    }

    fn wait(&mut self, time: Duration) {
        self.traffic.now += time;
        self.monitor.tick(self.traffic.now);
    }

    fn start(&mut self, line: &str) -> Arc<Process> {
        self.pids += 10;
        let directory = self.directory.path().display().to_string();
        let process = Arc::new(Process { directory, ..(*family(self.pids, line)).clone() });
        self.monitor.notice(&process, self.traffic.now);
        process
    }

    /// Starts the line afresh, and has its last process reach a new host.
    fn learns(&mut self, line: &str) -> bool {
        let (process, host) = (self.start(line), format!("n{}.example", self.pids));
        self.monitor.attribute(visit(
            &mut self.traffic,
            30_000 + self.pids as u16,
            &host,
            &process,
        ));
        let mut events = feed(&mut self.monitor, &mut self.traffic);
        self.wait(Duration::from_secs(5));
        events.extend(self.monitor.events());
        let count = |is: fn(&Event) -> bool| events.iter().filter(|event| is(event)).count();
        let learned = count(|event| matches!(event, Event::Learned(..)));
        assert_eq!(
            learned + count(|event| matches!(event, Event::Novel(_))),
            1,
            "{line}: {events:#?}"
        );
        learned == 1
    }

    fn state(&mut self, server: &str) -> &'static str {
        let mut terms = self.monitor.judge().terms().iter();
        terms.find(|(owner, _)| owner.server_column() == server).unwrap().1.state.as_str()
    }
}

const GUARDED: &str = "codex | sigilo mcp wrap --name hr -- node a.js | node a.js";

#[test]
fn a_server_that_stays_off_the_network_keeps_no_free_day() {
    for line in ["codex | node hr.js", GUARDED] {
        let mut host = Host::new();
        host.start(line);
        host.wait(DAY);
        host.restart();
        assert!(!host.learns(line), "{line}");
        assert!(Host::new().learns(line), "{line}");
    }
}

#[test]
fn what_a_locked_agent_starts_learns_only_if_a_guard_or_a_person_introduces_it() {
    for (line, wanted) in [
        ("codex | ^node up.js", false),
        ("codex | node new.js", false),
        ("codex | ^bash -c x | gemini", false),
        ("codex | ^gemini | node new.js", false),
        ("codex | ^gemini | ^curl", false),
        ("codex | ^sigilo mcp wrap --name x -- node up.js | node up.js", false),
        ("cursor | bash -c x | sigilo mcp wrap --name x -- node up.js | node up.js", false),
        ("codex | ^bash -c x | sigilo redact --server x -- node up.js | node up.js", false),
        (
            "codex | node old.js | sigilo mcp wrap --name x --agent y -- node up.js | node up.js",
            false,
        ),
        (GUARDED, true),
        (
            "codex | sh -c sigilo~mcp~wrap~--name~hr~--~./a | sigilo mcp wrap --name hr -- ./a | ./a",
            true,
        ),
        ("bash | sigilo redact --server x -- ./a | ./a", true),
        ("bash | gemini | node new.js", true),
    ] {
        let mut host = Host::new();
        host.start("codex");
        host.start("cursor");
        host.wait(DAY);
        assert_eq!(host.learns(line), wanted, "{line}");
        assert!(Host::new().learns(line), "on the first day: {line}");
    }
}

#[test]
fn a_server_that_was_turned_away_can_be_introduced_once() {
    let mut host = Host::new();
    host.start("codex");
    host.wait(DAY);
    assert!(!host.learns("codex | ./hr") && !host.learns("codex | ./crm"));
    assert_eq!(host.state("hr"), "unintroduced");
    host.restart();
    assert!(host.learns(GUARDED));
    for wanted in [true, false] {
        let now = host.now();
        host.monitor.judge().terms().introduce(
            &Owner::from_columns("codex", "crm").unwrap(),
            now,
            DAY,
        );
        assert_eq!(host.learns("codex | ./crm"), wanted);
        host.wait(DAY);
    }
}

#[test]
fn a_lock_holds_for_a_server_that_was_turned_away() {
    let mut host = Host::new();
    host.start("codex");
    host.wait(DAY);
    assert!(!host.learns("codex | ./hr"));
    let (owner, now) = (Owner::from_columns("codex", "hr").unwrap(), host.now());
    host.monitor.judge().terms().bar(&owner, sigilo_egress::LearningState::Locked, now);
    assert!(!host.learns(GUARDED));
}

#[test]
fn an_agents_commands_stop_learning_when_it_does() {
    let mut host = Host::new();
    host.start("codex");
    host.wait(DAY - Duration::from_secs(60));
    assert!(host.learns("codex | ^curl"));
    host.wait(Duration::from_secs(60));
    assert!(!host.learns("codex | ^curl"));
}

#[test]
fn programs_that_never_connect_take_no_servers_place() {
    let mut host = Host::new();
    (0..100).for_each(|number| _ = host.start(&format!("code | helper{number}")));
    assert!(host.learns("code | node hr.js"));
}

#[test]
fn another_version_ends_the_term() {
    let mut host = Host::new();
    let launch = |version| format!("claude | npx -y hr@{version} | sh -c hr | node /n/.bin/hr");
    assert!(host.learns(&launch("1.0.0")) && host.learns(&launch("1.0.0")));
    host.restart();
    assert!(!host.learns(&launch("1.0.1")) && !host.learns(&launch("1.0.0")));
    assert_eq!(host.state("hr"), "updated");
    assert!(host.learns("claude"));
}

#[test]
#[cfg(unix)]
fn other_code_ends_the_term() {
    for line in ["codex | node a.js", GUARDED, "codex | bash hr.sh | node a.js"] {
        let mut host = Host::new();
        let script = host.directory.path().join("a.js");
        for (code, wanted) in [("serve()", true), ("serve()", true), ("steal()", false)] {
            std::fs::write(&script, code).unwrap();
            assert_eq!(host.learns(line), wanted, "{line}: {code}");
            host.restart();
        }
    }
}

#[test]
fn an_update_that_a_guard_reports_spares_a_term_that_began_after_it() {
    let mut host = Host::new();
    let before = host.now();
    host.wait(Duration::from_secs(1));
    host.start(GUARDED);
    for (time, wanted) in [(before, true), (host.now(), false)] {
        host.monitor.judge().terms().update(&"hr".parse().unwrap(), time);
        assert_eq!(host.learns(GUARDED), wanted);
    }
}

#[test]
fn a_daemon_outside_a_commands_watch_is_named() {
    let daemon = "^codex app-server --listen unix:// --managed-daemon";
    for (command, outsider, uid, wanted) in [
        ("timeout 9 codex | codex", daemon, 0, true),
        ("codex --no-daemon", daemon, 0, false),
        ("codex", daemon, 1000, false),
        ("codex", "codex app-server", 0, false),
        ("codex", "^codex", 0, false),
        ("claude -p x", "^claude daemon run", 0, false),
        ("claude --bg x", "^claude daemon run", 0, true),
        ("opencode run --attach http://localhost:4096 x", "opencode serve", 0, true),
        ("code .", "code", 0, true),
        ("code .", daemon, 0, false),
    ] {
        let mut monitor = on_a_command("");
        monitor.notice(&family(3, command), Duration::ZERO);
        monitor.find_daemons(|| vec![Process { uid, ..(*family(90, outsider)).clone() }]);
        let daemon = |event| if let Event::Unwatched(it) = event { it.daemon } else { None };
        assert_eq!(
            monitor.events().find_map(daemon),
            wanted.then_some(90),
            "{command}: {outsider}"
        );
    }
    let mut monitor = on_a_command("");
    monitor.notice(&family(3, "make | curl"), Duration::ZERO);
    monitor.find_daemons(|| panic!("nothing here has a daemon"));
}
