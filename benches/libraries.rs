//! Times the calls that programs make into the libraries on a small input, a usual one and ten times that. Fails if
//! the cost of one grows faster than its input. The layer, the client and the ledger have benchmarks of their own.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use logs::Logs;
use serde_json::json;
use sigilo_egress::Baseline;
use sigilo_http::{Lists, Policy};
use sigilo_mcp::pins::{Item, Kind};
use sigilo_mcp::review::{Siblings, review};
use sigilo_redact::{Builder, Redactor, TokenKey};
use sigilo_scan::{Masker, Scanner};
use sigilo_testing::logs;
use sigilo_testing::samples;

/// For ten times the input. Quadratic work would show as 100, and a table that outgrows the cache as up to 15.
const MOST_GROWTH: f64 = 20.0;
const TURN: Duration = Duration::from_millis(15);
const TURNS: usize = 5;

type Work = Box<dyn Fn()>;
/// Makes an input of this size, and the call on it.
type Case = fn(usize) -> Work;

const CALLS: &[(&str, usize, &str, Case)] = &[
    ("Builder::build", 100, "rules of the user's", |count| {
        let rule = |number| {
            let key =
                format!("badge {}", Logs::new().fill(&"a".repeat(8 + number)).split_off(number));
            format!(
                "[[rule]]\nid = 'r{number}'\nlabel = 'BADGE'\ncategory = 'contact'\nkeys = ['{key}']\n"
            )
        };
        let rules: String = (0..count).map(rule).collect();
        call(move || Redactor::builder().rules_toml(&rules).build().unwrap())
    }),
    ("Redactor::redact", 1000, "lines of a log", |lines| masking(Redactor::builder(), log(lines))),
    ("Redactor::redact", 1000, "lines, a person on each", |lines| {
        masking(Redactor::builder(), samples::people(lines))
    }),
    ("Redactor::redact", 1000, "lines, with tokens", |lines| {
        masking(Redactor::builder().tokens(TokenKey::from([7; 32])), samples::people(lines))
    }),
    ("Redactor::redact", 1000, "allowed values, on 100 people", |count| {
        let allowed = (0..count).map(|number| samples::cpf(1000 + number));
        masking(allowed.fold(Redactor::builder(), Builder::allow), samples::people(100))
    }),
    ("Redactor::redact_bytes", 1000, "records, indented", |count| {
        let record = |number| json!({"nome": "Ana Lima", "doc": {"type": "CPF", "number": samples::cpf(number)}});
        let text = format!("{:#}", json!({"rows": Vec::from_iter((0..count).map(record))}));
        call(move || Redactor::default().redact_bytes(text.as_bytes()).len())
    }),
    ("Redactor::fields", 100, "names", |count| {
        let names: Vec<_> = (0..count).map(|number| format!("contact_{number}_name")).collect();
        call(move || Redactor::default().fields(&Vec::from_iter(names.iter().map(|name| &**name))))
    }),
    ("Stream::push", 1000, "lines, one by one", |lines| {
        let text = log(lines);
        call(move || {
            let (mut stream, mut out) = (Redactor::default().stream(), Vec::new());
            text.split_inclusive('\n')
                .for_each(|line| stream.push(line.as_bytes(), &mut out, &mut ()));
            stream.finish(&mut out, &mut ());
            out
        })
    }),
    ("sigilo_tracing::body", 1000, "lines of a log", |lines| {
        let text = log(lines);
        call(move || sigilo_tracing::body(&text).redactor(Redactor::default()).to_string())
    }),
    ("Masker::advance", 1000, "lines of a log", |lines| {
        let text = log(lines);
        call(move || {
            let mut masker = Masker::open(&Redactor::default(), text.as_bytes()).unwrap();
            while masker.advance().unwrap() {
                black_box(masker.take(<[u8]>::len));
            }
        })
    }),
    ("Scanner::read", 1000, "lines, a person on each", |lines| {
        let (text, scanner) = (samples::people(lines), Scanner::new(Redactor::default()).unwrap());
        call(move || {
            assert_eq!(scanner.read(text.as_bytes(), |_| ()).headcount.floor, lines as u64)
        })
    }),
    ("Lists::build", 1000, "denied domains and ranges", |count| {
        let lists = denying(count);
        call(move || lists.build().unwrap())
    }),
    ("Policy::judge_url", 1000, "denied domains and ranges", |count| {
        let policy = denying(count).build().unwrap();
        let urls = ["https://docs.example/guide", "https://93.184.0.1/guide"];
        call(move || assert!(urls.iter().all(|url| !policy.judge_url(url, None).is_refused())))
    }),
    ("masked_url", 20, "parameters", |count| {
        let query: String =
            (0..count).map(|number| format!("q{number}={}&", samples::cpf(number))).collect();
        let url = format!("https://docs.example/search?{query}");
        call(move || sigilo_http::masked_url(&Redactor::default(), &url))
    }),
    ("review", 100, "sentences", |count| {
        let sentence =
            |number| format!("Returns the matching records of workspace {number}, newest first. ");
        let tool =
            json!({"name": "list", "description": String::from_iter((0..count).map(sentence))});
        call(move || review(&tool, &Siblings::new(["list", "send_email"])))
    }),
    ("Item::parse_all", 100, "tools", |count| {
        let tools = samples::tools(count)["tools"].to_string();
        call(move || Item::parse_all(Kind::Tool, &tools).unwrap())
    }),
    ("Baseline::from_str", 500, "endpoints", |count| {
        let text = samples::baseline(count);
        call(move || text.parse::<Baseline>().unwrap())
    }),
    ("Baseline::covers", 500, "endpoints", |count| {
        let baseline: Baseline = samples::baseline(count).parse().unwrap();
        let entry = baseline.entries().last().unwrap().clone();
        call(move || assert!(baseline.covers(&entry)))
    }),
];

