//! What `redact -- CMD` leaves in the ledger.

use std::time::Duration;

use serde_json::Value;

use super::*;

const CPF: &str = "529.982.247-25";
const PERSON: &str =
    r#"{"nome":"Marina Teles","cpf":"529.982.247-25","ssn":"123-45-1029","senha":"tigre42"}"#;

impl Scratch {
    fn events(&self) -> Vec<Value> {
        let (lines, _) = self.expect(0, &["events", "--json"], "");
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn listed<'a>(events: &'a [Value], field: &str) -> Vec<&'a Value> {
    events.iter().filter_map(|event| event[field].as_array()).flatten().collect()
}

#[test]
fn a_run_is_recorded_under_the_names_that_its_command_is_given_and_without_a_value() {
    let scratch = Scratch::new();
    scratch.write("hr.sh", "cat >&2; echo $SIGILO_AGENT $SIGILO_SERVER $SIGILO_RUN; exit 7");
    let arguments = ["redact", "--agent", "desk", "--", "sh", "hr.sh", "an-argument"];
    let (names, _) = scratch.expect(7, &arguments, &format!("{PERSON}\n{PERSON}\n"));
    let values = [CPF, "52998224725", "123-45-1029", "Marina", "tigre42", "an-argument"];
    stored::assert_holds_none(&scratch.path("home"), &values);

    let events = scratch.events();
    assert_eq!([&events[0]["type"], &events[events.len() - 1]["type"]], ["start", "stop"]);
    for event in &events {
        assert_eq!(names, format!("desk hr.sh {}\n", event["run"].as_str().unwrap()));
        assert_eq!([&event["agent"], &event["server"]], ["desk", "hr.sh"]);
    }
    let counts = listed(&events, "findings").into_iter().map(|found| found["count"].as_u64());
    assert_eq!(counts.sum::<Option<u64>>(), Some(8));
    assert_eq!(listed(&events, "subjects")[0]["confirmed"].as_array().unwrap().len(), 2);
    scratch.expect(0, &["verify"], "");
}

#[test]
fn an_inner_wrapper_takes_the_outer_ones_names() {
    let (scratch, sigilo) = (Scratch::new(), env!("CARGO_BIN_EXE_sigilo"));
    scratch.expect(0, &["redact", "--server", "hr", "--", sigilo, "redact", "--", "cat"], PERSON);
    let events = scratch.events();
    assert!(events.iter().all(|event| event["server"] == "hr" && event["run"] == events[0]["run"]));
    assert_eq!(listed(&events, "subjects").len(), 1);
}

#[test]
fn a_subject_is_stored_while_the_command_runs_however_it_goes_on() {
    for sequel in ["cat", "yes ok", "while echo '  at x,'; do sleep 0.005; done"] {
        let scratch = Scratch::new();
        let script = format!("echo '  refused {CPF},'; {sequel}");
        let mut command = scratch.command(&["redact", "--", "sh", "-c", &script]);
        let mut wrapper = command.stdout(Stdio::null()).spawn().unwrap();
        // The limit only turns a hang into a failure.
        let is_stored = (0..600).any(|_| {
            thread::sleep(Duration::from_millis(100));
            let found =
                feed(scratch.command(&["events", "--json", "--subject", "-"]), CPF.as_ref());
            String::from_utf8_lossy(&found.stdout).contains("[CPF:")
        });
        wrapper.kill().unwrap();
        wrapper.wait().unwrap();
        assert!(is_stored, "{sequel}");
        assert!(scratch.events().iter().all(|event| event["type"] != "stop"));
        stored::assert_holds_none(&scratch.path("home"), &[CPF, "52998224725"]);
    }
}

#[test]
fn without_a_home_events_go_between_the_commands_lines_and_can_be_ingested() {
    let scratch = Scratch::new();
    scratch.write("home", "a file is in the way");
    // A line this long is written before it ends, and the last one never does.
    let input = format!("{}end\n{PERSON}", format!("doc {CPF} ").repeat(30_000));
    let arguments = ["redact", "--tokens", "--", "sh", "-c", "cat >&2; exit 7"];
    let (_, log) = scratch.expect(7, &arguments, &input);
    let starting = |start| log.lines().filter(|line| line.starts_with(start)).collect::<Vec<_>>();
    assert!(
        matches!(starting("sigilo: ")[..], [key, home] if key.contains("tokens") && home.contains("sigilo ingest"))
    );
    assert!(matches!(starting("doc [CPF:")[..], [line] if line.ends_with("] end")));
    assert!(!log.contains(CPF));

    let elsewhere = Scratch::new();
    let (_, complaints) = elsewhere.expect(0, &["ingest"], &log);
    let events = elsewhere.events();
    assert_eq!((events.len(), &*complaints), (starting("{\"sigilo\":").len(), ""));
    assert_eq!(events[events.len() - 1]["type"], "stop");
    assert!(!listed(&events, "subjects").is_empty());
}

#[test]
fn no_record_touches_no_disk() {
    let scratch = Scratch::new();
    assert_eq!(scratch.expect(0, &["redact", "--no-record", "--", "cat"], CPF).0, "[CPF]");
    assert!(!scratch.path("home").exists());
}

#[test]
fn a_line_of_utf16_is_withheld_and_the_command_is_heard_again() {
    let scratch = Scratch::new();
    let wide: String = format!("refused {CPF}\n").chars().flat_map(|ascii| [ascii, '\0']).collect();
    let input = format!("{}{wide}{}", "before\n".repeat(50), format!("{CPF}\n").repeat(20_000));
    let (stdout, stderr) = scratch.expect(7, &["redact", "--", "sh", "-c", "cat; exit 7"], &input);
    assert!(stdout.lines().all(|line| line == "before" || line == "[CPF]"));
    assert!(stdout.ends_with("[CPF]\n") && stderr.contains("mixes UTF-16"), "{stderr}");
}
