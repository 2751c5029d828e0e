//! A key that the home has used is never replaced by accident, and can be replaced on purpose.

use std::fs;

use sigilo_testing::eventually;

use crate::{CPF, Scratch, Server, finish, masked_in};

impl Scratch {
    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Exports an incident about all that is recorded, and returns the command that verifies its bundle.
    fn export(&self, folder: &str) -> String {
        let today = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24);
        self.command(&format!(
            "incident open --server first --since 1d --aware {}",
            today.strftime("%F")
        ))
        .output()
        .unwrap();
        self.command(&format!("incident export last --out {folder}")).output().unwrap();
        let mut files = fs::read_dir(self.path(folder)).unwrap().map(|it| it.unwrap().path());
        let bundle = files.find(|path| path.extension().is_some_and(|it| it == "zip")).unwrap();
        format!("verify {}", bundle.display())
    }
}

#[test]
fn a_missing_or_wrong_signing_key_is_named_and_putting_it_back_mends_all() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    let public = fs::read(scratch.path("home/ledger.pub")).unwrap();
    scratch.rename("home/ledger.key", "found.key");
    let said = scratch.run_of("second");
    assert!(said.contains("ledger.key is missing") && said.contains("spool"), "{said}");
    assert!(!scratch.path("home/ledger.key").exists());
    assert!(scratch.expect(2, "verify").1.contains("sigilo key rotate"));

    scratch.write("home/ledger.key", "ab".repeat(32));
    assert!(scratch.run_of("third").contains("is not the key that signed"));
    assert!(scratch.expect(1, "doctor ledger").0.contains("put that one back"));
    assert!(scratch.expect(2, "key").1.contains("put that one back"));
    assert_eq!(fs::read(scratch.path("home/ledger.pub")).unwrap(), public);

    scratch.rename("found.key", "home/ledger.key");
    assert!(scratch.expect(0, "verify").0.contains("9 events"));
}

#[test]
fn after_a_rotation_old_events_and_bundles_still_verify_and_a_running_writer_follows() {
    for lost in ["nothing", "home/ledger.key", "home/ledger.key home/ledger.pub"] {
        let scratch = Scratch::new();
        scratch.run_of("first");
        let old_bundle = scratch.export("old");
        let old_key = scratch.expect(0, "key").0;
        scratch.write("held.jsonl", scratch.expect(0, "checkpoint").0);
        let mut server = Server::start(&scratch, "running");
        eventually(|| !scratch.events("--server running").is_empty());

        scratch.remove(lost);
        scratch.run_of("second");
        assert!(scratch.expect(0, "key rotate").0.contains("replaced the signing key"));
        server.log_person();
        server.stop();

        assert_ne!(scratch.expect(0, "key").0, old_key);
        assert_eq!(masked_in(&scratch.events("")), 3, "{lost}");
        assert_eq!(scratch.events("--type rotation").len(), 1);
        scratch.expect(0, "verify --checkpoint held.jsonl");
        scratch.expect(0, &old_bundle);
        scratch.expect(0, &scratch.export("new"));
    }
}

#[test]
fn a_rotation_does_not_vouch_for_what_the_old_key_did_not() {
    for damage in [
        "DELETE FROM checkpoints",
        "DELETE FROM events WHERE position = 3; DELETE FROM chain WHERE position = 3",
    ] {
        let scratch = Scratch::new();
        scratch.run_of("first");
        scratch.edit_ledger(damage);
        scratch.remove("home/ledger.anchor");
        scratch.expect(0, "key rotate");
        scratch.expect(1, "verify");
    }
}

#[test]
fn a_missing_token_key_is_named_and_a_rotated_one_still_finds_people() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    scratch.rename("home/token.key", "found.key");
    assert!(scratch.run_of("second").contains("token.key is missing"));
    scratch.write("home/sigilo.toml", "[redact]\ntokens = true");
    assert!(scratch.expect(2, "redact").1.contains("key rotate --tokens"));
    assert!(!scratch.path("home/token.key").exists());
    assert_eq!(masked_in(&scratch.events("--server second")), 1);

    scratch.rename("found.key", "home/token.key");
    scratch.expect(0, "key rotate --tokens");
    scratch.run_of("third");
    // The second run's key is gone for good, and the look-up says so.
    let (found, _) = finish(2, scratch.command("events --subject -"), CPF);
    assert!(found.contains("first") && found.contains("third"), "{found}");

    scratch.remove("home/token.key");
    scratch.expect(0, "key rotate --tokens");
    assert_eq!(scratch.run_of("fourth"), "");
}

#[test]
fn a_shared_key_that_has_gone_missing_is_not_made_again() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    let run = || {
        let mut command = scratch.command("redact -- true");
        command.env("SIGILO_KEY_FILE", scratch.path("shared.key"));
        finish(0, command, "").1
    };
    assert_eq!(run(), "");
    scratch.remove("shared.key");
    assert!(run().contains("shared.key is missing") && !scratch.path("shared.key").exists());
}

#[test]
fn the_ledger_shows_that_a_home_of_the_first_release_had_a_token_key() {
    let scratch = Scratch::new();
    scratch.run_of("first");
    scratch.remove("home/token.key home/token.used");
    assert!(scratch.run_of("second").contains("token.key is missing"));
    assert!(!scratch.path("home/token.key").exists());
}
