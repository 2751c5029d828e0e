//! Faults strike a home at random while servers record. Every event must end up in the ledger, the spool or stderr, or
//! be counted in a gap, and `verify` must never call damage intact.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs, thread};

use fastrand::Rng;
use serde_json::Value;

use crate::{CPF, Scratch, Server, finish, masked_in};

const SEEDS: u64 = 8;
const STEPS: u32 = 12;
const IN_NAMESPACE: &str = "SIGILO_TEST_CHILD";
/// Any of these may be deleted or cut short.
const FILES: [&str; 9] = [
    "ledger.db",
    "ledger.db-wal",
    "ledger.db-shm",
    "ledger.key",
    "ledger.pub",
    "ledger.lock",
    "token.key",
    "token.used",
    "reserve",
];

struct Trial {
    scratch: Scratch,
    random: Rng,
    /// Of the servers that ended: how many people each masked.
    people: BTreeMap<String, u64>,
    stderr: String,
    story: Vec<String>,
}

#[test]
fn no_fault_loses_an_event_uncounted_or_passes_for_intact() {
    if env::var_os(IN_NAMESPACE).is_none() {
        if !sigilo_testing::can_unshare(&["--map-root-user", "--mount"]) {
            return;
        }
        // A mount namespace of its own takes the small disks away with the process.
        let mut again = Command::new("unshare");
        again.args(["--map-root-user", "--mount"]).arg(env::current_exe().unwrap());
        again.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        assert!(again.env(IN_NAMESPACE, "1").status().unwrap().success());
        return;
    }
    let seeds = env::var("SIGILO_TEST_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    for seed in 0..seeds {
        Trial::run(seed);
    }
}

impl Trial {
    fn run(seed: u64) {
        let mut trial = Self {
            scratch: Scratch::new(),
            random: Rng::with_seed(seed),
            people: BTreeMap::new(),
            stderr: String::new(),
            story: vec![format!("seed {seed}")],
        };
        trial.shell("mkdir home && mount -t tmpfs -o size=4m,mode=700 small home");
        trial.record("first");
        let key = fs::read(trial.scratch.path("home/ledger.key")).unwrap();
        let mut server = Server::start(&trial.scratch, "running");
        for step in 0..STEPS {
            server.log_person();
            trial.strike();
            trial.record(&format!("run{step}"));
        }
        trial.people.insert("running".into(), server.people.into());
        trial.stderr += &server.stop();
        trial.mend(&key);
        trial.check();
        trial.shell("umount home");
    }

    fn shell(&mut self, script: &str) {
        self.story.push(script.into());
        finish(0, self.scratch.program("sh", ["-c", script]), "");
    }

    fn strike(&mut self) {
        let file = FILES[self.random.usize(..FILES.len())];
        let script = match self.random.u8(..10) {
            0..3 => format!("rm -f home/{file}"),
            // Cutting a file that another process has mapped kills that process, whatever it is.
            3..5 if file != "ledger.db-shm" => {
                let length = self.random.choice([0, 20, 5000]).unwrap();
                format!("truncate --no-create -s '<{length}' home/{file}")
            }
            5 => "cat /dev/zero >> home/filler; true".into(),
            6 | 7 => "rm -f home/filler".into(),
            _ => return,
        };
        self.shell(&script);
    }

    fn record(&mut self, server: &str) {
        let arguments = format!("redact --server {server} -- echo {CPF}");
        let way = if self.people.is_empty() { 9 } else { self.random.u8(..10) };
        self.story.push(format!("{server}, way {way}"));
        self.stderr += &match way {
            0 => self.scratch.in_read_only_home(&arguments, ""),
            1 => self.scratch.under_clock("+400d", 0, &arguments),
            2 => self.scratch.under_clock("-400d", 0, &arguments),
            _ => self.scratch.run_of(server),
        };
        self.people.insert(server.into(), 1);
    }

    /// Does what the messages ask for.
    fn mend(&mut self, key: &[u8]) {
        self.shell("rm -f home/filler");
        self.scratch.write("home/ledger.key", key);
        let output = self.scratch.command("verify --json").output().unwrap();
        if String::from_utf8_lossy(&output.stdout).contains("\"damaged\"") {
            self.shell("mv home/ledger.db damaged.db");
        }
        self.stderr += &self.scratch.run_of("last");
        self.people.insert("last".into(), 1);
    }

    fn check(&self) {
        let story = self.story.join("\n");
        let stored = self.scratch.events("");
        let logged = self.stderr.lines().filter_map(|line| line.parse::<Value>().ok());
        let by_id: BTreeMap<_, _> = stored
            .iter()
            .cloned()
            .chain(logged)
            .map(|event| (event["id"].to_string(), event))
            .collect();
        let mut missing = 0;
        for (server, people) in &self.people {
            let own: Vec<_> =
                by_id.values().filter(|event| event["server"] == **server).cloned().collect();
            let lacks = |kind: &str| u64::from(!own.iter().any(|event| event["type"] == kind));
            // One event may hold all the people that are missing.
            missing += lacks("start") + lacks("stop") + u64::from(masked_in(&own) < *people);
        }
        let gaps = stored.iter().filter(|event| event["type"] == "gap" && event["logged"] != true);
        let counted: u64 = gaps.map(|gap| gap["lost"].as_u64().unwrap()).sum();
        assert!(
            missing <= counted,
            "{missing} missing, {counted} counted\n{story}\n{}",
            self.stderr
        );
        assert_eq!(stored.iter().filter(|event| event["server"] == "last").count(), 3, "{story}");
        let is_intact = self.scratch.command("verify").output().unwrap().status.success();
        assert!(missing == 0 || !is_intact, "{missing} missing from an intact ledger\n{story}");
    }
}
