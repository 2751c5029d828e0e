//! A large file is shared among the cores, and gives what one core gives.

use sigilo_redact::Redactor;
use sigilo_scan::Masker;

use super::*;

/// Long enough for several chunks, with a table and a Docker log that each reach over their borders.
fn mixed_log() -> String {
    let line = |index: u32| match index % 50 {
        0 => format!("2027-01-02T10:{:02}:00Z não achei {}\n", index / 50 % 60, cpf(index)),
        _ => format!("2027-01-02T10:00:00Z INFO request {index} was answered in time\n"),
    };
    let row =
        |index| format!("{index},tigre{index},{}\n", "setor de compras e contratos ".repeat(4));
    let docker = |index| {
        let log = Value::from(line(index));
        format!("{{\"log\":{log},\"stream\":\"stdout\",\"time\":\"2027-01-02T10:00:00Z\"}}\n")
    };
    let lines = (0..60_000).map(line);
    let table = ["id,senha,setor\n".to_owned()].into_iter().chain((0..20_000).map(row));
    lines.chain(table).chain((60_000..90_000).map(docker)).collect()
}

#[test]
fn redact_writes_what_one_core_would() {
    let log = mixed_log();
    let (mut masker, mut alone) =
        (Masker::open(&Redactor::default(), log.as_bytes()).unwrap(), Vec::new());
    while masker.advance().unwrap() {}
    masker.take(|masked| alone.extend_from_slice(masked));
    assert_eq!(text(&alone).matches("[SECRET]").count(), 20_000);
    let folder = Folder::with([("log", &log), ("copy", &log)]);
    assert!(folder.run(0, "redact log").stdout == alone);
    folder.run(0, "redact --in-place --yes copy");
    assert!(folder.bytes("copy") == alone);
}

#[test]
fn scan_finds_what_one_core_would() {
    let folder = Folder::with([("log", mixed_log())]);
    let (shared, summary) = folder.scan(1, "log");
    // Standard input may pause, so it has one core.
    let input = fs::File::open(folder.path("log")).unwrap();
    let output = folder.sigilo("scan --json -").stdin(input).output().unwrap().stdout;
    let mut alone: Vec<Value> =
        text(&output).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(alone.pop().unwrap()["subjects_upper"], summary["subjects_upper"]);
    alone.retain(|line| line["type"] == "finding");
    assert_eq!(summary["subjects"], 90_000 / 50);
    assert!(
        columns(&shared, &["line", "rule", "time"]) == columns(&alone, &["line", "rule", "time"])
    );
}
