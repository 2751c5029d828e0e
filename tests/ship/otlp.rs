use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use opentelemetry_proto::tonic::collector::logs::v1::{
    ExportLogsPartialSuccess, ExportLogsServiceRequest, ExportLogsServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::SeverityNumber;
use prost::Message;
use serde_json::{Value, json};

use crate::common::Scratch;
use crate::receiver::{Receiver, Reply, Request, status};
use crate::{TOKEN, eventually, finish, json_lines, positions, samples, signs_of_life};

fn decode(request: &Request) -> ExportLogsServiceRequest {
    ExportLogsServiceRequest::decode(&*request.body).unwrap()
}

fn text(value: &Option<AnyValue>) -> &str {
    match value.as_ref().and_then(|value| value.value.as_ref()) {
        Some(any_value::Value::StringValue(text)) => text,
        other => panic!("{other:?}"),
    }
}

fn attribute<'a>(attributes: &'a [KeyValue], key: &str) -> &'a str {
    text(&attributes.iter().find(|pair| pair.key == key).unwrap().value)
}

fn events(requests: &[Request]) -> Vec<Value> {
    let scopes = requests
        .iter()
        .flat_map(|request| decode(request).resource_logs)
        .flat_map(|it| it.scope_logs);
    scopes
        .flat_map(|scope| scope.log_records)
        .map(|record| serde_json::from_str(text(&record.body)).unwrap())
        .collect()
}

fn holds(request: &Request, text: &str) -> bool {
    String::from_utf8_lossy(&request.body).contains(text)
}

fn partial(rejected_log_records: i64) -> Reply {
    let partial =
        ExportLogsPartialSuccess { rejected_log_records, error_message: "too old".into() };
    let response = ExportLogsServiceResponse { partial_success: Some(partial) };
    (200, "content-type: application/x-protobuf\r\n", response.encode_to_vec())
}

/// The event at position 21 of 41 is `odd`.
fn with_one(odd: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.store(signs_of_life(20).chain([odd]).chain(signs_of_life(20)));
    scratch
}

#[test]
fn the_official_types_read_the_same_events_as_the_file_has() {
    let (scratch, collector) = (Scratch::new(), Receiver::new(|_| status(200)));
    let ledger = scratch.store(
        samples().into_iter().chain([json!({"type": "alive", "what": "layer", "machine": "web2"})]),
    );
    let mut command = scratch.ship("--once --ocsf - --otlp");
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url() + "/base/");
    command.env("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20abc, x-tenant=7");
    let in_file = json_lines(&finish(0, command.env("OTEL_RESOURCE_ATTRIBUTES", "team=sec")).0);
    let [request] = &collector.requests()[..] else { panic!() };
    assert_eq!(events(&collector.requests()), in_file);
    assert!(!holds(request, &TOKEN[..8]));
    let headers = ["content-type", "content-encoding", "authorization", "x-tenant"]
        .map(|name| &request.headers[name]);
    assert_eq!(headers, ["application/x-protobuf", "gzip", "Bearer abc", "7"]);
    assert_eq!(request.path, "/base/v1/logs");

    let resources = decode(request).resource_logs;
    let attributes = &resources[1].resource.as_ref().unwrap().attributes;
    assert_eq!(
        ["service.name", "host.name", "team"].map(|key| attribute(attributes, key)),
        ["sigilo", "web2", "sec"]
    );
    let novel = &resources[0].scope_logs[0].log_records[19];
    assert_eq!(
        (&*novel.event_name, novel.severity_number()),
        ("sigilo.novel", SeverityNumber::Error)
    );
    assert_eq!(attribute(&novel.attributes, "log.record.uid"), format!("{ledger}:20"));
    assert_eq!(in_file[19]["time"], novel.time_unix_nano / 1_000_000);
    assert!(novel.observed_time_unix_nano > novel.time_unix_nano);
}

#[test]
fn a_variable_alone_starts_no_shipping() {
    let (scratch, collector) = (Scratch::new(), Receiver::new(|_| status(200)));
    scratch.store(signs_of_life(1));
    finish(0, scratch.ship("--once --ocsf -").env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url()));
    assert!(collector.requests().is_empty());
}

#[test]
fn outages_and_kills_lose_nothing() {
    let (scratch, state) = (Scratch::new(), Arc::new(AtomicU16::new(200)));
    let answer = Arc::clone(&state);
    let collector = Receiver::new(move |_| status(answer.load(Ordering::SeqCst)));
    let flag = format!("--otlp {}", collector.url());
    for outage in [503, 0, 401, 500, 400] {
        state.store(outage, Ordering::SeqCst);
        scratch.store(signs_of_life(10));
        let (before, shipper) = (collector.requests().len(), scratch.follow(&flag));
        eventually(|| collector.requests().len() > before + 1);
        drop(shipper);
        scratch.ship_once(2, &flag);
    }
    let (before, _shipper) = (collector.requests().len(), scratch.follow(&flag));
    eventually(|| collector.requests().len() > before);
    state.store(200, Ordering::SeqCst);
    eventually(|| positions(&events(&collector.taken())).contains(&50));
    let taken = events(&collector.taken());
    assert_eq!(positions(&taken), Vec::from_iter(1..=50));
    assert!(taken.iter().all(|event| event["metadata"]["is_truncated"].is_null()));
}

