mod common;

use std::fs;

use common::{Scratch, alive, days_ago};
use jiff::Timestamp;
use sigilo_core::Origin;
use sigilo_core::event::{Body, Code, Event, EventType};
use sigilo_ledger::{EventSource, Filter, Ledger, merged};

#[test]
fn any_filter_over_several_ledgers_gives_what_a_plain_search_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let name =
        |random: &mut fastrand::Rng| [None, Some("a"), Some("b \"quoted\"")][random.usize(..3)];
    let second = |random: &mut fastrand::Rng| Timestamp::from_second(random.i64(0..4)).unwrap();
    let mut invent = |_| {
        let origin = Origin {
            agent: name(&mut random).map(Into::into),
            server: name(&mut random).map(Into::into),
            ..Origin::default()
        };
        let what = Code::parse(&random.u64(..).to_string());
        // Few instants, so that pages end in the middle of one.
        Event::at(
            second(&mut random),
            &origin,
            if random.u8(..4) == 0 { Body::Stop { what } } else { Body::Alive { what } },
        )
    };
    let events: [Vec<Event>; 2] =
        [(0..12_000).map(&mut invent).collect(), (0..500).map(&mut invent).collect()];
    let scratches = events.each_ref().map(|events| Scratch::with(events));
    let ledgers = scratches.each_ref().map(Scratch::open);

    for _ in 0..25 {
        let filter = Filter {
            since: random.bool().then(|| second(&mut random)),
            until: random.bool().then(|| second(&mut random)),
            types: [EventType::Stop, EventType::Alive, EventType::Stop]
                .into_iter()
                .filter(|_| random.bool())
                .collect(),
            agent: name(&mut random).filter(|_| random.bool()).map(Into::into),
            server: name(&mut random).filter(|_| random.bool()).map(Into::into),
        };
        let fits = |event: &Event| {
            let kind = if matches!(event.body, Body::Stop { .. }) { "stop" } else { "alive" };
            filter.since.is_none_or(|since| event.time >= since)
                && filter.until.is_none_or(|until| event.time < until)
                && (filter.types.is_empty()
                    || filter.types.iter().any(|wanted| wanted.as_str() == kind))
                && (filter.agent.is_none()
                    || filter.agent.as_deref() == event.origin.agent.as_deref())
                && (filter.server.is_none()
                    || filter.server.as_deref() == event.origin.server.as_deref())
        };
        let mut expected: Vec<_> = events
            .iter()
            .flat_map(|events| events[..events.len().min(11_000)].iter().enumerate())
            .filter(|(_, event)| fits(event))
            .collect();
        expected.sort_by_cached_key(|(position, event)| {
            (event.time, *position, serde_json::to_string(event).unwrap())
        });
        let found = merged(ledgers.iter().map(|ledger| ledger.select(&filter, 11_000)))
            .map(|stored| stored.unwrap().event().unwrap());
        assert!(found.eq(expected.into_iter().map(|(_, event)| event.clone())), "{filter:?}");

        let arrived =
            ledgers[0].arrivals(&filter, 100, 9000).map(|stored| stored.unwrap().event().unwrap());
        assert!(
            arrived.eq(events[0][100..9000].iter().filter(|event| fits(event)).cloned()),
            "{filter:?}"
        );
    }
}

#[test]
fn a_newer_format_and_a_strangers_file_are_refused_and_left_alone() {
    for (edit, complaint) in [
        ("PRAGMA user_version = 2", "has format 2, and this release reads up to 1"),
        ("PRAGMA application_id = 7", "is not a Sigilo ledger"),
    ] {
        let scratch = Scratch::with(&[alive("", days_ago(0))]);
        scratch.database().execute_batch(edit).unwrap();
        let before = fs::read(scratch.home.path().join("ledger.db")).unwrap();
        for error in
            [Ledger::open(&scratch.home).unwrap_err(), Ledger::read(&scratch.home).unwrap_err()]
        {
            assert!(error.to_string().contains(complaint), "{error}");
        }
        assert!(fs::read(scratch.home.path().join("ledger.db")).unwrap() == before);
    }
}
