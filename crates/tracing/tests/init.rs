//! Set-up is process-wide, so each test runs its scenario in a child process and reads its stderr.

mod common;

use std::{fmt, io, thread};

use common::child::{Child, with};
use common::{CPF, assert_has, assert_no_cpf};
use serde_json::Value;
use sigilo_tracing::prelude::*;
use sigilo_tracing::{Error, Format, Redactor, builder, init};
use tracing::{debug, info, info_span};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry;

fn log_at_two_levels() {
    info!("tracing info {CPF}");
    debug!("tracing debug {CPF}");
    log::info!(target: "legacy", "log info {CPF}");
    log::debug!(target: "legacy", "log debug {CPF}");
}

fn init_and_log() {
    init();
    log_at_two_levels();
}

/// Each line without its timestamp.
fn lines(stderr: &str) -> Vec<&str> {
    stderr.lines().map(|line| line.split_once("Z ").unwrap().1).collect()
}

fn json_lines(stderr: &str) -> Vec<Value> {
    stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn defaults_are_masked_text_at_info_without_colour_in_a_pipe() {
    let stderr = with(&[("RUST_LOG", "")]).stderr(init_and_log);
    assert_eq!(lines(&stderr), [" INFO init: tracing info [CPF]", " INFO legacy: log info [CPF]"]);
}

#[test]
fn rust_log_overrides_the_default_filter() {
    let stderr = with(&[("RUST_LOG", "warn,legacy=debug")]).stderr(|| {
        builder().default_filter("trace").init();
        log_at_two_levels();
    });
    assert_eq!(lines(&stderr), [" INFO legacy: log info [CPF]", "DEBUG legacy: log debug [CPF]"]);
}

#[test]
fn the_builder_sets_filter_and_format() {
    let stderr = with(&[]).stderr(|| {
        builder().default_filter("debug").format(Format::Json).init();
        log_at_two_levels();
    });
    assert_no_cpf(&stderr);
    assert_eq!(json_lines(&stderr).len(), 4);
}

#[test]
fn the_environment_chooses_json() {
    let lines = json_lines(&with(&[("SIGILO_LOG_FORMAT", "json")]).stderr(init_and_log));
    assert_eq!(lines[1]["target"], "legacy");
    assert_eq!(lines[1]["fields"]["message"], "log info [CPF]");
}

#[test]
fn an_unknown_format_stops_start_up() {
    let stderr =
        Child { fails: true, ..with(&[("SIGILO_LOG_FORMAT", "xml")]) }.stderr(init_and_log);
    assert_has(&stderr, "SIGILO_LOG_FORMAT must be `text` or `json`");
}

#[test]
fn the_configuration_is_honoured() {
    let config = format!("[redact]\nallow = [\"{CPF}\"]\n");
    let stderr = Child { config: Some(&config), ..Child::default() }.stderr(|| {
        init();
        info!("{CPF} 111.444.777-35 {}", sigilo_tracing::body(CPF));
    });
    assert_has(&stderr, &format!("{CPF} [CPF] {CPF}"));
}

const BAD_CONFIG: Child = Child { variables: &[], config: Some("\n\nalow = 1\n"), fails: true };

#[test]
fn a_bad_configuration_stops_start_up_with_its_line() {
    let stderr = BAD_CONFIG.stderr(init_and_log);
    assert_has(&stderr, "sigilo.toml");
    assert_has(&stderr, "line 3");
    assert!(!stderr.contains("tracing info"));
}

#[test]
fn a_bad_configuration_stops_a_wrapper_too() {
    let stderr = BAD_CONFIG.stderr(|| {
        eprintln!("{}", sigilo_tracing::body(CPF));
        registry().with(tracing_subscriber::fmt::layer().redacted()).init();
    });
    assert_no_cpf(&stderr);
    assert_has(&stderr, "(body withheld: ");
    assert_has(&stderr, "cannot set up logging");
}

#[test]
fn the_builders_redactor_serves_the_whole_process() {
    let stderr = Child { fails: false, ..BAD_CONFIG }.stderr(|| {
        builder().redactor(Redactor::builder().allow(CPF).build().unwrap()).init();
        info!("{}", sigilo_tracing::body(CPF));
    });
    assert_has(&stderr, CPF);
}

#[test]
fn the_subscriber_can_be_installed_by_the_caller() {
    let stderr = with(&[("RUST_LOG", "init=debug")]).stderr(|| {
        tracing::subscriber::with_default(builder().subscriber().unwrap(), log_at_two_levels);
    });
    assert_eq!(
        lines(&stderr),
        [" INFO init: tracing info [CPF]", "DEBUG init: tracing debug [CPF]"]
    );
}

#[test]
fn a_second_set_up_is_an_error_and_changes_nothing() {
    let stderr = with(&[]).stderr(|| {
        init();
        let second = builder().format(Format::Json).try_init();
        assert!(matches!(second, Err(Error::SubscriberAlreadySet)));
        info!("once");
    });
    assert_eq!(lines(&stderr), [" INFO init: once"]);
}

fn panic_in_a_thread() {
    let worker = thread::Builder::new().name(format!("for {CPF}"));
    worker.spawn(|| panic!("no match\n{CPF}\x1b[2J")).unwrap().join().unwrap_err();
}

#[test]
fn a_panic_is_masked_even_with_logging_off() {
    let stderr = with(&[("RUST_LOG", "off")]).stderr(|| {
        init();
        panic_in_a_thread();
    });
    assert_has(&stderr, &format!("thread 'for [CPF]' panicked at {}:", file!()));
    assert_has(&stderr, ":\nno match\n[CPF]\\x1b[2J\nnote: run with `RUST_BACKTRACE=1`");
}

#[test]
fn a_panic_keeps_its_backtrace() {
    let stderr = with(&[("RUST_BACKTRACE", "1")]).stderr(|| {
        sigilo_tracing::mask_panics();
        panic_in_a_thread();
    });
    assert_no_cpf(&stderr);
    assert_has(stderr.split_once("stack backtrace:").unwrap().1, "panic_in_a_thread");
}

#[test]
fn a_panic_among_json_lines_is_one_too() {
    let stderr = with(&[("RUST_BACKTRACE", "1")]).stderr(|| {
        builder().format(Format::Json).init();
        panic_in_a_thread();
    });
    let line = &json_lines(&stderr)[0];
    assert_eq!((&line["level"], &line["target"]), (&"ERROR".into(), &"panic".into()));
    assert_eq!(line["fields"]["message"], "no match\n[CPF]\x1b[2J");
    assert_has(line["fields"]["backtrace"].as_str().unwrap(), "panic_in_a_thread");
}

fn stock_layer<S>() -> impl tracing_subscriber::Layer<S>
where
    S: tracing::Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a>,
{
    tracing_subscriber::fmt::layer().with_ansi(false).with_writer(io::stderr)
}

#[test]
fn init_with_masks_a_stack_its_log_records_and_panics() {
    let stderr = with(&[]).stderr(|| {
        sigilo_tracing::init_with(registry().with(stock_layer()).with(stock_layer()));
        log_at_two_levels();
        panic_in_a_thread();
    });
    assert_no_cpf(&stderr);
    assert_eq!(stderr.matches("legacy: log debug [CPF]").count(), 2);
    assert_has(&stderr, "no match\n[CPF]");
}

/// Only a global subscriber is re-entered: tracing drops nested events under a scoped one.
fn check_values_that_log(set_up: impl FnOnce()) {
    let stderr = with(&[]).stderr(|| {
        set_up();
        let logs = fmt::from_fn(|f| {
            f.write_str(&CPF[..7])?;
            info!("nested {CPF}");
            f.write_str(&CPF[7..])
        });
        let span = info_span!("call", first = ?logs, later = tracing::field::Empty).entered();
        span.record("later", tracing::field::debug(&logs));
        info!(value = ?logs, "outer");
    });
    assert_eq!(stderr.matches("nested [CPF]\n").count(), 3);
    assert_eq!(lines(&stderr)[3], " INFO call{first=[CPF] later=[CPF]}: init: outer value=[CPF]");
}

#[test]
fn a_value_may_log_while_the_formatter_reads_it() {
    check_values_that_log(init);
}

#[test]
fn a_value_may_log_while_a_wrapper_reads_it() {
    check_values_that_log(|| registry().with(stock_layer().redacted()).init());
}

#[test]
fn a_thread_may_log_as_it_ends() {
    struct LogsOnDrop;
    impl Drop for LogsOnDrop {
        fn drop(&mut self) {
            info!("leaving {CPF}");
        }
    }
    thread_local!(static GUARD: LogsOnDrop = const { LogsOnDrop });
    let stderr = with(&[]).stderr(|| {
        init();
        thread::spawn(|| GUARD.with(|_| info!("working on {CPF}"))).join().unwrap();
    });
    assert_has(&stderr, "leaving [CPF]");
}

#[test]
fn a_failing_writer_is_reported_once() {
    let stderr = with(&[]).stderr(|| {
        builder().writer(|| io::Cursor::new([0; 4])).init();
        log_at_two_levels();
    });
    assert_eq!(stderr.matches("sigilo: log lines are being lost").count(), 1);
}
