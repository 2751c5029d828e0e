use std::fs;

use serde_json::{Value, json};

use crate::{Scratch, alive};

#[test]
fn an_edit_in_the_files_bytes_is_named() {
    let scratch = Scratch::new();
    assert!(scratch.expect(2, "verify").1.contains("no ledger to verify"));
    scratch.store("home", &[alive("first", "now"), alive("second", "now")]);
    assert!(scratch.expect(0, "verify").0.contains("intact: 2 events"));

    let mut bytes = fs::read(scratch.path("home/ledger.db")).unwrap();
    let at = bytes.windows(6).position(|word| word == b"second").unwrap();
    bytes[at] = b'S';
    scratch.write("home/ledger.db", &bytes);
    assert!(scratch.expect(1, "verify").0.contains("BROKEN: event 2 was edited"));
    let line: Value = serde_json::from_str(&scratch.expect(1, "verify --json").0).unwrap();
    assert_eq!(
        [&line["type"], &line["clean"], &line["fault"]["kind"], &line["fault"]["position"]],
        [&json!("verdict"), &json!(false), &json!("edited"), &json!(2)]
    );

    scratch.write("home/ledger.db", &bytes[..bytes.len() / 2]);
    assert!(scratch.expect(1, "verify").0.contains("BROKEN"));
}

#[test]
fn a_checkpoint_kept_elsewhere_shows_a_rollback_and_a_replacement() {
    let scratch = Scratch::new();
    scratch.store("home", &[alive("first", "now")]);
    let backup = fs::read(scratch.path("home/ledger.db")).unwrap();
    scratch.store("home", &[alive("second", "now")]);
    let (held, _) = scratch.expect(0, "checkpoint");
    // As PowerShell's `>` saves it.
    let pretty = format!("\u{feff}{:#}\r\n", serde_json::from_str::<Value>(&held).unwrap());
    scratch
        .write("held.json", pretty.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    scratch.expect(0, "verify --checkpoint held.json");

    scratch.write("home/ledger.db", backup);
    assert!(scratch.expect(1, "verify").0.contains("lost at least 1 event"));
    scratch.remove("home/ledger.anchor");
    scratch.expect(0, "verify");
    assert!(scratch.expect(1, "verify --checkpoint held.json").0.contains("event 2 was cut"));
    fs::remove_dir_all(scratch.path("home")).unwrap();
    assert!(scratch.expect(1, "verify --checkpoint held.json").0.contains("which is not here"));
    scratch.write("empty.json", "");
    assert!(scratch.expect(2, "verify --checkpoint empty.json").1.contains("it is empty"));
}

#[test]
fn a_ledger_without_its_keys_is_unsigned_and_not_intact() {
    let scratch = Scratch::new();
    scratch.store("home", &[alive("first", "now")]);
    ["home/ledger.key", "home/ledger.pub"]
        .iter()
        .for_each(|key| fs::remove_file(scratch.path(key)).unwrap());
    assert!(
        scratch
            .expect(1, "verify")
            .0
            .contains("UNSIGNED: no trusted signature vouches for event 1\n")
    );
}

#[test]
fn prune_follows_the_flag_then_the_configuration_then_180_days() {
    let scratch = Scratch::new();
    let days_ago = |days: i64| {
        (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)).to_string()
    };
    scratch.store("home", &[181, 179, 20, 5].map(|days| alive(&days.to_string(), &days_ago(days))));
    assert!(scratch.expect(0, "prune --dry-run").0.starts_with("would drop 1 event"));
    assert_eq!(scratch.listed("--type alive").len(), 4);
    scratch.expect(0, "prune");
    assert_eq!(scratch.listed("--type alive"), ["179", "20", "5"]);
    scratch.write("home/sigilo.toml", "[ledger]\nretention_days = 30\n");
    scratch.expect(0, "prune");
    assert_eq!(scratch.listed("--type alive"), ["20", "5"]);
    scratch.expect(0, "prune --retention 1w");
    assert_eq!(
        (scratch.listed("--type alive"), scratch.listed("--type prune").len()),
        (vec!["5".to_owned()], 3)
    );
    assert!(scratch.expect(0, "verify").0.contains("7 events, 3 pruned"));
}
