//! Log rotation at the worst moments of a scan.

use std::fs;
use std::path::Path;

use sigilo_redact::Redactor;
use sigilo_scan::{Event, Inputs, ReadError, Scanner};

const LEAK: &str = "529.982.247-25\n";
/// A scan stops reading once it holds about half as many findings that nobody has taken.
const LINES: usize = 1_200_000;

/// What the scan of a long log says, if `rotate` gets to it after the listing or at the first finding.
fn problem(is_mid_read: bool, rotate: impl Fn(&Path)) -> Option<&'static str> {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("app.log");
    fs::write(&log, LEAK.repeat(if is_mid_read { LINES } else { 9 })).unwrap();
    let inputs = Inputs::find(&[&log], &[]);
    let mut rotate = Some(rotate);
    if let Some(rotate) = rotate.take_if(|_| !is_mid_read) {
        rotate(&log);
    }
    let mut problem = None;
    let scanner = Scanner::new(Redactor::default()).unwrap();
    let handle = |_: &Path, event: Event<'_>| {
        match event {
            Event::Finding(_) => rotate.take().map_or((), |rotate| rotate(&log)),
            Event::Report(report) => problem = report.problem,
        }
        Ok::<_, ()>(())
    };
    scanner.run(inputs, true, handle).unwrap();
    problem.map(|problem| match problem {
        ReadError::Changed(how) => how,
        other => panic!("{other}"),
    })
}

fn renamed_and_begun_anew(text: &str) -> impl Fn(&Path) {
    move |log| {
        fs::rename(log, log.with_extension("1")).unwrap();
        fs::write(log, text).unwrap();
    }
}

#[test]
fn a_file_that_changed_after_it_was_listed_is_not_clean() {
    assert_eq!(problem(false, renamed_and_begun_anew("")), Some("rotated"));
    assert_eq!(problem(false, |log| fs::write(log, "").unwrap()), Some("truncated"));
    assert_eq!(problem(false, |log| fs::write(log, LEAK.repeat(10)).unwrap()), None);
}

#[test]
fn nor_is_one_that_changed_while_it_was_read() {
    assert_eq!(problem(true, |log| fs::write(log, "").unwrap()), Some("truncated"));
    let refilled = "a line of another day\n".repeat(LINES);
    assert_eq!(problem(true, |log| fs::write(log, &refilled).unwrap()), Some("truncated"));
    assert_eq!(problem(true, renamed_and_begun_anew(LEAK)), Some("rotated"));
}
