//! The ledger, its spool and its disk, in a time that does not grow with the ledger.

use std::fs::File;
use std::io::ErrorKind;
use std::time::Duration;

use rustix::fs::{StatVfsMountFlags, statvfs};
use sigilo_core::{Home, IoError};
use sigilo_ledger::{FaultKind, Ledger, Verdict};

use super::Finding;
use crate::output::counted;

const RECENT_EVENTS: u64 = 10_000;
const STALE_SPOOL: Duration = Duration::from_secs(24 * 3600);
/// A tenth of the size at which servers stop spooling.
const LARGE_SPOOL: u64 = 100 << 20;
const LEAST_FREE_BYTES: u64 = 256 << 20;
const LEAST_FREE_FILES: u64 = 100;

pub fn chain(home: &Home) -> anyhow::Result<Vec<Finding>> {
    if let Err(error) = sigilo_ledger::check_signing_key(home) {
        return Ok(vec![Finding::problem(error.to_string(), "restore it from a backup")]);
    }
    let Some(verdict) = Ledger::verify_recent(home, RECENT_EVENTS)? else {
        return Ok(vec![Finding::ok("nothing is recorded yet")]);
    };
    let mut findings = vec![judge(&verdict)];
    if verdict.fault.is_none()
        && Ledger::read(home)?.map_or(Ok(false), |ledger| ledger.doubts_clock())?
    {
        let message = "old events are not being pruned, since the clock once jumped";
        findings.push(
            Finding::problem(message, "make sure that the clock is right, then prune")
                .run("sigilo prune", "--trust-clock"),
        );
    }
    Ok(findings)
}

fn judge(verdict: &Verdict) -> Finding {
    const FIX: &str = "copy the home as evidence, and run `sigilo verify` to find the first fault; no command undoes it";
    let all = counted(verdict.events, "event");
    match (&verdict.fault, verdict.unsigned.first()) {
        (Some(fault), _) if fault.kind == FaultKind::Lost => Finding::problem(
            fault.to_string(),
            "keep a backup of the old ledger, which `--from` reads",
        ),
        (Some(fault), _) => Finding::problem(fault.to_string(), FIX),
        (None, Some((first, last))) => {
            Finding::problem(format!("no signature vouches for events {first} to {last}"), FIX)
        }
        _ if verdict.events <= RECENT_EVENTS => {
            Finding::ok(format!("the chain of {all} is intact and signed"))
        }
        _ => Finding::ok(format!(
            "the newest {RECENT_EVENTS} of {all} are intact and signed; `sigilo verify` checks them all"
        )),
    }
}

pub fn spool(home: &Home) -> anyhow::Result<Finding> {
    let (mut count, mut bytes, mut oldest) = (0, 0, Duration::ZERO);
    for path in
        sigilo_core::spool_files(home).map_err(IoError::on("read the spool in", home.path()))?
    {
        let file = match File::open(&path) {
            // It was chained in just now.
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            file => file.map_err(IoError::on("read", &path))?,
        };
        // A running server keeps its newest file, whether or not that was chained in.
        let found = file.metadata()?;
        if found.len() > 0 && file.try_lock_shared().is_ok() {
            (count, bytes) = (count + 1, bytes + found.len());
            oldest = oldest.max(found.modified()?.elapsed().unwrap_or_default());
        }
    }
    let waiting = format!("{} with {}", counted(count, "file"), counted(bytes, "byte"));
    Ok(match count {
        0 => Finding::ok("no finished file waits to be chained in"),
        _ if oldest < STALE_SPOOL && bytes < LARGE_SPOOL => {
            Finding::ok(format!("the next command will chain in {waiting}"))
        }
        _ => Finding::problem(
            format!(
                "the spool holds {waiting}, unsigned for up to {}",
                counted(oldest.as_secs() / 3600, "hour")
            ),
            "chain them in, and do so daily unless `sigilo watch` or `sigilo ship` keeps running",
        )
        .run("sigilo", "checkpoint"),
    })
}

pub fn disk(home: &Home) -> anyhow::Result<Finding> {
    let path = std::path::absolute(home.path())?;
    let path = path.ancestors().find(|folder| folder.exists()).unwrap_or(&path);
    let disk =
        statvfs(path).map_err(|error| IoError::on("look at the disk of", path)(error.into()))?;
    let (free, shown) = (disk.f_bavail.saturating_mul(disk.f_frsize), path.display());
    let room = format!("the disk of {shown} has {} MB free", free >> 20);
    Ok(if disk.f_flag.contains(StatVfsMountFlags::RDONLY) {
        Finding::problem(
            format!("{shown} is on a read-only disk"),
            "set SIGILO_HOME to a writable place, or load servers' logs elsewhere with `sigilo ingest`",
        )
    } else if free < LEAST_FREE_BYTES {
        Finding::problem(
            format!("{room}, and once it is full events go only to stderr"),
            format!("free {} MB or more", (LEAST_FREE_BYTES - free).div_ceil(1 << 20)),
        )
    } else if disk.f_files > 0 && disk.f_favail < LEAST_FREE_FILES {
        Finding::problem(
            format!("the disk of {shown} has run out of inodes"),
            "delete files that are not needed",
        )
    } else {
        Finding::ok(room)
    })
}
