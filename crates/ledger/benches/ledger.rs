//! Times durable appends, `verify` and a day's query, at one million events and at ten.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use sigilo_core::event::{Body, Data, Event, FindingCount, Pseudonym, SubjectRecord};
use sigilo_core::{Home, Origin};
use sigilo_ledger::{EventSource, Filter, Ledger, start_writer};
use sigilo_redact::{Category, Token};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const DAYS: i32 = 30;

fn main() {
    let sizes = std::env::args().filter_map(|argument| argument.parse().ok()).collect::<Vec<i32>>();
    println!(
        "{:>10} {:>10} {:>10} {:>14} {:>16} {:>12}",
        "events", "appends/s", "verify/s", "a day, ms", "one server, ms", "bytes each"
    );
    for count in if sizes.is_empty() { vec![1_000_000, 10_000_000] } else { sizes } {
        // The system's temporary folder may be in memory, where durability costs nothing.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (home, first) = (Home::at(folder.path()), Timestamp::now() - DAY * DAYS);

        let appending = seconds(|| {
            let outbox =
                start_writer(&home, DAY * 180, Origin::default(), |warning| panic!("{warning}"))
                    .unwrap();
            events(first, count).for_each(|event| outbox.send_waiting(event));
            outbox.flush().unwrap();
        });
        let ledger = Ledger::read(&home).unwrap().unwrap();
        let verifying = seconds(|| {
            assert!(
                ledger
                    .verify(&[])
                    .is_ok_and(|verdict| verdict.is_clean() && verdict.events == count as u64)
            )
        });
        let day = Filter {
            since: Some(first + DAY * 12),
            until: Some(first + DAY * 13),
            ..Filter::default()
        };
        let [all, one] =
            [day.clone(), Filter { server: Some("server-3".into()), ..day }].map(|filter| {
                seconds(|| {
                    assert!(
                        Ledger::read(&home)
                            .unwrap()
                            .unwrap()
                            .select(&filter, u64::MAX)
                            .map(Result::unwrap)
                            .count()
                            > 0
                    )
                }) * 1e3
            });
        let (count, bytes) =
            (f64::from(count), std::fs::metadata(ledger.path()).unwrap().len() as f64);
        println!(
            "{count:>10} {:>10.0} {:>10.0} {all:>14.1} {one:>16.1} {:>12.0}",
            count / appending,
            count / verifying,
            bytes / count
        );
    }
}

/// A month of eight servers, each event with two counts and one subject.
fn events(first: Timestamp, count: i32) -> impl Iterator<Item = Event> {
    let origins: Vec<Origin> =
        (0..8).map(|server| Origin::of_server(&format!("server-{server}"))).collect();
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |number| {
        let time = first + DAY * DAYS / count * number;
        let found = |rule: &str| FindingCount {
            rule: rule.into(),
            category: Category::Identification,
            count: 1,
        };
        let confirmed = vec![Pseudonym { kind: "CPF".into(), token: Token(random.u64(..)) }];
        let subjects = vec![SubjectRecord {
            confirmed,
            others: Vec::new(),
            doubtful: Vec::new(),
            categories: vec![Category::Identification],
            band: None,
        }];
        let data = Data {
            call: None,
            part: None,
            since: time,
            tool: Some("get_benefits".into()),
            findings: vec![found("cpf"), found("name")],
            key_id: Token(7).to_string(),
            total: None,
            subjects,
        };
        Event::at(time, &origins[random.usize(..origins.len())], Body::Masked(data))
    })
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}
