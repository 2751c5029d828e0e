//! The register keeps an incident for five years after its last change, and no longer.

use std::fs::{self, File};

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Home;
use sigilo_core::event::Event;
use sigilo_ledger::Ledger;

use crate::common::Scratch;
use crate::site::Site;

const FIVE_YEARS: i64 = 1826;

/// After a `prune`, whether the register and the disk still have an incident that was opened and last answered so
/// many days ago.
fn is_kept(days_ago: [i64; 2]) -> [bool; 2] {
    let site = Site(Scratch::new());
    site.0.write("app.log", "cpf=529.982.247-25\n");
    site.0.write("answers.txt", "[confirmed]\nsim\n");
    let opened = site.incident("open --logs app.log --aware 2026-06-02", 0);
    site.sigilo("incident edit last --answers answers.txt", 0);

    let back = |time: Timestamp, days| time - SignedDuration::from_hours(24 * days);
    let changes = site.sigilo("events --type incident --json", 0).0;
    let changes = changes.lines().zip(days_ago).map(|(line, days)| {
        let event: Event = serde_json::from_str(line).unwrap();
        let keep_until = event.keep_until.map(|time| back(time, days));
        Event { time: back(event.time, days), keep_until, ..event }
    });
    fs::rename(site.0.path("home"), site.0.path("young")).unwrap();
    let mut ledger = Ledger::open(&Home::at(site.0.path("home"))).unwrap();
    ledger.append(&changes.collect::<Vec<_>>()).unwrap();
    drop(ledger);
    fs::rename(site.0.path("young/incidents"), site.0.path("home/incidents")).unwrap();
    let folder = site.0.path("home/incidents").join(opened["id"].as_str().unwrap());
    let opening = back(Timestamp::now(), days_ago[0]).try_into().unwrap();
    File::open(&folder).unwrap().set_modified(opening).unwrap();

    site.sigilo("prune --retention 1d", 0);
    site.sigilo("verify", 0);
    let register = site.sigilo("incident list --json", 0).0;
    assert!(register.is_empty() || register.contains(r#""status":"confirmed""#), "{register}");
    [!register.is_empty(), folder.exists()]
}

#[test]
fn an_incident_and_its_evidence_go_five_years_after_the_last_change() {
    assert_eq!(is_kept([FIVE_YEARS - 1, FIVE_YEARS - 1]), [true, true]);
    assert_eq!(is_kept([FIVE_YEARS + 400, FIVE_YEARS - 1]), [true, true]);
    assert_eq!(is_kept([FIVE_YEARS + 400, FIVE_YEARS + 3]), [false, false]);
}
