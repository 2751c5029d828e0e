//! Destinations that have fallen behind. Each keeps what it lacks from being pruned.

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Home;
use sigilo_ledger::{Cursor, EventSource, Filter, Ledger};

use super::{Finding, Setup};
use crate::output::counted;

const LONGEST_LAG: SignedDuration = SignedDuration::from_hours(1);

pub fn check(home: &Home, setup: &Setup) -> anyhow::Result<Vec<Finding>> {
    let Some(configured) = setup
        .config
        .as_ref()
        .ok()
        .and_then(|config| crate::shared::destinations::configured(config.ship()).ok())
    else {
        return Ok(vec![Finding::unknown(
            "the configuration, or a destination in it, cannot be used",
            "see `sigilo doctor config`",
        )]);
    };
    let configured: Vec<_> = configured.iter().map(|destination| destination.name()).collect();
    let mut cursors = Cursor::all(home)?;
    // One that only names a kind stands for a destination that has yet to start, and gives way to it.
    cursors.retain(|cursor| {
        configured.iter().all(|name| name.split(' ').next() != Some(cursor.destination.as_str()))
    });
    for name in &configured {
        if cursors.iter().all(|cursor| cursor.destination != *name) {
            cursors.push(Cursor { destination: name.clone(), ..Cursor::default() });
        }
    }
    if cursors.is_empty() {
        return Ok(vec![Finding::ok("nothing is shipped from this home")]);
    }
    let ledger = Ledger::read(home)?;
    cursors
        .iter()
        .map(|cursor| judge(cursor, ledger.as_ref(), configured.contains(&cursor.destination)))
        .collect()
}

fn judge(cursor: &Cursor, ledger: Option<&Ledger>, is_configured: bool) -> anyhow::Result<Finding> {
    let name = &cursor.destination;
    let Some((waiting, oldest)) =
        ledger.map(|ledger| backlog(cursor, ledger)).transpose()?.flatten()
    else {
        return Ok(Finding::ok(format!("{name} has every event")));
    };
    // An event may be stored long after its time, as from an old log.
    let since = cursor.time.map_or(oldest, |moved| moved.max(oldest));
    let lacks = format!("{name} lacks {}", counted(waiting, "event"));
    if Timestamp::now().duration_since(since) < LONGEST_LAG {
        return Ok(Finding::ok(format!("{lacks} of the last hour")));
    }
    let message = format!("{lacks} since {since:.0}, which cannot be pruned meanwhile");
    if is_configured {
        let fix =
            "if `sigilo ship` is running, its log says why; if not, catch up and keep it running";
        return Ok(Finding::problem(message, fix).run("sigilo ship", "--once"));
    }
    let fix = "sigilo.toml does not name it; see to its `sigilo ship`, or else give it up";
    Ok(Finding::problem(message, fix).run("sigilo ship forget", name))
}

/// How many events wait, and the time of the first.
fn backlog(cursor: &Cursor, ledger: &Ledger) -> anyhow::Result<Option<(u64, Timestamp)>> {
    let (position, head, all) = (cursor.position_in(ledger)?, ledger.head()?, Filter::default());
    let first = ledger.arrivals(&all, position, head).next().transpose()?;
    Ok(first.map(|first| (head.saturating_sub(position), first.time)))
}
