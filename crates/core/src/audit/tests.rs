use std::sync::mpsc;

use sigilo_redact::Redactor;

use super::*;
use crate::Sink;
use crate::event::AgeBand;

struct Channel(mpsc::Sender<Event>);

impl Sink for Channel {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        events.iter().try_for_each(|event| self.0.send(event.clone()).map_err(io::Error::other))
    }
}

fn auditor() -> (Auditor, mpsc::Receiver<Event>) {
    let ((sender, events), origin) = (mpsc::channel(), Origin::of_server("hr"));
    let outbox =
        Outbox::start(Channel(sender), origin.clone(), |warning| panic!("{warning}")).unwrap();
    (Auditor::start(outbox, origin, TokenKey::from([3; 32]), Component::Layer).unwrap(), events)
}

fn log(auditor: &Auditor, fields: &[(&str, &str)]) {
    let (redactor, mut collector) = (Redactor::default(), auditor.collector());
    for (name, value) in fields {
        redactor.redact_observed(redactor.field(name), value, &mut collector);
        collector.end_text();
    }
    auditor.record(Passage::Masked, Some("get_benefits"), &mut collector);
}

#[test]
fn the_fields_of_one_event_are_one_subject_who_is_sent_without_waiting_for_the_end() {
    let (auditor, events) = auditor();
    let person =
        [("cpf", "52998224725"), ("ssn", "123451029"), ("dob", "1950-01-20"), ("senha", "tigre42")];
    log(&auditor, &person);
    assert!(matches!(events.recv().unwrap().body, Body::Start { .. }));
    let Body::Masked(data) = events.recv().unwrap().body else { panic!() };
    let [subject] = data.subjects.as_slice() else { panic!("{data:?}") };
    assert_eq!(subject.confirmed.iter().map(|id| &*id.kind).collect::<Vec<_>>(), ["CPF", "SSN"]);
    assert_eq!(
        (subject.band, data.tool.as_deref(), data.findings.len()),
        (Some(AgeBand::Elderly), Some("get_benefits"), 4)
    );

    log(&auditor, &person);
    log(&auditor, &person);
    drop(auditor);
    let rest: Vec<Event> = events.iter().collect();
    let cpfs = rest
        .iter()
        .filter_map(|event| event.body.data())
        .flat_map(|data| &data.findings)
        .filter(|found| found.rule == "cpf");
    assert_eq!(cpfs.map(|found| found.count).sum::<u64>(), 2);
    assert!(matches!(rest.last().unwrap().body, Body::Stop { .. }));
}

#[test]
fn many_subjects_make_short_lines_that_a_redactor_leaves_alone() {
    let (auditor, events) = auditor();
    let rows: Vec<String> = (1..=5000)
        .map(|n| {
            format!(r#"{{"ssn":"123-45-{n:04}","email":"p{n}@example.com","dob":"2020-01-20"}}"#)
        })
        .collect();
    log(
        &auditor,
        &[
            ("body", &format!("[{}]", rows.join(","))),
            ("cpf", "52998224725"),
            ("cpf_conjuge", "11144477735"),
        ],
    );
    drop(auditor);
    let mut subjects = 0;
    for event in events {
        let line = serde_json::to_string(&event).unwrap();
        assert!(line.len() < 16_000 && line.starts_with(crate::event::MARKER));
        assert_eq!(Redactor::default().redact(&line), line);
        assert_eq!(serde_json::from_str::<Event>(&line).unwrap(), event);
        subjects += event.body.data().map_or(0, |data| data.subjects.len());
    }
    assert_eq!(subjects, 5002);
}
