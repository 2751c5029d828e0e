//! What the judge says before a connection is what it then does.

use std::collections::HashSet;
use std::time::Duration;

use sigilo_egress::{Event, Judge, LearningState, Mode, Owner, Verdict};

use crate::{at, contact};

#[test]
fn a_verdict_foretells_what_is_learned_and_what_is_reported() {
    let mut kinds = HashSet::new();
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mode = if seed % 4 == 0 { Mode::Learn } else { Mode::Watch };
        let mut judge = Judge::new("a s0 h0.example 443 tcp".parse().unwrap(), mode);
        judge.learn_for(Duration::from_secs(seed % 3 * 40), at(0));
        let mut reported = HashSet::new();
        for second in 0..120 {
            let owner = format!("a s{}", random.u8(..12));
            let host = match random.u8(..7) {
                6 => "169.254.169.254".into(),
                number => format!("h{number}.example"),
            };
            if random.u8(..40) == 0 {
                let barred = Owner::from_columns("a", &owner[2..]).unwrap();
                judge.terms().bar(&barred, LearningState::Locked, at(second));
            }
            let contact = contact(&owner, &host, second);
            let entry = contact.entry();
            let verdict = judge.verdict(&contact);
            judge.connection(contact);
            judge.finish();
            let outcome = judge.events().find_map(|event| match event {
                Event::Learned(..) => Some(Verdict::Learning),
                Event::Novel(novel) => Some(Verdict::Novel(novel.reason)),
                _ => None,
            });
            let is_repeat = matches!(verdict, Verdict::Novel(_)) && !reported.insert(entry);
            let expected = (verdict != Verdict::Known && !is_repeat).then_some(verdict);
            assert_eq!(outcome, expected, "seed {seed}: {owner} -> {host} at {second}");
            kinds.insert(std::mem::discriminant(&verdict));
        }
    }
    assert_eq!(kinds.len(), 3);
}
