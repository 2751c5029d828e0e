//! A store and a cursor as format 1 left them. These files are never changed.

use crate::common::Scratch;
use crate::postgres::Postgres;
use crate::{Fleet, assert_has};

#[test]
fn format_1_opens_whole_and_takes_more() {
    let fleet =
        Fleet { scratch: Scratch::new(), store: Postgres::blank(""), start: Default::default() };
    fleet.store.sql("CREATE ROLE sigilo_shipper; CREATE ROLE sigilo_reader");
    fleet.store.sql(include_str!("format-1/store.sql"));
    assert_has(
        &fleet.run(0, "dpo", "verify --from @owner"),
        "explained: web2 was cloned from web1",
    );
    let events = fleet.run(0, "dpo", "events --json --from @owner");
    let shipped = include_str!("../ledger/format-1/events.jsonl");
    assert!(shipped.lines().all(|line| events.contains(line)));
    assert_eq!(events.lines().count(), shipped.lines().count() + 3);

    fleet.work("web3", 3, 0..1);
    fleet.run(0, "web3", "ship --once --postgres @owner");
    assert_eq!(fleet.json(0, "dpo", "verify --from @owner").len(), 3);

    fleet.scratch.write("web2/shipped/cursor.json", include_str!("format-1/cursor.json"));
    assert_has(&fleet.run(0, "web2", "ship status"), "postgres 127.0.0.1:54871/postgres");
}
