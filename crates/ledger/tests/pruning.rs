mod common;

use common::{Scratch, alive, days_ago, what};
use sigilo_core::Origin;
use sigilo_core::event::{Body, Code, Event};
use sigilo_ledger::{FaultKind, Pruned};

#[test]
fn old_bodies_leave_the_disk_and_the_chain_still_verifies() {
    let old = (0..25_000).map(|number| alive(format!("forget-me-{number}"), days_ago(200)));
    let scratch = Scratch::with(&old.chain([alive("recent", days_ago(179))]).collect::<Vec<_>>());
    let expected = Pruned { dropped: 25_000, ..Pruned::default() };
    assert_eq!(scratch.open().prunable(days_ago(180)).unwrap(), expected);
    assert_eq!(scratch.open().prune(days_ago(180)).unwrap(), expected);
    assert_eq!(scratch.open().prune(days_ago(180)).unwrap(), Pruned::default());

    let verdict = scratch.verify();
    assert!(verdict.is_clean() && verdict.pruned == 25_000, "{verdict:?}");
    assert_eq!(what(&scratch.events()[0]), "recent");
    for file in std::fs::read_dir(scratch.home.path()).unwrap() {
        assert_eq!(
            memchr::memmem::find(&std::fs::read(file.unwrap().path()).unwrap(), b"forget-me"),
            None
        );
    }
    // Prune events outlive what they cover, and cover nothing else.
    scratch.open().append(&[alive("last", days_ago(-2))]).unwrap();
    assert_eq!(scratch.open().prune(days_ago(-1)).unwrap().dropped, 1);
    assert!(scratch.verify().is_clean());
    scratch.database().execute_batch("DELETE FROM events WHERE event LIKE '%\"last\"%'").unwrap();
    assert_eq!(scratch.verify().fault.unwrap().kind, FaultKind::Removed);
}

#[test]
fn what_a_kept_event_or_an_incident_refers_to_is_spared() {
    let old = |what: &str| alive(what, days_ago(300));
    let run = |name: &str| Origin { run: Some(name.into()), ..Origin::default() };
    let scratch = Scratch::with(&[
        Event::at(
            days_ago(300),
            &run("a"),
            Body::start(Code::parse("start of a run that goes on")),
        ),
        Event::at(
            days_ago(300),
            &run("b"),
            Body::start(Code::parse("gone: start of a run that ended")),
        ),
        Event::at(
            days_ago(300),
            &run("c"),
            Body::start(Code::parse("start of the evidence's run")),
        ),
        Event { origin: run("a"), ..old("gone: early in the run that goes on") },
        Event { known_as: Some("definition".into()), ..old("named by the evidence") },
        Event { origin: run("c"), refers_to: vec!["definition".into()], ..old("evidence") },
        old("more evidence"),
        Event { known_as: Some("other".into()), ..old("gone: named only by what goes") },
        Event {
            refers_to: vec!["other".into()],
            keep_until: Some(days_ago(1)),
            ..old("gone: an incident that expired")
        },
        Event {
            refers_to: vec!["#6-7".into()],
            keep_until: Some(days_ago(-1500)),
            ..old("an incident")
        },
        Event { origin: run("a"), ..alive("recent", days_ago(1)) },
    ]);
    let staying: Vec<Event> =
        scratch.events().into_iter().filter(|event| !what(event).starts_with("gone")).collect();
    assert_eq!(
        scratch.open().prune(days_ago(180)).unwrap(),
        Pruned { dropped: 4, spared: 6, ..Pruned::default() }
    );
    assert_eq!(scratch.events()[..7], staying);
    assert!(scratch.verify().is_clean());
}

#[test]
fn backdating_an_event_does_not_get_it_pruned() {
    let scratch = Scratch::with(&[alive("inconvenient", "2040-01-01T00:00:00Z".parse().unwrap())]);
    scratch
        .database()
        .execute_batch("UPDATE events SET time = 0, event = replace(event, '2040', '1990')")
        .unwrap();
    assert_eq!(
        scratch.open().prune(days_ago(180)).unwrap(),
        Pruned { damaged: 1, ..Pruned::default() }
    );
    assert_eq!(scratch.verify().fault.unwrap().kind, FaultKind::Edited);
}

#[test]
fn an_edit_after_pruned_events_is_not_blamed_on_them() {
    let scratch = Scratch::with(&[alive("old", days_ago(200)), alive("recent", days_ago(1))]);
    scratch.open().prune(days_ago(180)).unwrap();
    scratch
        .database()
        .execute_batch("UPDATE events SET salt = zeroblob(16) WHERE position = 2")
        .unwrap();
    let fault = scratch.verify().fault.unwrap();
    assert_eq!((fault.kind, fault.position), (FaultKind::Edited, 2));
}
