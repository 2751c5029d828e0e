//! Times `sigilo redact` against ripgrep and the library against a multi-pattern regex, on one core, and what
//! a second core adds.

mod shapes;

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::Instant;

use logs::Logs;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use sigilo_redact::Redactor;
use sigilo_testing::dependencies;
use sigilo_testing::logs;

/// What the peers look for: far less than the default rules, and with no check digits.
const PEER_PATTERNS: [&str; 16] = [
    r"\b\d{3}\.\d{3}\.\d{3}-\d\d\b",
    r"\b\d{11}\b",
    r"\b\d\d\.\d{3}\.\d{3}/\d{4}-\d\d\b",
    r"\b\d{14}\b",
    r"\b\d{3}-\d\d-\d{4}\b",
    r"\b[3-6]\d{14,15}\b",
    r"\b[3-6]\d{3}(?:[ -]\d{4}){3}\b",
    r"[\w.+-]+@[A-Za-z\d.-]+\.[A-Za-z]{2,}",
    r"\(\d\d\) \d{4,5}-\d{4}\b",
    r"\+\d{11,14}\b",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    r"\bBearer [\w.~+/-]{16,}",
    r"\bAKIA[A-Z\d]{16}\b",
    r"\bgh[pousr]_[A-Za-z\d]{36}\b",
    r"\b[sr]k_live_[A-Za-z\d]{20,}",
    r#"(?i:passw(?:or)?d|senha|secret|api_key)[\\"]*[=:][ \\"]*[^\s"\\&,]+"#,
];
const ROUNDS: usize = 5;
const MEGABYTE: usize = 1_000_000;

fn main() {
    let redactor = Redactor::default();
    // At its default size the regex's cache thrashes, which would flatter us.
    let config = Regex::config().hybrid_cache_capacity(64 << 20);
    let regex = Regex::builder()
        .configure(config)
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .build_many(&PEER_PATTERNS)
        .unwrap();
    let texts = shapes::all(48 * MEGABYTE);

    println!("vectors: {}\n", sigilo_redact::simd_level());
    println!(
        "command, 48 MB                redact MB/s      ripgrep   ratio  two cores  scan MB/s  two cores"
    );
    for (name, text) in &texts {
        commands(name, &text.repeat((48 * MEGABYTE).div_ceil(text.len())));
    }
    commands("ordinary log, 480 MB", &texts[0].1.repeat(10));
    println!("\n{:<28} {:>12} {:>12} {:>7}", "library", "sigilo ns", "regex ns", "ratio");
    let mut logs = Logs::with_wide_vocabulary();
    let short: Vec<String> = (0..10_000).map(|_| logs.message()).collect();
    library(
        "short, each new",
        &short.iter().map(String::as_str).collect::<Vec<_>>(),
        &redactor,
        &regex,
    );
    for (name, text) in &texts[..2] {
        for (size, length) in [("1 KB", 1000), ("64 KB", 64_000)] {
            let cuts: Vec<usize> =
                (0..4 * MEGABYTE).step_by(length).map(|at| text.floor_char_boundary(at)).collect();
            let calls: Vec<&str> = cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect();
            library(&format!("{size}, {name}"), &calls, &redactor, &regex);
        }
    }
    println!("\n{:<28} {:>12} {:>12}", "hostile, one stream", "1 MB, MB/s", "8 MB");
    for ((name, small), (_, large)) in
        logs::hostile(MEGABYTE).iter().zip(logs::hostile(8 * MEGABYTE))
    {
        println!(
            "{name:<28} {:>12.0} {:>12.0}",
            stream_speed(&redactor, small),
            stream_speed(&redactor, &large)
        );
    }
}

fn commands(name: &str, text: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    std::fs::write(&path, text).unwrap();
    let on_cores = |cores: &str, program: &str, arguments: &[&str]| {
        let mut command = Command::new("taskset");
        command.args(["-c", cores, program]).args(arguments).arg(&path).stdout(Stdio::null());
        command.env("SIGILO_HOME", folder.path()).env_remove("SIGILO_CONFIG");
        // `scan` exits with 1 when it finds something.
        let most = i32::from(arguments[0] == "scan");
        move || assert!(command.status().unwrap().code().is_some_and(|code| code <= most))
    };
    let sigilo = |cores, action| on_cores(cores, env!("CARGO_BIN_EXE_sigilo"), &[action]);
    let mut options = vec!["--no-config", "--no-unicode", "-j1", "--passthru", "-N", "-r", "[X]"];
    options.extend(PEER_PATTERNS.iter().flat_map(|pattern| ["-e", pattern]));
    let [redact, ripgrep, shared_redact, scan, shared_scan] = best_seconds([
        &mut sigilo("0", "redact"),
        &mut on_cores("0", "rg", &options),
        &mut sigilo("0,1", "redact"),
        &mut sigilo("0", "scan"),
        &mut sigilo("0,1", "scan"),
    ])
    .map(|seconds| text.len() as f64 / seconds / 1e6);
    println!(
        "{name:<28} {redact:>12.0} {ripgrep:>12.0} {:>6.1}x {:>9.2}x {scan:>10.0} {:>9.2}x",
        redact / ripgrep,
        shared_redact / redact,
        shared_scan / scan
    );
}

/// The regex only finds its matches; it builds no output.
fn library(name: &str, calls: &[&str], redactor: &Redactor, regex: &Regex) {
    let [ours, theirs] = best_seconds([
        &mut || calls.iter().for_each(|text| drop(black_box(redactor.redact(text)))),
        &mut || calls.iter().for_each(|text| _ = black_box(regex.find_iter(text).count())),
    ]);
    let each = |seconds: f64| seconds * 1e9 / calls.len() as f64;
    println!("{name:<28} {:>12.0} {:>12.0} {:>6.1}x", each(ours), each(theirs), theirs / ours);
}

fn stream_speed(redactor: &Redactor, text: &str) -> f64 {
    let mut run = || {
        let (mut stream, mut out) = (redactor.stream(), Vec::new());
        for piece in text.as_bytes().chunks(64 << 10) {
            stream.push(piece, &mut out, &mut ());
            black_box(&mut out).clear();
        }
        stream.finish(&mut out, &mut ());
    };
    text.len() as f64 / best_seconds([&mut run])[0] / 1e6
}

/// The contenders take turns, so that a busy moment costs them alike.
fn best_seconds<const N: usize>(mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut best = [f64::MAX; N];
    for _ in 0..ROUNDS {
        for (best, run) in best.iter_mut().zip(&mut contenders) {
            let started = Instant::now();
            run();
            *best = best.min(started.elapsed().as_secs_f64());
        }
    }
    best
}
