//! The files that container runtimes and log stores write.

use serde_json::json;

use super::*;

const TIME: &str = "2027-01-02T10:00:00Z";

/// Expects the findings as `line rule`, all at `TIME`, and that `redact` leaves none of them.
#[track_caller]
fn check(log: String, expected: &[&str]) -> String {
    let folder = Folder::with([("log", &log)]);
    let (findings, _) = folder.scan(1, "log");
    assert_eq!(columns(&findings, &["line", "rule"]), expected);
    assert!(findings.iter().all(|finding| finding["time"] == TIME), "{findings:?}");
    folder.run(0, "redact --in-place --yes log");
    folder.scan(0, "log");
    let masked = String::from_utf8(folder.bytes("log")).unwrap();
    assert_eq!(masked.lines().count(), log.lines().count());
    masked
}

fn docker(stream: &str, log: &str) -> String {
    format!("{}\n", json!({"log": log, "stream": stream, "time": TIME}))
}

#[test]
fn docker_records_are_joined_by_stream() {
    let padding = "x ".repeat(8188);
    let log = [
        docker("stdout", &format!("{padding}529.982.")),
        docker("stderr", "slow query\n"),
        docker("stdout", "247-25 refused\n"),
        docker("stdout", "{\n"),
        docker("stdout", "  \"name\": \"Xkq Wvz\",\n"),
        docker("stderr", "slow query\n"),
        docker("stdout", "  \"cpf\": 11144477735\n"),
        docker("stdout", "}\n"),
    ];
    let masked = check(log.concat(), &["1 cpf", "5 name", "7 cpf"]);
    assert!(
        !masked.contains("247-25") && masked.contains(&docker("stdout", "  \"cpf\": \"[CPF]\"\n"))
    );
}

#[test]
fn docker_records_without_line_ends_are_not_run_together() {
    check(
        [docker("stdout", "for 529.982.247-25"), docker("stdout", "200 OK")].concat(),
        &["1 cpf"],
    );
}

#[test]
fn cri_parts_are_joined_and_a_cut_first_line_is_still_masked() {
    let lines = ["stdout P refused 111.444.", "stderr F slow", "stdout F 777-35", "stdout F "];
    let log = lines.map(|line| format!("{TIME} {line}\n")).concat();
    let masked = check(format!("{TIME} 529.982.247-25\n{log}"), &["1 cpf", "2 cpf"]);
    assert!(!masked.contains("111.") && !masked.contains("777-35"));
}

#[test]
fn journal_messages_are_read_as_bytes_too_and_so_are_other_fields() {
    let entry = |message: Value, command: &str| {
        let entry = json!({"MESSAGE": message, "_CMDLINE": command, "_PID": "7", "__REALTIME_TIMESTAMP": "1798884000000000"});
        format!("{entry}\n")
    };
    let log = entry(json!(b"\x1b[31mcpf 529.982.247-25\xff"), "app")
        + &entry(json!("started"), "app --to ana@example.com")
        + &entry(json!(null), "app 111.444.777-35");
    let masked = check(log, &["1 cpf", "2 email", "3 cpf"]);
    assert!(masked.starts_with(&entry(json!(b"\x1b[31mcpf [CPF]\xff"), "app")));
}

#[test]
fn a_message_in_a_csv_export_is_read_without_its_doubled_quotes() {
    let export = |secret: &str, cpf: &str, name: &str| {
        let message =
            format!("{{\"senha\":\"{secret}\",\"cpf\":{cpf},\n  \"nomeMae\":\"{name}\"}}");
        let cell = message.replace('"', "\"\"");
        format!("Date,Host,Content\r\n{TIME},\"a,b\",\"{cell}\"\r\n{TIME},web,started\r\n")
    };
    let masked =
        check(export("tigre 42", "52998224725", "Xkq Wvz"), &["2 password", "2 cpf", "3 name"]);
    assert_eq!(masked, export("[SECRET]", "\"[CPF]\"", "[NAME]"));
}

#[test]
fn each_hit_of_an_export_has_its_own_time_and_subject() {
    let time = |index: u32| format!("2027-01-02T{:02}:{:02}:00Z", index / 60 % 24, index % 60);
    let body = |index| {
        json!({"cpf": cpf(index), "nome": "Zélia Prado", "timestamp": "1999-01-01T00:00:00Z"})
            .to_string()
    };
    let hit = |index| json!({"_index": "app", "_source": {"@timestamp": time(index), "message": body(index)}});
    let event = |index| json!({"type": "log", "attributes": {"message": body(index), "timestamp": time(index)}});
    let row = |index| {
        format!(
            "\"{}\",\"\"\"web\"\"\",\"\"\"api\"\"\",\"{}\"\n",
            time(index),
            body(index).replace('"', "\"\"")
        )
    };
    let all = || 0..2500;
    let search = json!({"took": 3, "hits": {"hits": all().map(hit).collect::<Vec<_>>()}});
    let datadog = json!({"data": all().map(event).collect::<Vec<_>>()});
    for export in [
        search.to_string(),
        format!("{search:#}"),
        all().map(|index| format!("{}\n", hit(index))).collect(),
        datadog.to_string(),
        format!("{:#}", datadog["data"]),
        format!("Date,Host,Service,Content\n{}", all().map(row).collect::<String>()),
    ] {
        let (findings, summary) = Folder::with([("export", &export)]).scan(1, "export");
        let expected: Vec<_> = all()
            .flat_map(|index| ["cpf", "name"].map(|rule| format!("{rule} {}", time(index))))
            .collect();
        assert!(columns(&findings, &["rule", "time"]) == expected, "{summary} in {export:.200}");
        assert_eq!([&summary["subjects"], &summary["subjects_upper"]], [2500, 2500]);
    }
}

#[test]
fn indented_lines_have_the_time_of_their_record() {
    let log =
        "2027-01-02 07:00:00 failed: {\n  \"cpf\": \"529.982.247-25\"\n}\nundated 111.444.777-35";
    let (findings, _) = Folder::with([("log", log)]).scan(1, "log");
    assert_eq!(columns(&findings, &["line", "time"]), ["2 2027-01-02T07:00:00Z", "4 null"]);
}
