//! Extracts and signed manifests.

mod common;

use common::{Scratch, alive, days_ago, what};
use sigilo_ledger::{
    ChainSource, Error, Extract, Proved, home_key, is_manifest_signed, sign_manifest, write_extract,
};

/// Forty events, named by position, with checkpoints kept at 10 and 40.
fn ledger() -> Scratch {
    let events: Vec<_> = (1..=40).map(|number| alive(format!("e{number}"), days_ago(1))).collect();
    let scratch = Scratch::with(&events[..10]);
    scratch.open().append(&events[10..]).unwrap();
    scratch
}

fn extract(scratch: &Scratch, positions: &[u64]) -> Result<(Vec<u8>, Proved), Error> {
    let mut text = Vec::new();
    let proved = write_extract(&scratch.open(), positions.iter().copied(), &mut text)?;
    Ok((text, proved))
}

fn read(text: &[u8]) -> Result<(Vec<(u64, String)>, Proved), Error> {
    let mut extract = Extract::new(text);
    let events = extract.by_ref().map(|stored| stored.map(|stored| (stored.position, stored.json)));
    Ok((events.collect::<Result<_, _>>()?, extract.finish()?))
}

#[test]
fn any_choice_of_events_comes_back_proved_and_no_other() {
    let (scratch, mut random) = (ledger(), fastrand::Rng::with_seed(8));
    for size in [0, 1, 2, 3, 5, 8, 20, 40] {
        let mut positions = random.choose_multiple(1..=40, size);
        let (text, written) = extract(&scratch, &positions).unwrap();
        positions.sort_unstable();
        let mut reader = Extract::new(&text[..]);
        let names: Vec<_> = (reader.by_ref().map(Result::unwrap))
            .map(|stored| (stored.position, what(&stored.event().unwrap()).to_owned()))
            .collect();
        assert_eq!(names, positions.iter().map(|&at| (at, format!("e{at}"))).collect::<Vec<_>>());
        assert_eq!(reader.finish().unwrap(), written);
        assert_eq!(written.public_key(), home_key(&scratch.home).filter(|_| size > 0));
    }
}

#[test]
fn what_lies_between_a_checkpoint_and_the_next_event_is_left_out() {
    let (text, proved) = extract(&ledger(), &[9, 39]).unwrap();
    assert_eq!(proved.checkpoints.iter().map(|due| due.count).collect::<Vec<_>>(), [10, 40]);
    assert_eq!(String::from_utf8(text).unwrap().lines().count(), 2 + 2 * 4);
}

#[test]
fn no_change_to_an_extract_proves_anything_new() {
    let (text, _) = extract(&ledger(), &[1, 8, 37, 39]).unwrap();
    let (genuine, mut random) = (read(&text).unwrap(), fastrand::Rng::with_seed(8));
    let mut refused = 0;
    for _ in 0..1000 {
        let (mut changed, at) = (text.clone(), random.usize(..text.len()));
        match random.u8(..4) {
            0 => changed[at] ^= 1 << random.u8(..8),
            1 => changed.insert(at, random.alphanumeric() as u8),
            2 => _ = changed.remove(at),
            _ => changed.truncate(at),
        }
        // Such as a capital in a digest, which means the same.
        match read(&changed) {
            Ok(read) => assert_eq!(read, genuine),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 950, "{refused}");
}

#[test]
fn a_tampered_ledger_gives_no_extract() {
    for (edit, blamed) in [
        ("UPDATE events SET event = replace(event, 'e20', 'e99')", 20),
        ("DELETE FROM events WHERE position = 20", 20),
        ("DELETE FROM chain WHERE position = 30", 15),
        ("UPDATE chain SET link = zeroblob(32) WHERE position = 14", 15),
        ("DELETE FROM checkpoints", 15),
    ] {
        let scratch = ledger();
        scratch.database().execute(edit, []).unwrap();
        let error = extract(&scratch, &[15, 20]).unwrap_err();
        assert!(
            matches!(error, Error::Unprovable { position, .. } if position == blamed),
            "{edit}"
        );
    }
}

#[test]
fn events_that_were_found_unsigned_carry_that_doubt_along() {
    let scratch = ledger();
    scratch.database().execute("DELETE FROM checkpoints WHERE number > 1", []).unwrap();
    scratch.open().append(&[alive("later", days_ago(0))]).unwrap();
    let (text, written) = extract(&scratch, &[20]).unwrap();
    assert_eq!((written.events, &written.unsigned[..]), (2, &[(11, 40)][..]));
    assert_eq!(read(&text).unwrap().1, written);
    assert_eq!(extract(&scratch, &[5, 42]).unwrap().1.unsigned, []);
}

#[test]
fn a_manifest_and_a_checkpoint_cannot_pass_for_each_other() {
    let scratch = ledger();
    let manifest = format!("{}  bagit.txt\n", "0".repeat(64));
    let (key, signature) = sign_manifest(&scratch.home, manifest.as_bytes()).unwrap();
    assert!(is_manifest_signed(manifest.as_bytes(), &key, &signature));
    assert!(!is_manifest_signed(manifest.replace("bagit", "other").as_bytes(), &key, &signature));
    let checkpoint = scratch.open().checkpoints().unwrap().remove(0).unwrap();
    let statement = checkpoint.statement();
    assert!(checkpoint.is_signed_by(&key));
    assert!(!is_manifest_signed(statement.as_bytes(), &key, &checkpoint.signature));
    assert!(sign_manifest(&scratch.home, statement.as_bytes()).is_err());
}
