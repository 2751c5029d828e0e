//! Learn, then lock.

use std::time::Duration;

use sigilo_egress::{Event, Judge, LearningState, Mode, Owner, Terms};

use crate::{at, contact};

const DAY: i64 = 86_400;

fn start(baseline: &str, terms: &str, second: i64) -> Judge {
    let mut judge = Judge::new(baseline.parse().unwrap(), Mode::Watch);
    judge.terms().merge(&terms.parse::<Terms>().unwrap());
    judge.learn_for(Duration::from_secs(DAY as u64), at(second));
    judge
}

fn learns(judge: &mut Judge, owner: &str, host: &str, second: i64) -> bool {
    judge.tick(at(second));
    judge.connection(contact(owner, host, second));
    judge.finish();
    judge.events().filter(|event| matches!(event, Event::Learned(..))).count() == 1
}

#[test]
fn an_owner_whose_launch_was_missed_learns_for_a_day_from_its_first_connection() {
    let mut judge = start("", "", 0);
    assert!(learns(&mut judge, "a -", "1.example", 100));
    assert!(learns(&mut judge, "a s", "1.example", 5000));
    let mut judge = start("a - 1.example 443 tcp", &judge.terms().to_string(), DAY);
    assert!(learns(&mut judge, "a -", "2.example", DAY + 99));
    assert!(!learns(&mut judge, "a -", "3.example", DAY + 100));
    assert!(learns(&mut judge, "a s", "3.example", DAY + 100));
    // With every entry forgotten, and the clock set back to the start.
    let mut judge = start("", &judge.terms().to_string(), 200);
    assert!(!learns(&mut judge, "a -", "4.example", 200));
}

#[test]
fn no_run_of_clock_jumps_and_restarts_gives_more_than_a_day() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..50 {
        let (mut judge, mut clock, mut hours) = (start("", "", 0), 0, 0);
        while learns(&mut judge, "a -", &format!("{hours}.example"), clock) {
            hours += 1;
            assert!(hours <= 24);
            clock += 3600;
            judge.tick(at(clock));
            match random.u8(..4) {
                0 => clock -= random.i64(0..9 * DAY),
                1 => judge = start("", &judge.terms().to_string(), clock),
                _ => {}
            }
        }
        assert_eq!(hours, 24);
    }
}

#[test]
fn what_is_suspect_or_not_new_is_not_learned() {
    let mut judge = start("old - 1.example 443 tcp\n* * shared.example * *", "", 0);
    for (owner, host) in [
        ("old -", "2.example"),
        ("local -", "2.example"),
        ("a -", "168.63.129.16"),
        ("a -", "metadata.google.internal"),
        ("a -", "[CPF].example"),
    ] {
        assert!(!learns(&mut judge, owner, host, 0), "{owner} {host}");
    }
    assert!(learns(&mut judge, "a -", "2.example", 0));
}

#[test]
fn a_server_that_keeps_renaming_itself_runs_out_of_terms() {
    let mut judge = start("", "", 0);
    let mut renames = |names: std::ops::Range<i64>, pause| {
        names
            .filter(|n| learns(&mut judge, &format!("a s{pause}-{n}"), "x.example", n * pause))
            .count()
    };
    assert_eq!([renames(0..100, 1), renames(1..25, DAY)], [32, 5]);
    assert!(learns(&mut judge, "b s", "x.example", 25 * DAY));
}

#[test]
fn an_owner_learns_only_so_much() {
    let mut judge = start("", "", 0);
    let learned = (0..2100).filter(|n| learns(&mut judge, "a -", &format!("{n}.example"), 0));
    assert_eq!(learned.count(), 2000);
}

#[test]
fn drift_ends_it_for_the_server_and_the_agent_that_read_it() {
    let mut judge = start("", "", 0);
    let owners = ["a changed", "a -", "a +tools", "a other", "b -"];
    assert!(owners.iter().all(|owner| learns(&mut judge, owner, "1.example", 0)));
    judge.terms().drift(None, "changed".parse().unwrap(), at(1));
    let still = owners.map(|owner| learns(&mut judge, owner, "2.example", 2));
    assert_eq!(still, [false, false, false, true, true]);
    assert!(!learns(&mut judge, "b changed", "2.example", 2));
}

#[test]
fn a_lock_made_elsewhere_holds_whichever_way_the_records_merge() {
    let mut judge = start("", "", 0);
    assert!(learns(&mut judge, "a -", "1.example", 0));
    let mut locked = judge.terms().clone();
    locked.end(&Owner::any(), LearningState::Locked, at(1));
    locked.merge(judge.terms());
    judge.terms().merge(&locked);
    assert!(!learns(&mut judge, "a -", "2.example", 2));
}

#[test]
fn the_released_form_of_the_terms_is_read_whole() {
    let line = "a s learning 2027-01-15T08:00:00Z 2027-01-15T08:00:00Z 2027-01-16T08:00:00Z 3";
    let released =
        format!("# Kept by sigilo watch: agent server standing since seen until learned\n{line}\n");
    let mut judge = start("", &released, 0);
    assert_eq!(judge.terms().to_string().lines().nth(1), Some(line));
    assert!(learns(&mut judge, "a s", "1.example", 0));
}
