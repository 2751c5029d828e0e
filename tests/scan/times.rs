//! Which time each finding gets, and what is said of the assumptions behind it.

use serde_json::json;

use super::*;

const CPF: &str = "529.982.247-25";
const OWN: &str = "2026-03-20T10:00:00Z";
/// The same, in nanoseconds.
const NANOS: &str = "1774000800000000000";

/// A log that was last written on 1 April 2026.
fn folder(log: &str) -> Folder {
    let folder = Folder::with([("log", log)]);
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_775_001_600);
    let file = fs::File::options().write(true).open(folder.path("log")).unwrap();
    file.set_modified(written).unwrap();
    folder
}

fn leaks_on(days: &[&str]) -> String {
    days.iter().map(|day| format!("{day} 10:00:00 cpf {CPF}\n")).collect()
}

/// The findings' dates, and which order was assumed.
fn days(log: &str, options: &str) -> (Vec<String>, [bool; 2]) {
    let (findings, summary) = folder(log).scan(1, format!("log {options}").trim());
    let days = columns(&findings, &["time"]).iter().map(|time| format!("{time:.10}")).collect();
    (days, ["day_first", "month_first"].map(|order| summary["assumed"][order] == true))
}

#[test]
fn one_date_anywhere_in_the_file_settles_day_and_month() {
    let filler = "02/01/2026 11:00:00 ok\n".repeat(500);
    for (settling, expected) in [("13/01/2026", "2026-01-02"), ("01/13/2026", "2026-02-01")] {
        let (leak, settling) = (leaks_on(&["02/01/2026"]), format!("{settling} 10:00:00 ok\n"));
        for log in [
            format!("{leak}{filler}{settling}{filler}"),
            format!("{filler}{settling}{filler}{leak}"),
        ] {
            assert_eq!(days(&log, ""), (vec![expected.into()], [false; 2]));
        }
    }
    let json = format!(
        "{{\"time\":\"02/01/2026 10:00:00\",\"m\":\"{CPF}\"}}\n{{\"time\":\"01/13/2026 10:00:00\"}}\n"
    );
    assert_eq!(days(&json, ""), (vec!["2026-02-01".into()], [false; 2]));
}

#[test]
fn an_order_that_the_file_does_not_settle_is_said_to_be_assumed() {
    let (day_first, month_first) = ([true, false], [false, true]);
    for (dates, options, first, assumed) in [
        (&["02/01/2026"][..], "", "2026-01-02", day_first),
        (&["02/01/2026"], "--time-zone America/Chicago", "2026-02-01", month_first),
        (&["02/01/2026"], "--date-order mdy", "2026-02-01", month_first),
        // 3 December had not come yet.
        (&["03/12/2026"], "", "2026-03-12", month_first),
        (&["02/03/2025", "02/04/2025", "02/05/2025"], "", "2025-02-03", month_first),
        (&["13/01/2026", "02/01/2026", "01/14/2026"], "", "2026-01-13", day_first),
    ] {
        let (days, said) = days(&leaks_on(dates), options);
        assert_eq!((&*days[0], said), (first, assumed), "{dates:?} {options}");
    }
}

