use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;

use sigilo_core::event::{Body, Code, Event};
use sigilo_core::{Auditor, Home, Origin, Outbox, Passage, Spool};
use sigilo_redact::{Field, Redactor, TokenKey};

use crate::{Scratch, alive, finish, whats};

/// Spools a response as a server would, under the home's own key.
fn serve(scratch: &Scratch, home: &str, tool: &str, body: &str) {
    let (home, origin) = (Home::at(scratch.path(home)), Origin::of_server("hr"));
    let outbox =
        Outbox::start(Spool::open(&home).unwrap(), origin.clone(), |warning| panic!("{warning}"))
            .unwrap();
    let key = TokenKey::new(&sigilo_core::secret_or_new(&home.path().join("token.key")).unwrap())
        .unwrap();
    let auditor =
        Auditor::start(outbox, origin, key, sigilo_core::event::Component::Layer).unwrap();
    let mut collector = auditor.collector();
    Redactor::default().redact_observed(Field::PLAIN, body, &mut collector);
    collector.end_text();
    auditor.record(Passage::Observed, Some(tool), &mut collector);
}

#[test]
fn filters_by_local_date_age_type_agent_and_server() {
    let scratch = Scratch::new();
    let named = |agent: &str, server: &str| Origin {
        agent: Some(agent.into()),
        server: Some(server.into()),
        ..Origin::default()
    };
    scratch.store(
        "home",
        &[
            alive("late on the 1st", "2020-01-02T02:59:59Z"),
            Event {
                origin: named("cursor", "hr"),
                ..alive("early on the 2nd", "2020-01-02T03:00:00Z")
            },
            Event {
                origin: named("codex", "hr"),
                body: Body::Stop { what: Code::parse("just now") },
                ..alive("", "now")
            },
        ],
    );
    assert_eq!(scratch.listed("--until 2020-01-01"), ["late on the 1st"]);
    assert_eq!(scratch.listed("--since 2020-01-02 --until 2020-01-02"), ["early on the 2nd"]);
    assert_eq!(scratch.listed("--since 30d"), ["just now"]);
    assert_eq!(scratch.listed("--type stop,gap"), ["just now"]);
    assert_eq!(scratch.listed("--server hr"), ["early on the 2nd", "just now"]);
    assert_eq!(scratch.listed("--server hr --agent cursor"), ["early on the 2nd"]);
    assert!(scratch.expect(2, "events --type novle").1.contains("novel"));
    assert!(scratch.expect(2, "events --since 02/01/2020").1.contains("either order"));
}

#[test]
fn the_table_escapes_outside_text_and_an_empty_home_stays_unmade() {
    let scratch = Scratch::new();
    assert!(
        scratch.expect(0, "events").1.contains("nothing has been recorded")
            && !scratch.path("home").exists()
    );
    scratch.store("home", &[alive("a\x1b[2J\nb", "2020-01-02T03:00:00Z")]);
    let (table, _) = scratch.expect(0, "events");
    let row = table.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>();
    assert_eq!(row, ["2020-01-02", "00:00:00-03:00", "alive", "web1", "-", "-", r"a\u{1b}[2J\nb"]);
}

#[test]
fn homes_are_merged_in_time_order_each_once() {
    let scratch = Scratch::new();
    scratch
        .store("home", &[alive("4", "2020-01-04T00:00:00Z"), alive("1", "2020-01-01T00:00:00Z")]);
    scratch.store("system", &[alive("2", "2020-01-02T00:00:00Z")]);
    scratch.store("a", &[alive("3", "2020-01-03T00:00:00Z")]);
    scratch.store("b", &[alive("5", "2020-01-05T00:00:00Z")]);
    assert_eq!(
        scratch.listed("--from b --from a/ledger.db --from ./home"),
        ["1", "2", "3", "4", "5"]
    );
    assert_eq!(scratch.listed("--only --from b --from a"), ["3", "5"]);
    assert!(scratch.expect(2, "events --from absent").1.contains("absent holds no ledger"));
}

