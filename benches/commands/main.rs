//! Times every command on a small input, a usual one and ten times that, and how long it takes to start. Fails on a
//! missed target. This program is also the MCP server that gets guarded.

mod desk;
mod start;

use std::{env, fs, io};

use common::SIGILO;
use cost::Cost;
use desk::Desk;
use sigilo_testing::cost;
use sigilo_testing::history as ledger;
use sigilo_testing::logs;
use sigilo_testing::samples;
use sigilo_testing::server;
use sigilo_testing::traffic;
use start::Home;

sigilo_testing::common!();

/// For ten times the input. Quadratic work would show as 100, and a table that outgrows the cache as up to 15.
const MOST_GROWTH: f64 = 20.0;
const MOST_MEGABYTES: f64 = 500.0;
/// A job that changes nothing is repeated for about this long, and its best time counts.
const SECONDS_OF_REPEATS: f64 = 0.4;

/// Changes the home or a file, so that only its first run does the work.
const ONCE: bool = true;
const AGAIN: bool = false;

/// In order, since some use what others leave. Each has its exit status, and the most seconds that it may take at ten
/// times the usual size.
const JOBS: &[(&str, i32, bool, f64)] = &[
    ("redact app.log", 0, AGAIN, 0.2),
    ("redact docker.log", 0, AGAIN, 1.0),
    ("redact list.csv", 0, AGAIN, 2.0),
    ("redact --tokens people.log", 0, AGAIN, 0.5),
    ("redact --in-place --yes rewritten.log", 0, ONCE, 2.0),
    ("scan app.log", 1, AGAIN, 0.2),
    ("scan app.log.gz", 1, AGAIN, 0.5),
    ("scan app.log.zst", 1, AGAIN, 0.5),
    ("scan docker.log", 1, AGAIN, 1.0),
    ("scan many", 1, AGAIN, 0.5),
    ("scan people.log", 1, AGAIN, 1.0),
    ("scan export.json", 1, AGAIN, 1.0),
    ("scan --format sarif people.log", 1, AGAIN, 1.5),
    ("rules test", 0, AGAIN, 0.1),
    ("url check <urls.txt", 0, AGAIN, 1.0),
    ("events", 0, AGAIN, 6.0),
    ("events --json", 0, AGAIN, 2.0),
    ("events --since 2h --server server-1", 0, AGAIN, 0.1),
    ("report", 0, AGAIN, 6.0),
    ("verify", 0, AGAIN, 3.0),
    ("baseline rare", 0, AGAIN, 3.0),
    ("incident open --alert last --aware YESTERDAY", 0, ONCE, 7.0),
    ("incident gather last", 0, ONCE, 7.0),
    ("incident edit last --template", 0, AGAIN, 0.1),
    ("incident subjects last --match list.csv", 1, AGAIN, 3.0),
    ("incident export last --out out", 0, ONCE, 3.0),
    ("verify BUNDLE", 0, AGAIN, 3.0),
    ("mcp wrap --name big -- ./server serve tools.json <listing", 0, ONCE, 1.0),
    ("mcp check big", 0, AGAIN, 0.5),
    ("mcp scan", 0, AGAIN, 0.5),
    ("mcp history", 0, AGAIN, 0.5),
    ("mcp unused", 1, AGAIN, 3.0),
    ("mcp audit --offline mcp.json", 1, AGAIN, 0.1),
    ("mcp install mcp.json", 0, ONCE, 0.2),
    ("mcp uninstall mcp.json", 0, ONCE, 0.2),
    ("baseline show", 0, AGAIN, 0.1),
    ("baseline accept docs.example", 0, ONCE, 0.5),
    ("baseline forget docs.example", 0, ONCE, 0.2),
    ("baseline review --done", 0, ONCE, 0.5),
    ("watch --read mix.pcap", 1, ONCE, 1.0),
    ("redact -- cat people.log", 0, ONCE, 2.0),
    ("scan --record people.log", 1, ONCE, 3.0),
    ("incident open --logs people.log --aware YESTERDAY", 0, ONCE, 7.0),
    ("ingest events.log", 0, ONCE, 3.0),
    ("ingest garbled.log", 2, ONCE, 3.0),
];
/// It comes after the starts, which need the ledger whole.
const LAST_JOB: (&str, i32, bool, f64) = ("prune --retention 1h", 0, ONCE, 15.0);

fn main() -> io::Result<()> {
    if let [_, role, tools] = &env::args().collect::<Vec<_>>()[..]
        && role == "serve"
    {
        return server::echo(&fs::read_to_string(tools)?.parse()?);
    }
    let desks = [0, 100, 1000].map(Desk::new);
    let mut missed = Vec::new();
    println!("| Command | Small, ms | Usual, ms | Ten times, ms | Growth | Peak, MB |");
    missed.extend(JOBS.iter().filter(|job| !is_met(&desks, job)).map(|job| job.0));

    println!("\n| Start | First use, ms | Empty home, ms | Big home, ms |");
    start::prepare(&desks[2]);
    for line in start::IDLE {
        let homes = [Home::New, Home::Empty, Home::Big];
        let [new, empty, big] = homes.map(|home| start::milliseconds(&desks[2], line, home));
        let (new, empty, big) = (new?, empty?, big?);
        println!("| `{line}` | {new:.1} | {empty:.1} | {big:.1} |");
        missed.extend((empty.max(big) >= start::MOST_MILLISECONDS).then_some(line));
    }

    println!();
    missed.extend((!is_met(&desks, &LAST_JOB)).then_some(LAST_JOB.0));
    match missed.is_empty() {
        true => Ok(()),
        false => Err(io::Error::other(format!("missed a target: {}", missed.join("; ")))),
    }
}

fn is_met(
    desks: &[Desk; 3],
    &(line, status, is_once, most_seconds): &(&str, i32, bool, f64),
) -> bool {
    let [small, usual, large] = desks.each_ref().map(|desk| {
        let run = || {
            let (time, words) = desk.command("time", line);
            let words: Vec<_> =
                [SIGILO].into_iter().chain(words.iter().map(|word| &**word)).collect();
            Cost::of(time, &words, status)
        };
        let first = run();
        let repeats =
            if is_once { 0 } else { ((SECONDS_OF_REPEATS / first.seconds) as usize).min(4) };
        Cost { seconds: (0..repeats).map(|_| run().seconds).fold(first.seconds, f64::min), ..first }
    });
    let growth = large.seconds / usual.seconds;
    let [small_ms, usual_ms, large_ms] = [small, usual, large].map(|cost| cost.seconds * 1e3);
    println!(
        "| `{line}` | {small_ms:.0} | {usual_ms:.0} | {large_ms:.0} | {growth:.1} | {:.0} |",
        large.megabytes
    );
    growth <= MOST_GROWTH && large.seconds <= most_seconds && large.megabytes <= MOST_MEGABYTES
}
