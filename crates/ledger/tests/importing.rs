mod common;

use std::fs;

use common::{Scratch, alive, days_ago, what};
use sigilo_core::event::{Body, Event, GapCause};
use sigilo_core::{Origin, Outbox, Spool, spool_files};
use sigilo_ledger::{Imported, chain_spool};
use sigilo_redact::Redactor;

fn spooling(scratch: &Scratch) -> Outbox {
    Outbox::start(Spool::open(&scratch.home).unwrap(), Origin::default(), |warning| {
        panic!("{warning}")
    })
    .unwrap()
}

fn line(sequence: u64, event: Event) -> String {
    serde_json::to_string(&Event { id: format!("s7n{sequence}").parse().ok(), ..event }).unwrap()
}

#[test]
fn a_live_spool_is_chained_once_by_racing_commands_and_deleted_only_when_its_writer_is_gone() {
    let scratch = Scratch::new();
    let outbox = spooling(&scratch);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..6).for_each(|_| _ = chain_spool(&scratch.home).unwrap()));
        }
        // Enough to fill several files.
        for number in 0..3000 {
            outbox.send(alive(format!("{number:01000}"), days_ago(0)));
            if number % 100 == 99 {
                outbox.flush().unwrap();
            }
        }
    });
    outbox.send(alive(3000, days_ago(0)));
    outbox.flush().unwrap();
    chain_spool(&scratch.home).unwrap();
    assert_eq!(spool_files(&scratch.home).unwrap().len(), 1);
    drop(outbox);
    assert_eq!(chain_spool(&scratch.home).unwrap().added, 0);
    assert!(spool_files(&scratch.home).unwrap().is_empty());

    let mut numbers: Vec<u32> =
        scratch.events().iter().map(|event| what(event).parse().unwrap()).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..=3000) && scratch.verify().is_clean());
}

#[test]
fn a_line_torn_by_a_crash_becomes_a_gap() {
    let scratch = Scratch::new();
    let (whole, torn) = (line(0, alive("whole", days_ago(3))), line(1, alive("torn", days_ago(2))));
    fs::create_dir(scratch.home.path().join("spool")).unwrap();
    fs::write(
        scratch.home.path().join("spool/1.jsonl"),
        format!("{whole}\n{}", &torn[..torn.len() - 9]),
    )
    .unwrap();
    assert_eq!(chain_spool(&scratch.home).unwrap(), Imported { added: 2, known: 0, unreadable: 1 });
    let events = scratch.events();
    assert!(
        matches!(&events[1].body, Body::Gap(gap) if gap.cause == GapCause::Unreadable && gap.since < days_ago(1))
    );
}

#[test]
fn a_log_cannot_smuggle_in_a_prune_a_hold_or_a_value() {
    let scratch = Scratch::new();
    let prune = Event::now(
        &Origin::default(),
        Body::Prune { before: days_ago(0), count: 9, positions: vec![(1, 9)] },
    );
    let hold = Event { keep_until: Some(days_ago(-9000)), ..alive("", days_ago(0)) };
    let value = Event {
        origin: Origin { server: Some("hr 529.982.247-25".into()), ..Origin::default() },
        ..alive("a@example.com", days_ago(0))
    };
    let (mut ledger, redactor) = (scratch.open(), Redactor::default());
    let mut importer = ledger.importer();
    for (sequence, event) in (0..).zip([prune, hold, value]) {
        importer.log_line(line(sequence, event).as_bytes(), &redactor).unwrap();
    }
    let newer = line(9, alive("", days_ago(0))).replace("\"sigilo\":1", "\"sigilo\":2");
    assert!(
        importer.log_line(newer.as_bytes(), &redactor).unwrap_err().to_string().contains("upgrade")
    );
    assert_eq!(importer.finish().unwrap().unreadable, 2);
    let events = scratch.events();
    assert_eq!(
        (events[2].origin.server.as_deref(), what(&events[2])),
        (Some("hr [CPF]"), "[EMAIL]")
    );
}

#[test]
fn a_newer_releases_cause_and_decision_are_kept_whole() {
    let scratch = Scratch::new();
    let head = r#"{"sigilo":1,"time":"2027-01-02T10:00:00Z","since":"2027-01-02T09:00:00Z","machine":"web1","#;
    let lines = [
        format!(r#"{head}"type":"gap","cause":"relay_down","lost":3000,"id":"s7n0"}}"#),
        format!(
            r#"{head}"type":"outbound","via":"proxy","decision":"confined","count":2,"id":"s7n1"}}"#
        ),
    ];
    let mut ledger = sigilo_ledger::Ledger::open(&scratch.home).unwrap();
    let mut importer = ledger.importer();
    for line in lines {
        importer.log_line(line.as_bytes(), &Redactor::default()).unwrap();
    }
    assert_eq!(importer.finish().unwrap(), Imported { added: 2, ..Imported::default() });
    let events = scratch.events();
    assert!(
        matches!(&events[0].body, Body::Gap(gap) if (gap.cause.as_str(), gap.lost) == ("relay_down", 3000))
    );
    assert!(matches!(&events[1].body, Body::Outbound(sum) if sum.decision.as_str() == "confined"));
}

#[test]
fn a_guards_events_come_in_from_the_spool_and_from_a_log() {
    let head = r#"{"sigilo":1,"time":"2027-01-02T10:00:00Z","machine":"web1","#;
    let call = format!(
        r#"{head}"type":"call","call":1,"tool":"for 529.982.247-25","decision":"allowed","id":"s7n0"}}"#
    );
    let definition = format!(
        r#"{head}"type":"definition","item":"tool","name":"a","hash":"h","json":"529.982.247-25","known_as":"h","id":"s7n1"}}"#
    );
    let (spooled, logged) = (Scratch::new(), Scratch::new());
    fs::create_dir(spooled.home.path().join("spool")).unwrap();
    fs::write(spooled.home.path().join("spool/1.jsonl"), format!("{call}\n{definition}\n"))
        .unwrap();
    assert_eq!(chain_spool(&spooled.home).unwrap(), Imported { added: 2, ..Imported::default() });

    let mut ledger = logged.open();
    let mut importer = ledger.importer();
    for line in [call, definition] {
        importer.log_line(line.as_bytes(), &Redactor::default()).unwrap();
    }
    importer.finish().unwrap();
    let events = logged.events();
    assert!(matches!(&events[0].body, Body::Call(call) if call.tool == "for [CPF]"));
    assert_eq!(events[1], spooled.events()[1]);
}