#[test]
fn it_waits_as_asked_and_goes_on_from_where_it_was() {
    let mut count = 0;
    let collector = Receiver::new(move |_| {
        count += 1;
        if count == 2 { (429, "retry-after: 2\r\n", Vec::new()) } else { status(200) }
    });
    let scratch = Scratch::new();
    scratch.store(signs_of_life(2000));
    let _shipper = scratch.follow(&format!("--otlp {}", collector.url()));
    eventually(|| {
        collector.requests().len() > 2 && positions(&events(&collector.taken())).contains(&2000)
    });
    let requests = collector.requests();
    assert!((requests[2].time - requests[1].time).as_secs() >= 2);
    assert_eq!(positions(&events(&collector.taken())), Vec::from_iter(1..=2000));
}

#[test]
fn a_large_batch_is_split_and_a_large_event_goes_in_brief() {
    let scratch = with_one(
        json!({"type": "call", "call": 1, "tool": "add", "decision": "allowed", "reason": "x".repeat(50_000)}),
    );
    let collector =
        Receiver::new(|request| status(if request.body.len() > 8000 { 413 } else { 200 }));
    let said = scratch.ship_once(1, &format!("--otlp {}", collector.url()));
    assert!(
        said.contains(":21, which stays in the ledger, and took a notice and a brief form"),
        "{said}"
    );
    let taken = events(&collector.taken());
    scratch.validate(&taken);
    assert_eq!(positions(&taken), Vec::from_iter(1..=41));
    assert_eq!(
        (&taken[20]["metadata"]["event_code"], &taken[21]["metadata"]["is_truncated"]),
        (&json!("refused"), &json!(true))
    );
    assert_eq!(taken[21]["metadata"]["event_code"], "call");
}

#[test]
fn an_event_that_is_never_taken_leaves_a_notice_and_blocks_nothing() {
    for refusal in [400, 403, 500, 0] {
        let scratch = with_one(json!({"type": "alive", "what": "poison"}));
        let collector = Receiver::new(move |request| {
            status(if holds(request, "poison") { refusal } else { 200 })
        });
        let said = scratch.ship_once(1, &format!("--otlp {}", collector.url()));
        assert!(said.contains("took a notice instead"), "{said}");
        let taken = events(&collector.taken());
        assert_eq!(positions(&taken), Vec::from_iter((1..=41).filter(|&position| position != 21)));
        assert!(taken[20]["metadata"]["uid"].as_str().unwrap().ends_with(":21:refused"));
    }
}

#[test]
fn a_partial_success_is_reported_and_not_sent_again() {
    let scratch = with_one(json!({"type": "alive", "what": "poison"}));
    let collector = Receiver::new(|request| partial(holds(request, "poison").into()));
    let said = scratch.ship_once(1, &format!("--otlp {}", collector.url()));
    assert!(said.contains("dropped 1 of the events") && said.contains("too old"), "{said}");
    let taken = events(&collector.taken());
    assert_eq!((positions(&taken), taken.len()), (Vec::from_iter(1..=41), 42));
    assert!(taken[41]["message"].as_str().unwrap().contains("dropped 1 of the events"));
}

#[test]
fn what_only_looks_like_success_moves_nothing() {
    let answers: [fn(&Request) -> Reply; 3] = [
        |request| partial(events(std::slice::from_ref(request)).len() as i64),
        |_| (200, "content-type: text/html\r\n", "<html>Sign in</html>".into()),
        |_| (307, "location: /elsewhere\r\n", Vec::new()),
    ];
    for answer in answers {
        let (scratch, collector) = (Scratch::new(), Receiver::new(answer));
        scratch.store(signs_of_life(3));
        let (said, _) =
            finish(2, &mut scratch.ship(&format!("--once --json --otlp {}", collector.url())));
        assert_eq!(json_lines(&said)[0]["position"], 0);
        assert!(collector.requests().iter().all(|request| request.path == "/v1/logs"));
    }
}

#[test]
fn a_private_ca_and_a_client_certificate_are_used_when_named() {
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let (scratch, collector) = (Scratch::new(), Receiver::with_tls(&made));
    scratch.store(signs_of_life(1));
    scratch.write("cert.pem", made.cert.pem());
    scratch.write("key.pem", made.signing_key.serialize_pem());
    let mut command = scratch.ship(&format!("--once --otlp https://localhost:{}", collector.port));
    assert!(finish(2, &mut command).1.contains("ca_file"));
    finish(2, command.env("OTEL_EXPORTER_OTLP_CERTIFICATE", "cert.pem"));
    command.env("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "cert.pem");
    finish(0, command.env("OTEL_EXPORTER_OTLP_LOGS_CLIENT_KEY", "key.pem"));
    assert_eq!(positions(&events(&collector.taken())), [1]);
}

#[test]
fn plain_http_beyond_loopback_takes_a_dangerous_setting() {
    let (scratch, receiver) = (Scratch::new(), Receiver::new(|_| status(200)));
    scratch.store([json!({"type": "fork", "position": 1})]);
    for (kind, sent) in [("otlp", 0), ("webhook", 1)] {
        // No loopback address, though the kernel takes it for this machine.
        let flag = format!("--{kind} http://0.0.0.0:{}", receiver.port);
        assert!(scratch.ship_once(2, &flag).contains("dangerous_plain_http"));
        assert_eq!(receiver.requests().len(), sent);
        scratch.write("home/sigilo.toml", format!("[ship.{kind}]\ndangerous_plain_http = true\n"));
        scratch.ship_once(0, &flag);
        assert_eq!(receiver.requests().len(), sent + 1);
    }
}