#[test]
fn follow_shows_what_is_stored_later_even_if_it_happened_earlier() {
    let scratch = Scratch::new();
    scratch.store("system", &[alive("first", "now")]);
    let mut child = scratch.command("events --json --follow --type alive,start").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || whats(&lines.next().unwrap().unwrap()).concat();
    assert_eq!(next(), "first");
    serve(&scratch, "home", "list", "nothing");
    assert_eq!(next(), "layer");
    scratch.store("system", &[alive("backdated", "2020-01-01T00:00:00Z")]);
    assert_eq!(next(), "backdated");
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_person_is_found_in_any_spelling_and_a_missing_key_is_named() {
    let scratch = Scratch::new();
    serve(&scratch, "home", "get_payslip", r#"{"cpf":"012.345.678-90","ssn":"123-45-1029"}"#);
    serve(&scratch, "home", "list_plans", r#"{"cpf":"529.982.247-25"}"#);
    for typed in ["012.345.678-90\n", "\u{feff}1234567890\r\n", " 01234567890", "\"123451029\"\n"] {
        let (table, _) = finish(0, scratch.command("events --subject -"), typed);
        assert!(
            table.lines().count() == 2 && table.contains("tool get_payslip"),
            "{typed}: {table}"
        );
    }
    assert!(
        finish(0, scratch.command("events --subject -"), "111.444.777-35")
            .1
            .contains("no event matches")
    );
    assert!(
        finish(2, scratch.command("events --subject -"), "52998224724")
            .1
            .contains("check its digits")
    );
    assert!(!scratch.expect(2, "events --subject 529.982.247-25").1.contains("529"));

    fs::rename(scratch.path("home/token.key"), scratch.path("moved.key")).unwrap();
    let id = TokenKey::new(&sigilo_core::secret(&scratch.path("moved.key")).unwrap()).unwrap().id();
    assert!(
        finish(2, scratch.command("events --subject -"), "52998224725")
            .1
            .contains(&format!("2 events could not be searched without the key {id}"))
    );
    let mut with_key = scratch.command("events --subject -");
    with_key.env("SIGILO_KEY_FILE", "moved.key");
    assert!(
        finish(0, with_key, "52998224725").0.contains("list_plans")
            && !scratch.path("home/token.key").exists()
    );
}

#[test]
fn the_services_group_reads_and_verifies_its_ledger_but_not_its_keys() {
    const SERVICE_GROUP: u32 = 61_001;
    const READER: u32 = 61_002;
    if !rustix::process::geteuid().is_root() {
        assert!(
            std::env::var_os("CI").is_none(),
            "the group test needs root, and CI may not skip it"
        );
        return writeln!(std::io::stderr(), "skipped: the group test needs root").unwrap();
    }
    let scratch = Scratch::new();
    fs::set_permissions(scratch.path(""), Permissions::from_mode(0o755)).unwrap();
    fs::copy(env!("CARGO_BIN_EXE_sigilo"), scratch.path("sigilo")).unwrap();
    fs::create_dir(scratch.path("system")).unwrap();
    chown(scratch.path("system"), None, Some(SERVICE_GROUP)).unwrap();
    fs::set_permissions(scratch.path("system"), Permissions::from_mode(0o2750)).unwrap();
    serve(&scratch, "system", "get_payslip", "529.982.247-25");
    sigilo_ledger::chain_spool(&Home::at(scratch.path("system"))).unwrap();
    let as_reader = |group: u32, arguments: &str| {
        // Through a shell, which retries while another test's child still holds the fresh copy open.
        let mut command = scratch.program("sh", ["-c"]);
        command.arg(format!("for _ in 1 2 3 4 5; do ./sigilo -V >/dev/null 2>&1 && break; sleep 0.2; done; exec ./sigilo {arguments}")).uid(READER).gid(group);
        command
    };

    assert!(finish(0, as_reader(SERVICE_GROUP, "events"), "").0.contains("get_payslip"));
    assert!(finish(0, as_reader(SERVICE_GROUP, "verify"), "").0.contains("intact: 3 events"));
    assert!(
        finish(2, as_reader(SERVICE_GROUP, "events --subject -"), "52998224725")
            .1
            .contains("without the key")
    );
    assert_eq!(
        fs::metadata(scratch.path("system/ledger.key")).unwrap().permissions().mode() & 0o077,
        0
    );
    let (stdout, stderr) = finish(0, as_reader(READER, "events"), "");
    assert!(stdout.is_empty() && stderr.contains("the group sigilo may read it"), "{stderr}");

    // As in a read-only copy of the database alone.
    for side in ["system/ledger.db-wal", "system/ledger.db-shm"] {
        fs::remove_file(scratch.path(side)).unwrap();
    }
    assert!(finish(0, as_reader(SERVICE_GROUP, "verify"), "").0.contains("intact: 3 events"));
}

#[test]
fn what_a_copy_shares_with_its_ledger_is_shown_once() {
    let scratch = Scratch::new();
    scratch.store("home", &[alive("shared", "2020-01-01T00:00:00Z")]);
    fs::create_dir(scratch.path("copy")).unwrap();
    for file in ["ledger.db", "ledger.key"] {
        fs::copy(scratch.path("home").join(file), scratch.path("copy").join(file)).unwrap();
    }
    scratch.store("home", &[alive("ours", "2020-01-02T00:00:00Z")]);
    scratch.store("copy", &[alive("theirs", "2020-01-02T00:00:00Z")]);
    assert_eq!(scratch.listed("--from copy --type alive"), ["shared", "ours", "theirs"]);
}

#[test]
fn a_home_that_is_a_file_is_not_blamed_on_the_spool() {
    let scratch = Scratch::new();
    scratch.write("home", "");
    assert!(!scratch.expect(2, "ingest").1.contains("spool"));
}

#[test]
fn follow_does_not_write_while_the_spool_is_quiet() {
    let scratch = Scratch::new();
    let spool = Spool::open(&Home::at(scratch.path("home"))).unwrap();
    scratch.store("system", &[alive("first", "now")]);
    let mut child = scratch.command("events --json --follow").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.next();
    let mut pass_rounds = || {
        for _ in 0..2 {
            scratch.store("system", &[alive("next", "now")]);
            lines.next().unwrap().unwrap();
        }
    };
    pass_rounds();
    // Opening the ledger for writing would put it back.
    fs::remove_file(scratch.path("home/ledger.pub")).unwrap();
    pass_rounds();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!scratch.path("home/ledger.pub").exists());
    drop(spool);
}
