//! The date that starts the legal clock.

use crate::common::SIGILO;
use crate::office::assert_has;
use crate::site::Site;
use crate::terminal;

fn open_at_terminal(site: &Site, typed: &str) -> (i32, String) {
    let arguments = "incident open --alert last --from watch --lang en".split(' ');
    terminal::typing(site.0.program(SIGILO, arguments), typed)
}

#[test]
fn at_a_terminal_it_is_asked_for_until_it_is_a_day_that_has_come() {
    let site = Site::new();
    let (code, screen) = open_at_terminal(&site, "\n31/02/2026\n2150-01-01\n02/06/2026\n");
    assert_eq!((code, screen.matches("On which day").count()), (0, 4), "{screen}");
    assert_has(&screen, &["no such day", "has not come yet"]);
    assert_eq!(site.incident("show last", 0)["aware"], "2026-06-02");
}

#[test]
fn giving_up_at_the_question_enters_nothing() {
    let site = Site::new();
    let (code, screen) = open_at_terminal(&site, "\u{4}");
    assert_eq!(code, 2, "{screen}");
    assert_eq!(site.sigilo("events --type incident", 0).0, "");
}

#[test]
fn a_day_before_the_first_occurrence_is_pointed_out() {
    let site = Site::new();
    let is_doubted = |day| {
        let words = format!("incident open --alert last --from watch --lang en --aware {day}");
        site.sigilo(&words, 0).1.contains("before the first occurrence")
    };
    assert_eq!(["2025-06-02", "2026-05-28"].map(is_doubted), [true, false]);
}
