//! The memory that counting three million people takes. Fails on a missed target.

use std::io;
use std::process::Stdio;

use common::{SIGILO, Scratch};
use cost::Cost;
use sigilo_testing::cost;
use sigilo_testing::samples;

sigilo_testing::common!();

const PEOPLE: usize = 3_000_000;
const MOST_MEGABYTES: f64 = 250.0;
/// Each with its exit status.
const JOBS: [(&str, i32); 5] = [
    ("scan people.log", 1),
    ("scan --json people.log", 1),
    ("scan parts", 1),
    ("incident open --logs people.log --aware 2026-04-01", 0),
    ("incident gather last", 0),
];

fn main() -> io::Result<()> {
    let (scratch, log) = (Scratch::new(), samples::people(PEOPLE));
    let lines: Vec<_> = log.split_inclusive('\n').collect();
    for (number, part) in lines.chunks(PEOPLE / 6).enumerate() {
        scratch.write(&format!("parts/{number}.log"), part.concat());
    }
    scratch.write("people.log", log);
    let mut missed = Vec::new();
    println!("| Command | Seconds | Peak, MB |");
    for (line, status) in JOBS {
        let mut time = scratch.program("time", [""; 0]);
        time.stdout(Stdio::null());
        let words: Vec<_> = [SIGILO].into_iter().chain(line.split(' ')).collect();
        let Cost { seconds, megabytes } = Cost::of(time, &words, status);
        println!("| `{line}` | {seconds:.1} | {megabytes:.0} |");
        if megabytes >= MOST_MEGABYTES {
            missed.push(line);
        }
    }
    if !missed.is_empty() {
        return Err(io::Error::other(format!("missed the target: {}", missed.join("; "))));
    }
    Ok(())
}
