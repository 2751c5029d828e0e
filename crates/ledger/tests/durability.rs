//! Real crashes and a really full disk. The test binary runs itself as the writer.

#![cfg(target_os = "linux")]

mod common;

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use common::{Scratch, alive, days_ago, what};
use jiff::SignedDuration;
use sigilo_core::event::{Body, GapCause};
use sigilo_core::{Home, Origin, Outbox, Spool};
use sigilo_ledger::{EventSource, Filter, Ledger, chain_spool, start_writer};

const REFILLS: u64 = 5;
const AS_CHILD: &str = "SIGILO_TEST_CHILD";

fn writer(home: &Home) -> Outbox {
    start_writer(home, SignedDuration::from_hours(24), Origin::default(), |warning| {
        eprintln!("{warning}")
    })
    .unwrap()
}

/// Runs the calling test again, with `AS_CHILD` set.
fn again(mut command: Command, value: &str) -> Command {
    command
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(AS_CHILD, value);
    command
}

#[test]
fn four_writers_killed_again_and_again_lose_no_acknowledged_event() {
    if let Ok(name) = env::var(AS_CHILD) {
        let outbox = writer(&Home::locate().unwrap());
        for batch in 0..100_000 {
            (0..20).for_each(|number| {
                outbox.send(alive(format!("{name}/{batch}/{number}"), days_ago(0)))
            });
            outbox.flush().unwrap();
            println!("stored {name}/{batch}");
        }
        return;
    }
    let scratch = Scratch::new();
    let commands: Vec<Vec<Command>> = (0..4)
        .map(|writer| {
            (0..8)
                .map(|life| {
                    again(Command::new(env::current_exe().unwrap()), &format!("{writer}.{life}"))
                })
                .collect()
        })
        .collect();
    let acknowledged: Vec<String> = thread::scope(|scope| {
        let live_and_die = |(life, mut command): (usize, Command)| {
            let mut child = command
                .env("SIGILO_HOME", scratch.home.path())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines();
            let mut stored =
                lines.filter_map(|line| Some(line.unwrap().split_once("stored ")?.1.to_owned()));
            let mut seen: Vec<String> = stored.by_ref().take(life).collect();
            thread::sleep(std::time::Duration::from_micros(life as u64 * 700));
            child.kill().unwrap();
            child.wait().unwrap();
            seen.extend(stored);
            seen
        };
        let writers: Vec<_> = commands
            .into_iter()
            .map(|lives| {
                scope.spawn(move || {
                    lives.into_iter().enumerate().flat_map(live_and_die).collect::<Vec<_>>()
                })
            })
            .collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let events = scratch.events();
    let stored: HashSet<&str> = events.iter().map(what).collect();
    assert!(acknowledged.len() >= 4 * 28 && stored.len() == events.len());
    assert!(
        acknowledged
            .iter()
            .all(|batch| (0..20).all(|number| stored.contains(&*format!("{batch}/{number}"))))
    );
    assert!(scratch.verify().is_clean());
}

#[test]
fn a_full_disk_leaves_a_valid_ledger_and_a_gap_that_counts_the_loss() {
    let Ok(disk) = env::var(AS_CHILD) else {
        // A mount namespace of its own takes the small disk away with the process.
        if !Command::new("unshare")
            .args(["--mount", "true"])
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
        {
            assert!(
                env::var_os("CI").is_none(),
                "the full-disk test needs root, and CI may not skip it"
            );
            return std::io::Write::write_all(
                &mut std::io::stderr(),
                b"skipped: the full-disk test needs root\n",
            )
            .unwrap();
        }
        let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new("unshare"));
        command
            .args([
                "--mount",
                "sh",
                "-c",
                "mount -t tmpfs -o size=3m small \"$SIGILO_TEST_CHILD\" && exec \"$@\"",
                "sh",
            ])
            .arg(env::current_exe().unwrap());
        let output = again(command, folder.path().to_str().unwrap()).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        return assert!(
            output.status.success()
                && said.contains("are being lost")
                && said.contains("go to stderr instead")
                && said.contains("stored again"),
            "{said}"
        );
    };
    let spool = |home: &Home| {
        Outbox::start(Spool::open(home).unwrap(), Origin::default(), |warning| {
            eprintln!("{warning}")
        })
        .unwrap()
    };
    for (start, is_direct) in [(writer as fn(&Home) -> Outbox, true), (spool, false)] {
        let (home, filler) = (Home::at(format!("{disk}/home")), format!("{disk}/filler"));
        let outbox = start(&home);
        let send = |count: u32| {
            (0..count).for_each(|number| outbox.send(alive(format!("{number:0500}"), days_ago(0))));
            outbox.flush().map_or_else(|lost| lost.count, |()| 0)
        };
        assert_eq!(send(10), 0);
        assert!(fs::write(&filler, vec![1; 4 << 20]).is_err());
        let mut lost = send(2000);
        let gaps = |events: &[sigilo_core::event::Event]| -> u64 {
            events
                .iter()
                .map(|event| {
                    if let Body::Gap(gap) = &event.body
                        && gap.cause == GapCause::DiskFull
                    {
                        gap.lost
                    } else {
                        0
                    }
                })
                .sum()
        };
        let read = || {
            chain_spool(&home).unwrap();
            let ledger = Ledger::read(&home).unwrap().unwrap();
            assert!(ledger.verify(&[]).unwrap().is_clean());
            ledger
                .select(&Filter::default(), u64::MAX)
                .map(|stored| stored.unwrap().event().unwrap())
                .collect::<Vec<_>>()
        };
        if is_direct {
            // The gap is there while the disk is still full, and again each time that something fills it up.
            let mut counted = gaps(&read());
            assert!(counted > 0);
            for _ in 0..REFILLS {
                let mut more = fs::File::options().append(true).open(&filler).unwrap();
                assert!(std::io::Write::write_all(&mut more, &vec![1; 4 << 20]).is_err());
                writer(&home).send(alive("late", days_ago(0)));
                counted += 1;
                assert_eq!(gaps(&read()), counted);
            }
        }
        lost += send(2000);
        fs::remove_file(&filler).unwrap();
        assert_eq!(send(10), 0);
        let events = read();
        let stored =
            events.iter().filter(|event| matches!(event.body, Body::Alive { .. })).count() as u64;
        let late = if is_direct { REFILLS } else { 0 };
        assert!(lost > 0);
        assert_eq!((stored + lost, gaps(&events)), (4020, lost + late));
        drop(outbox);
        fs::remove_dir_all(home.path()).unwrap();
    }
}