#[test]
fn a_time_with_no_zone_is_local_and_both_commands_say_so() {
    let folder = folder(&leaks_on(&["02/01/2026"]));
    let printed = |arguments| {
        let output = folder.sigilo(arguments).env("TZ", "America/Sao_Paulo").output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let assumed = "times with no zone are in America/Sao_Paulo; 03/04 is 3 April";
    let table = printed("scan log");
    assert!(table.contains("From 2026-01-02T13:00:00Z") && table.contains(assumed), "{table}");
    assert!(printed("scan log --time-zone UTC").contains("From 2026-01-02T10:00:00Z"));
    assert!(printed("incident open --logs log --aware 2026-04-01 --lang en").contains(assumed));
    let incident: Value = serde_json::from_str(&printed("incident show last --json")).unwrap();
    assert_eq!(incident["assessment"]["first_occurrence"], "2026-01-02T13:00:00Z");
    assert_eq!(incident["assessment"]["assumed"]["time_zones"], json!(["America/Sao_Paulo"]));
    folder.fails("incident open --server hr --aware 2026-04-01 --date-order dmy", "--logs");

    let exact = Folder::with([("log", LEAK)]).run(1, "scan log").stdout;
    assert!(!text(&exact).contains("Assumed"));
}

#[test]
fn a_date_in_the_payload_never_stands_for_the_records_own() {
    let old = "2019-05-06T07:08:09Z";
    for (line, expected) in [
        (format!("20/03/2026 10:00:00 created {old} {CPF}"), OWN),
        (format!("created_at={old} time={OWN} msg={CPF}"), OWN),
        (format!(r#"msg="due {old}" cpf={CPF} time={OWN}"#), OWN),
        (format!("[03/20/26 10:00:00] INFO since {old} {CPF}"), OWN),
        (format!("[GIN] 2026/03/20 - 10:00:00 | 200 | /a?since={old}&b={CPF}"), OWN),
        (format!("mar 20 10:00:00 web app[7]: since {old} {CPF}"), OWN),
        (format!("[20-Mar-2026 06:00:00 America/Manaus] since {old} {CPF}"), OWN),
        (format!(r#"{{"date":"{old}","cpf":"{CPF}","timeMillis":1774000800000}}"#), OWN),
        (format!("I0320 10:00:00.000000 1 main.go:7] since {old} {CPF}"), OWN),
        (format!(r#"{{"user":{{"timestamp":"{old}","cpf":"{CPF}"}},"time":"{OWN}"}}"#), OWN),
        (format!(r#"{{"date":"{old}","cpf":"{CPF}","ts":"{OWN}"}}"#), OWN),
        (format!(r#"{{"timestamp":"{old}","cpf":"{CPF}","@timestamp":"{OWN}"}}"#), OWN),
        (format!(r#"app.log:{{"paid":"{old}","cpf":"{CPF}","time":"{OWN}"}}"#), OWN),
        (format!(r#"{{"t":{{"$date":"{OWN}"}},"attr":{{"date":"{old}","cpf":"{CPF}"}}}}"#), OWN),
        (format!("10:00:00 INFO {old} {CPF}"), "null"),
        (format!("ERROR pedido criado em {old} para {CPF}"), "null"),
        (format!(r#"ERROR body: {{"date":"{old}","cpf":"{CPF}"}}"#), "null"),
    ] {
        assert_eq!(columns(&folder(&line).scan(1, "log").0, &["time"]), [expected], "{line}");
    }
}

#[test]
fn loki_otlp_and_cloudwatch_give_each_entry_its_time() {
    let message = format!("2019-05-06T07:08:09Z cpf {CPF}");
    let (earlier, millis) = ("1770000000000000000", 1_774_000_800_000_u64);
    let body = json!({"stringValue": message});
    let otlp = |record: Value| {
        let records = json!([{"timeUnixNano": earlier}, record]);
        json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
    };
    let exports = [
        json!({"data": {"result": [{"stream": {"app": "hr"}, "values": [[earlier, "ok"], [NANOS, message]]}]}}),
        json!({"labels": {"app": "hr"}, "line": message, "timestamp": OWN}),
        otlp(json!({"body": body, "observedTimeUnixNano": earlier, "timeUnixNano": NANOS})),
        otlp(json!({"body": body, "observedTimeUnixNano": NANOS, "timeUnixNano": "0"})),
        json!({"events": [{"ingestionTime": 1_774_000_900_000_u64, "message": message, "timestamp": millis}]}),
        json!([{"@message": message, "@timestamp": "2026-03-20 10:00:00.000"}]),
        json!({"results": [[
            {"field": "@message", "value": message},
            {"field": "@timestamp", "value": "2026-03-20 10:00:00.000"},
        ]]}),
    ];
    let texts = [
        format!("2026-03-20T10:00:00.000Z {message}\n"),
        format!("timestamp,message\n{millis},\"{message}\"\n"),
        format!("@timestamp,@message\n2026-03-20 10:00:00.000,{message}\n"),
    ];
    for log in exports.iter().flat_map(|it| [it.to_string(), format!("{it:#}")]).chain(texts) {
        let (findings, _) = folder(&log).scan(1, "log --time-zone America/Sao_Paulo");
        assert_eq!(columns(&findings, &["time"]), [OWN], "{log}");
    }
}
