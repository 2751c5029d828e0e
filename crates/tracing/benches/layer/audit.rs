//! What an audit adds to an event, and how soon a new subject is on disk. An audit cannot be turned
//! off again, so this runs in a process of its own, with a scratch home.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use sigilo_core::{Home, spool_files};
use sigilo_tracing::{Format, Redactor};
use tracing::{Dispatch, dispatcher, error};

use crate::{Case, contenders, medians};

const IS_CHILD: &str = "SIGILO_BENCH_AUDIT";
const SUBJECTS: usize = 200;

pub fn is_child() -> bool {
    env::var_os(IS_CHILD).is_some()
}

pub fn run_in_child() {
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child.env(IS_CHILD, "1").env("SIGILO_HOME", home.path()).env_remove("SIGILO_KEY_FILE");
    assert!(child.status().unwrap().success());
}

pub fn run(cases: &[Case], redactor: &Redactor, several: usize) {
    let contenders = contenders(Format::Text, redactor);
    let rows: Vec<_> = cases.iter().flat_map(|case| [(case, 1), (case, several)]).collect();
    let measure = || -> Vec<_> {
        rows.iter().map(|&(case, threads)| medians(&contenders, case, threads)[1]).collect()
    };
    let plain = measure();
    sigilo_tracing::audit("bench");
    let delays = delays_to_disk(&contenders[1]);
    let audited = measure();

    println!("\nns per text event through init()");
    println!("event              threads   plain  audited");
    for (((case, threads), plain), audited) in rows.iter().zip(plain).zip(audited) {
        println!("{:<18} {threads:>7} {plain:>7.0} {audited:>8.0}", case.name);
    }
    let (median, longest) = (delays[SUBJECTS / 2], delays[SUBJECTS - 1]);
    println!(
        "\nfrom event to disk, {SUBJECTS} new subjects: median {median:.1?}, most {longest:.1?}"
    );
}

/// Sorted. Each subject comes as soon as the one before is stored, which is the worst time: the
/// audit has just begun its pause.
fn delays_to_disk(dispatch: &Dispatch) -> Vec<Duration> {
    let spool = spool_files(&Home::locate().unwrap()).unwrap().remove(0);
    let stored = || fs::read_to_string(&spool).unwrap().matches("[EMAIL:").count();
    let delay = |number: usize| {
        let (email, start) = (format!("person{number}@example.com"), Instant::now());
        dispatcher::with_default(dispatch, || error!(email, "upstream refused"));
        while stored() <= number {
            thread::sleep(Duration::from_micros(200));
        }
        // A line can be read before it is durable.
        File::options().append(true).open(&spool).unwrap().sync_data().unwrap();
        start.elapsed()
    };
    let mut delays: Vec<_> = (0..SUBJECTS).map(delay).collect();
    delays.sort();
    delays
}
