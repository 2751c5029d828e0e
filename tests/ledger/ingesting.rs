use serde_json::json;
use sigilo_core::event::Event;

use crate::{Scratch, alive, finish};

fn line(sequence: u64) -> String {
    let event = Event {
        id: format!("s7n{sequence}").parse().ok(),
        ..alive(&sequence.to_string(), "2020-01-02T10:00:00Z")
    };
    serde_json::to_string(&event).unwrap()
}

#[test]
fn events_are_loaded_once_from_however_a_collector_wrapped_them() {
    let scratch = Scratch::new();
    let time = "2027-01-02T10:00:00.123456789Z";
    let lines = [
        format!("\u{feff}{}", line(0)),
        "2027-01-02T10:00:00Z  INFO hr: started".into(),
        format!("{time} stderr F {}", line(1)),
        format!("[pod/hr-7d9f-abc/hr] {time} {}", line(2)),
        format!("hr-1  | {}", line(3)),
        format!("Jan  2 10:00:00 web1 hr[412]: {}", line(4)),
        json!({"log": line(5) + "\n", "stream": "stderr", "time": time}).to_string(),
        json!({"MESSAGE": line(6), "_PID": "412"}).to_string(),
        "x".repeat(300_000) + &line(99),
        line(7),
        line(7),
    ];
    scratch.write("pod.log", lines.join("\r\n"));
    assert_eq!(scratch.expect(0, "ingest pod.log").0, "added 8 events; 1 were there already\n");
    assert_eq!(
        finish(0, scratch.command("ingest"), &line(3)).0,
        "added 0 events; 1 were there already\n"
    );
    assert_eq!(scratch.listed(""), ["0", "1", "2", "3", "4", "5", "6", "7"]);

    scratch.expect(0, "prune --retention 0s");
    assert!(scratch.expect(0, "ingest pod.log").0.starts_with("added 0 events"));
    scratch.expect(0, "verify");
}

#[test]
fn an_event_that_somebody_got_the_server_to_log_is_not_loaded() {
    let scratch = Scratch::new();
    let lines = [
        format!("2027-01-02T10:00:00Z  WARN hr: bad input {}", line(0)),
        json!({"level": "WARN", "message": line(1)}).to_string(),
    ];
    scratch.write("pod.log", lines.join("\n"));
    let (stdout, stderr) = scratch.expect(0, "ingest pod.log");
    assert!(
        stdout.starts_with("added 0 events")
            && stderr.contains("2 lines had an event inside other text"),
        "{stderr}"
    );
}

#[test]
fn a_cut_line_and_a_missing_file_are_failures_that_lose_nothing_else() {
    let scratch = Scratch::new();
    scratch.write("pod.log", format!("{}\n{}\n", &line(0)[..70], line(1)));
    for _ in 0..2 {
        let (_, stderr) = scratch.expect(2, "ingest absent.log pod.log");
        assert!(
            stderr.contains("absent.log") && stderr.contains("1 line cut or garbled"),
            "{stderr}"
        );
        assert_eq!(
            (scratch.listed("--type alive"), scratch.listed("--type gap").len()),
            (vec!["1".to_owned()], 1)
        );
    }
}
