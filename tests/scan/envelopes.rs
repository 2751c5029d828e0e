//! Docker's and CRI's records when they are not all that a file has.

use serde_json::json;

use super::*;

const TIME: &str = "2027-01-02T10:00:00Z";

fn docker(piece: &str, is_last: bool) -> String {
    let log = if is_last { format!("{piece}\n") } else { piece.into() };
    json!({"log": log, "stream": "stdout", "time": TIME}).to_string()
}

fn cri(piece: &str, is_last: bool) -> String {
    format!("{TIME} stdout {} {piece}", if is_last { "F" } else { "P" })
}

/// Two containers each write a CPF in two parts, by turns. `prefix` is given the container and the line's number.
fn interleaved(
    record: fn(&str, bool) -> String,
    prefix: impl Fn(usize, usize) -> String,
) -> String {
    let pieces = ["refused 529.982.", "refused 111.444.", "247-25", "777-35"];
    let line = |(at, piece)| format!("{}{}\n", prefix(at % 2, at), record(piece, at >= 2));
    pieces.into_iter().enumerate().map(line).collect()
}

#[track_caller]
fn check_joined(log: &str) {
    let folder = Folder::with([("log", log)]);
    let (findings, summary) = folder.scan(1, "log");
    assert_eq!(columns(&findings, &["rule"]), ["cpf", "cpf"], "{log:.900}");
    assert_eq!(summary["subjects"], 2);
    let masked = folder.run(0, "redact log").stdout;
    assert_eq!(text(&masked).lines().count(), log.lines().count());
    assert!(["529.", "111.", "247-", "777-"].iter().all(|part| !text(&masked).contains(part)));
}

#[test]
fn parts_are_joined_behind_any_prefix() {
    let prefixes: [fn(usize, usize) -> String; 6] = [
        |container, _| format!("web-{container}  | "),
        |container, _| format!("[pod/web-7d4b/app{container}] "),
        |container, _| format!("/var/log/pods/web/{container}.log:"),
        |container, line| format!("pods/{container}.log:{}:", 98 + line),
        |container, line| format!("Jan  2 10:00:0{line} node app[41{container}]: "),
        |container, line| {
            format!("<14>1 2027-01-02T10:00:0{line}.5Z 10.0.0.{container} app - - - ")
        },
    ];
    for record in [docker, cri] {
        for prefix in prefixes {
            let log = interleaved(record, prefix);
            check_joined(&log);
            check_joined(&log.replace('\n', "\r\n"));
        }
    }
}

#[test]
fn parts_are_joined_after_any_other_text_and_after_each_other() {
    let banner = "==> app.log <==\n".repeat(20_000);
    for (record, other) in
        [(docker as fn(&str, bool) -> String, cri("a", true)), (cri, docker("a", true))]
    {
        let log = interleaved(record, |container, _| format!("{container}.log:"));
        check_joined(&format!("{banner}{log}"));
        check_joined(&format!("{}{log}", format!("{other}\n").repeat(20)));
    }
}

#[test]
fn a_prefix_is_masked_too() {
    let log = |email: &str, cpf: &str| {
        let message = format!("cpf {cpf}");
        format!("to {email} {}\nto {email} {}\n", cri(&message, true), docker(&message, true))
    };
    let folder = Folder::with([("log", log("ana@example.com", "529.982.247-25"))]);
    assert_eq!(text(&folder.run(0, "redact log").stdout), log("[EMAIL]", "[CPF]"));
}

#[test]
fn each_container_of_compose_and_kubectl_is_read_as_it_wrote() {
    for [web, db] in [
        ["web-1  | ", "db-1   | "],
        ["\x1b[36mweb_1  |\x1b[0m ", "\x1b[33mdb_1   |\x1b[0m "],
        ["web-1  | 2027-01-02T10:00:00.000000000Z ", "db-1   | 2027-01-02T10:00:00.000000000Z "],
        ["[pod/web-7d4b/app] ", "[pod/db-0/postgres] "],
    ] {
        let log = |name: &str, cpf: &str| {
            format!(
                "{web}{{\n{web}  \"name\": \"{name}\",\n{db}checkpoint\n{web}  \"cpf\": {cpf}\n{web}}}\n"
            )
        };
        let folder = Folder::with([("log", log("Xkq Wvz", "52998224725"))]);
        assert_eq!(text(&folder.run(0, "redact log").stdout), log("[NAME]", "\"[CPF]\""));
    }
}

#[test]
fn a_table_keeps_its_header_past_a_record_and_rows_that_look_tagged() {
    let log = |secret: &str| {
        format!("login,senha,nota\nana,{secret},a\nbia,{secret},\"log\":\"b\"\ncaio,{secret},c\n")
    };
    let folder = Folder::with([
        ("log", log("tigre42")),
        ("table", "login | senha\nuser_1 | tigre42\n".into()),
    ]);
    assert_eq!(text(&folder.run(0, "redact log").stdout), log("[SECRET]"));
    assert!(!text(&folder.run(0, "redact table").stdout).contains("tigre42"));
}
