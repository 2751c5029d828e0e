//! Times an event of five fields through the stock layer, through `init()`'s subscriber and through
//! the stock layer wrapped in `.redacted()`, all filtered alike and writing to a sink.
//!
//! An argument picks the rows whose format and event contain it, such as `Json 1 KB`, or `audit`.

mod audit;

use std::hint::black_box;
use std::time::Instant;
use std::{env, io, thread};

use serde_json::json;
use sigilo_tracing::prelude::*;
use sigilo_tracing::{Format, Redactor};
use tracing::{Dispatch, Span, dispatcher, error, info_span};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, Registry, fmt, registry};

const ROUNDS: usize = 21;
const EVENTS_PER_ROUND: usize = 4000;
/// Values vary, so that neither the branch predictor nor a cache can learn one by heart.
const BODIES: usize = 1000;
const TOOLS: [&str; 5] = ["get_benefits", "enrol", "list_plans", "get_payslip", "request_leave"];

struct Case {
    name: &'static str,
    bodies: Vec<String>,
    log: fn(&str, &str),
    in_span: bool,
}

fn main() {
    let redactor = Redactor::default();
    let tiny: Vec<_> = (10..100).map(|number| format!("{number}")).collect();
    let (clean, personal) = (bodies(&redactor, false), bodies(&redactor, true));
    assert!(personal.iter().all(|body| redactor.redact(body).contains("[CPF]")));
    let case =
        |name, bodies: &[String], log, in_span| Case { name, bodies: bodies.into(), log, in_span };
    let cases = [
        case("2-byte body", &tiny, log_as_string as fn(&str, &str), false),
        case("2-byte, in a span", &tiny, log_as_string, true),
        case("1 KB, clean", &clean, log_as_string, false),
        case("1 KB, personal", &personal, log_as_string, false),
        case("1 KB, personal, %", &personal, log_with_display, false),
    ];
    let several = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
    if audit::is_child() {
        return audit::run(&cases, &redactor, several);
    }
    let wanted = env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();

    println!("ns per event on each thread, median of {ROUNDS} interleaved rounds");
    println!(
        "format  event              threads   stock  init()  speed-up  .redacted()   adds  engine"
    );
    for format in [Format::Text, Format::Json] {
        let contenders = contenders(format, &redactor);
        for case in
            cases.iter().filter(|case| format!("{format:?} {}", case.name).contains(&wanted))
        {
            for threads in [1, several] {
                let [stock, ours, wrapped] = medians(&contenders, case, threads);
                println!(
                    "{:<7} {:<18} {threads:>7} {stock:>7.0} {ours:>7.0} {:>8.2}x {wrapped:>12.0} {:>5.0}% {:>7.0}",
                    format!("{format:?}"),
                    case.name,
                    stock / ours,
                    (wrapped / stock - 1.0) * 100.0,
                    engine_nanoseconds(&redactor, case),
                );
            }
        }
    }
    if "audit".contains(&wanted) {
        audit::run_in_child();
    }
}

fn log_as_string(tool: &str, body: &str) {
    error!(status = 422, tool, elapsed_ms = 37, body, "upstream refused");
}

/// The stock text format copies such a value without escaping it.
fn log_with_display(tool: &str, body: &str) {
    error!(status = 422, tool, elapsed_ms = 37, %body, "upstream refused");
}

fn contenders(format: Format, redactor: &Redactor) -> [Dispatch; 3] {
    let stock = || {
        let layer = fmt::layer::<Registry>().with_ansi(false).with_writer(|| Sink);
        if format == Format::Json { layer.json().boxed() } else { layer.boxed() }
    };
    let filter = || EnvFilter::new("info");
    let ours = sigilo_tracing::builder().format(format).redactor(redactor.clone()).writer(|| Sink);
    [
        registry().with(stock()).with(filter()).into(),
        registry().with(ours.layer().expect("a valid format")).with(filter()).into(),
        registry().with(stock().redacted_with(redactor.clone())).with(filter()).into(),
    ]
}

fn medians(contenders: &[Dispatch; 3], case: &Case, threads: usize) -> [f64; 3] {
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| contenders.each_ref().map(|dispatch| nanoseconds(dispatch, case, threads)))
        .collect();
    [0, 1, 2].map(|contender| median(rounds.iter().map(|round| round[contender]).collect()))
}

/// The time that an event takes on the slowest of `threads` threads.
fn nanoseconds(dispatch: &Dispatch, case: &Case, threads: usize) -> f64 {
    let start_together = std::sync::Barrier::new(threads);
    let run = || {
        let span = if case.in_span { info_span!("request", id = 7) } else { Span::none() };
        let _entered = span.enter();
        start_together.wait();
        let start = Instant::now();
        let events = TOOLS.iter().cycle().zip(case.bodies.iter().cycle());
        for (tool, body) in events.take(EVENTS_PER_ROUND) {
            (case.log)(black_box(tool), black_box(body));
        }
        start.elapsed().as_nanos() as f64 / EVENTS_PER_ROUND as f64
    };
    thread::scope(|scope| {
        let workers: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| dispatcher::with_default(dispatch, run))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).fold(0.0, f64::max)
    })
}

/// The part of either masked time that goes to scanning the body, on one thread.
fn engine_nanoseconds(redactor: &Redactor, case: &Case) -> f64 {
    let round = |_| {
        let start = Instant::now();
        for body in case.bodies.iter().cycle().take(EVENTS_PER_ROUND) {
            black_box(redactor.redact(black_box(body)));
        }
        start.elapsed().as_nanos() as f64 / EVENTS_PER_ROUND as f64
    };
    median((0..ROUNDS).map(round).collect())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Upstream error bodies of at least 1 KB, with or without one person's five values.
fn bodies(redactor: &Redactor, personal: bool) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut words: Vec<&str> = sigilo_patterns::COMMON_WORDS.lines().collect();
    rng.shuffle(&mut words);
    // Each word is as frequent as its rank makes it in real text.
    let reason = |rng: &mut fastrand::Rng| {
        let word = |_| words[(words.len() as f64).powf(rng.f64()) as usize - 1];
        (0..7).map(word).collect::<Vec<_>>().join(" ")
    };
    let mut body = || {
        let mut body = json!({
            "code": "E_ENROLMENT_CLOSED",
            "status": 422,
            "trace_id": format!("{:032x}", rng.u128(..)),
            "timestamp": format!("2026-03-{}T14:{}:07Z", rng.u8(10..29), rng.u8(10..60)),
            "errors": [],
        });
        if personal {
            body["employee"] = json!({
                "full_name": "Marina Albuquerque Teles",
                "cpf": "529.982.247-25",
                "ssn": "536-90-4399",
                "birth_date": format!("19{}-04-17", rng.u8(50..99)),
                "address": format!("Rua das Acácias, {}, Campinas", rng.u16(1..3000)),
            });
        }
        while body.to_string().len() < 1000 {
            body["errors"].as_array_mut().unwrap().push(json!({
                "rule": format!("plan.check_{}", rng.u16(..500)),
                "detail": reason(&mut rng),
                "retryable": rng.bool(),
            }));
        }
        body.to_string()
    };
    // A few sentences read as personal by chance.
    let is_wanted = |body: &String| personal || redactor.redact(body) == *body;
    std::iter::repeat_with(&mut body).filter(is_wanted).take(BODIES).collect()
}

/// Unlike with `io::sink`, the compiler cannot tell that the line is never read.
struct Sink;

impl io::Write for Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        Ok(black_box(line).len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