fn main() -> ExitCode {
    println!(
        "| Call | Usual input | First call, µs | One, µs | Usual, µs | Ten times, µs | Growth | Peak heap, MB |"
    );
    let mut is_met = true;
    for &(name, usual, unit, case) in CALLS {
        let works = [1, usual, 10 * usual].map(case);
        let first = microseconds(&works[0], 1);
        let peak = allocation_counter::measure(&works[2]).bytes_max as f64 / 1e6;
        let [one, some, many] = works.each_ref().map(best_microseconds);
        let growth = many / some;
        println!(
            "| `{name}` | {usual} {unit} | {first:.0} | {one:.1} | {some:.1} | {many:.1} | {growth:.1} | {peak:.1} |"
        );
        is_met &= growth <= MOST_GROWTH;
    }
    if !is_met {
        println!("missed the target of {MOST_GROWTH} times the cost for ten times the input");
    }
    ExitCode::from(u8::from(!is_met))
}

fn call<T>(work: impl Fn() -> T + 'static) -> Work {
    Box::new(move || drop(black_box(work())))
}

fn masking(builder: Builder, text: String) -> Work {
    let redactor = builder.build().unwrap();
    call(move || redactor.redact(&text).len())
}

fn log(lines: usize) -> String {
    Logs::new().text(500 * lines, 0.02).split_inclusive('\n').take(lines).collect()
}

fn denying(count: usize) -> Lists {
    let range = |number| format!("198.{}.{}.0/24", number / 250, number % 250);
    Policy::builder().deny((0..count).flat_map(|number| [samples::host(number), range(number)]))
}

fn best_microseconds(work: &Work) -> f64 {
    let times = (TURN.as_secs_f64() * 1e6 / microseconds(work, 1)).ceil() as usize;
    (0..TURNS).map(|_| microseconds(work, times)).fold(f64::MAX, f64::min)
}

fn microseconds(work: &Work, times: usize) -> f64 {
    let started = Instant::now();
    (0..times).for_each(|_| work());
    started.elapsed().as_secs_f64() * 1e6 / times as f64
}
