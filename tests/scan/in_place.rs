//! `sigilo redact --in-place`.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use sigilo_redact::Redactor;
use sigilo_scan::{CleanError, Cleaning, Scanner, Writers};

use super::*;

const CLEAN: &str = "redact --in-place --yes log";

#[test]
fn compression_and_encoding_are_kept() {
    let [leak, masked] = [LEAK, MASKED].map(|line| format!("{line}🙂\n").repeat(5000));
    let cleaned = |content: Vec<u8>| {
        let folder = Folder::with([("log", content)]);
        folder.run(0, CLEAN);
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
        folder.bytes("log")
    };
    assert!(drain(flate2::read::GzDecoder::new(&cleaned(gzip(&leak))[..])) == masked.as_bytes());
    assert!(cleaned(utf16(&leak, u16::to_le_bytes)) == utf16(&masked, u16::to_le_bytes));
    let both = cleaned(zstd(utf16(&leak, u16::to_be_bytes)));
    assert!(zstd::decode_all(&both[..]).unwrap() == utf16(&masked, u16::to_be_bytes));
}

#[test]
fn mode_owner_and_time_are_kept_and_a_clean_file_is_not_replaced() {
    let folder = Folder::with([("log", LEAK)]);
    let path = folder.path("log");
    // Only root can give a file away; anyone else checks their own ownership.
    let _ = chown(&path, Some(4242), Some(4243));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o440)).unwrap();
    let look = || {
        let of = fs::metadata(&path).unwrap();
        ((of.mode(), of.uid(), of.gid(), of.modified().unwrap()), of.ino())
    };
    let before = look();
    folder.run(0, CLEAN);
    let after = look();
    assert_eq!((after.0, text(&folder.bytes("log"))), (before.0, MASKED));
    assert_ne!(after.1, before.1);
    folder.run(0, CLEAN);
    assert_eq!(look(), after);
}

#[test]
fn a_symlink_stays_and_its_target_is_cleaned_once() {
    let folder = Folder::with([("pods/0.log", LEAK)]);
    symlink("pods/0.log", folder.path("log")).unwrap();
    folder.run(0, &format!("{CLEAN} pods/0.log"));
    assert!(folder.path("log").is_symlink());
    assert_eq!(text(&folder.bytes("pods/0.log")), MASKED);
}

#[test]
fn what_cannot_be_cleaned_whole_is_left_as_it_was() {
    let cut = &gzip(LEAK)[..40];
    let folder =
        Folder::with([("log", LEAK.as_bytes()), ("cut.gz", cut), ("other", LEAK.as_bytes())]);
    folder.fails("redact --in-place log", "--yes");
    fs::hard_link(folder.path("log"), folder.path("twin")).unwrap();
    folder.fails(CLEAN, "hard links");
    folder.fails("redact --in-place --yes .", "not a regular file");
    folder.fails("redact --in-place --yes cut.gz other", "cut or corrupt");
    assert_eq!(
        ["log", "cut.gz", "other"].map(|name| folder.bytes(name)),
        [LEAK.as_bytes(), cut, MASKED.as_bytes()]
    );
}

#[test]
fn a_file_that_is_open_for_writing_is_refused() {
    let folder = Folder::with([("log", LEAK)]);
    let _writer = fs::File::options().append(true).open(folder.path("log")).unwrap();
    folder.fails(CLEAN, "still being written");
    folder.fails(&format!("{CLEAN} --dangerous-assume-closed"), "still being written");
    assert_eq!(text(&folder.bytes("log")), LEAK);
}

#[test]
fn a_file_that_changes_while_the_question_is_open_is_refused() {
    let (folder, redactor) = (Folder::with([("log", LEAK)]), Redactor::default());
    let scanner = Scanner::new(redactor.clone()).unwrap();
    let plan =
        Cleaning::plan(&scanner, &folder.path("log"), Writers::MustBeRuledOut).unwrap().unwrap();
    fs::write(folder.path("log"), LEAK.repeat(2)).unwrap();
    assert!(matches!(plan.apply(&redactor), Err(CleanError::BeingWritten)));
    assert_eq!(text(&folder.bytes("log")), LEAK.repeat(2));
}

#[test]
fn on_a_terminal_only_a_yes_goes_ahead() {
    for (answer, code, expected) in [("\n", 2, LEAK), ("no\n", 2, LEAK), ("y\n", 0, MASKED)] {
        let folder = Folder::with([("log", LEAK)]);
        assert_eq!(crate::terminal::typing(folder.sigilo("redact --in-place log"), answer).0, code);
        assert_eq!(text(&folder.bytes("log")), expected);
    }
}
