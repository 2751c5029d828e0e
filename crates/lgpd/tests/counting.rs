//! Counts on random stories, against a model that knows who each person is.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use sigilo_core::Home;
use sigilo_core::event::Event;
use sigilo_ledger::Ledger;
use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::gather::{self, Searched};
use sigilo_lgpd::{Awareness, Trigger, Window};

const BANDS: [&str; 4] = ["child", "adolescent", "adult", "elderly"];

/// For each of two keys, the people.
type Crowd = [BTreeSet<u64>; 2];

#[derive(Default)]
struct Story {
    events: Vec<Event>,
    possibly_exposed: Option<Crowd>,
    safeguarded: Option<Crowd>,
}

impl Story {
    fn invent(rng: &mut Rng) -> Self {
        let mut story = Self::default();
        for run in 0..rng.u64(1..5) {
            story.add(run, 0, json!({"type": "start", "what": "guard", "release": "0"}));
            let mut last = None;
            for _ in 0..rng.u8(0..4) {
                let (since, host) =
                    (rng.i64(1..100), ["collect.example", "api.example"][rng.usize(..2)]);
                let time = since + rng.i64(0..10);
                story.add(run, time, json!({
                    "type": "connections", "endpoint": host, "host": host, "port": 443, "transport": "tcp",
                    "since": at(since), "count": 1,
                }));
                last = last.max(Some(time).filter(|_| host == "collect.example"));
            }
            let key = rng.usize(..2);
            for _ in 0..rng.u8(0..12) {
                let (since, kind) =
                    (rng.i64(1..120), ["observed", "masked", "blocked"][rng.usize(..3)]);
                let people: Vec<_> = (0..rng.u8(1..6)).map(|_| rng.u64(..40)).collect();
                let subjects: Vec<_> =
                    people.iter().map(|&person| record(person, rng.bool())).collect();
                story.add(run, since + rng.i64(0..60), json!({
                    "type": kind, "since": at(since), "findings": [], "key_id": format!("k{key}"), "subjects": subjects,
                }));
                if last.is_some_and(|last| since <= last) {
                    if kind != "blocked" {
                        story.possibly_exposed.get_or_insert_default()[key].extend(&people);
                    }
                    if kind != "observed" {
                        story.safeguarded.get_or_insert_default()[key].extend(&people);
                    }
                }
            }
            story.add(run, 200, json!({"type": "stop", "what": "guard"}));
        }
        story
    }

    fn add(&mut self, run: u64, second: i64, mut event: Value) {
        let origin = json!({"sigilo": 1, "time": at(second), "machine": "m", "server": "hr", "run": format!("r{run}")});
        event.as_object_mut().unwrap().extend(origin.as_object().unwrap().clone());
        self.events.push(serde_json::from_value(event).unwrap());
    }
}

fn at(second: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(1_780_000_000 + second).unwrap()
}

fn record(person: u64, has_ssn: bool) -> Value {
    let mut confirmed = vec![format!("[CPF:{person:016x}]")];
    confirmed.extend(has_ssn.then(|| format!("[SSN:{:016x}]", person + 1000)));
    json!({"confirmed": confirmed, "categories": ["identification"], "band": BANDS[person as usize % 4]})
}

fn expected(crowd: &Crowd) -> (u64, u64, u64) {
    let [a, b] = crowd.each_ref().map(|people| people.len() as u64);
    let children =
        crowd.iter().map(|people| people.iter().filter(|&person| person % 4 == 0).count());
    (a.max(b), a + b, children.max().unwrap() as u64)
}

fn found(count: &Count) -> (u64, u64, u64) {
    (count.floor, count.upper, count.ages.unwrap().children)
}

#[test]
fn counts_are_those_of_the_model_however_the_events_are_spread() {
    let mut counted = 0;
    for seed in 0..40 {
        let (rng, folder) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let mut story = Story::invent(rng);
        rng.shuffle(&mut story.events);
        let open = |name| Ledger::open(&Home::at(folder.path().join(name))).unwrap();
        let (mut own, mut first, mut second) = (open("own"), open("first"), open("second"));
        // Some events are in both.
        let cut = rng.usize(..story.events.len());
        first.append(&story.events[..cut]).unwrap();
        second.append(&story.events[cut / 2..]).unwrap();
        let sources =
            [&first, &second].map(|chain| Searched { chain, home: None, place: String::new() });
        let trigger = Trigger::destination("collect.example", Window::default()).unwrap();
        let opened =
            gather::open(&mut own, &sources, trigger, Awareness::default(), Default::default())
                .unwrap();
        let assessment = &opened.assessment;
        assert_eq!(
            assessment.affected.as_ref().map(found),
            story.possibly_exposed.as_ref().map(expected),
            "seed {seed}"
        );
        assert_eq!(
            assessment.safeguarded.as_ref().map(found),
            story.safeguarded.as_ref().map(expected),
            "seed {seed}"
        );
        counted += u32::from(assessment.affected.is_some());

        let mut listed = Crowd::default();
        for affected in opened.subjects(own.home()).unwrap().map(Result::unwrap) {
            listed[usize::from(affected.key_id == "k1")]
                .insert(affected.subject.confirmed[0].token.0);
        }
        assert_eq!(listed, story.possibly_exposed.unwrap_or_default(), "seed {seed}");
        let alone = gather::again(&mut own, &[], &opened, Default::default()).unwrap();
        assert_eq!(
            &alone.assessment, assessment,
            "the copy alone shows something else, seed {seed}"
        );
    }
    assert!(counted > 20);
}
