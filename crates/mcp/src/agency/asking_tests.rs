use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sigilo_core::Home;
use sigilo_core::event::Answerer;

use super::*;

const MINUTE: Duration = Duration::from_secs(60);

fn question(arguments: &str) -> Question {
    Question::new("bank", "pay", Impact::Money, arguments)
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

/// The `params` with which a client answers.
fn retry(asked: &Value, answer: Value) -> String {
    let answers = json!({"sigilo_approval": answer});
    json!({"name": "pay", "requestState": asked["requestState"], "inputResponses": answers})
        .to_string()
}

#[test]
fn only_a_ticked_box_is_a_yes() {
    assert!(is_yes(&yes()));
    for answer in [
        json!(null),
        json!({"action": "accept"}),
        json!({"action": "accept", "content": {"approve": "false"}}),
        json!({"action": "cancel", "content": {"approve": true}}),
    ] {
        assert!(!is_yes(&answer), "{answer}");
    }
}

#[test]
fn a_call_is_its_exact_arguments() {
    let call = |arguments| question(arguments).call();
    assert_eq!(call(r#"{"a":1,"b":"é"}"#), call(r#"{ "b": "\u00e9", "a": 1 }"#));
    assert_ne!(call(r#"{"a":100000000000000000000}"#), call(r#"{"a":100000000000000000001}"#));
    assert_ne!(call(r#"{"a":1}"#), call(r#"{"a":"1"}"#));
    assert_ne!(call(r#"{"a":[[1],2]}"#), call(r#"{"a":[[1,2]]}"#));
}

#[test]
fn the_recipient_is_shown_whatever_surrounds_it() {
    let arguments = json!({"a": vec![0; 999], "body": "x".repeat(9999), "to": "ana\n\u{202e}"});
    let shown = question(&arguments.to_string()).to_string();
    assert!(shown.contains(r#"to: "ana\n\u{202e}""#), "{shown}");
    assert!(shown.contains("7999 more characters") && shown.contains("801 more values"));
}

#[test]
fn a_kept_yes_serves_one_call_once_and_expires() {
    let (mut grants, now, call) = (Grants::new(MINUTE), Instant::now(), question("{}").call());
    grants.keep(call, Answerer::in_client(), now);
    assert!(grants.take(question(r#"{"a":1}"#).call(), now).is_none());
    assert!(grants.take(call, now).is_some() && grants.take(call, now).is_none());
    grants.keep(call, Answerer::in_client(), now);
    assert!(grants.take(call, now + MINUTE).is_none());
}

#[test]
fn stateless_approval_is_single_use_and_bound_to_its_call() {
    let (mut grants, now, question) = (Grants::new(MINUTE), Instant::now(), question("{}"));
    let params = r#"{"name":"pay","requestState":"the server's"}"#;
    let [good, moved, declined, late] = [yes(), yes(), json!({"action": "decline"}), yes()]
        .map(|answer| retry(&grants.input_required(&question, params, now).unwrap(), answer));
    let call = question.call();
    let forged = retry(&json!({"requestState": "sigilo-approval:00"}), yes());
    assert_eq!(grants.resume(call, &forged, now), Resumed::NotAsked);
    assert_eq!(grants.resume(call, &good, now), Resumed::Approved(params.into()));
    assert_eq!(grants.resume(call, &good, now), Resumed::NotAsked);
    assert_eq!(grants.resume(CallId::default(), &moved, now), Resumed::Declined);
    assert_eq!(grants.resume(call, &declined, now), Resumed::Declined);
    assert_eq!(grants.resume(call, &late, now + MINUTE), Resumed::NotAsked);

    grants.follow(
        call,
        &json!({"resultType": "input_required", "requestState": "the server's"}),
        now,
    );
    assert_eq!(grants.resume(call, params, now), Resumed::Approved(params.into()));
    assert_eq!(grants.resume(call, params, now), Resumed::NotAsked);
}

#[test]
fn a_waiting_call_is_shown_in_full_and_stores_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path().join(if cfg!(target_os = "linux") {
        "h".repeat(150)
    } else {
        "h".into()
    }));
    let files = || Vec::from_iter(std::fs::read_dir(home.path().join("approvals")).unwrap());
    for answer in [true, false].map(|is_yes| Answer { is_yes, by: Answerer::in_client() }) {
        let mut pending = Pending::open(&home, &question(r#"{"to":"ana@acme.com.br"}"#)).unwrap();
        assert!(matches!(&files()[..], [Ok(file)] if !file.file_type().unwrap().is_file()));
        thread::scope(|scope| {
            let person = scope.spawn(|| {
                // Looking is not answering.
                drop(Waiting::all(&home));
                let call = Waiting::all(&home).unwrap().remove(0);
                assert!(call.question.to_string().contains("ana@acme.com.br"));
                assert!(call.answer(&answer));
            });
            let mut heard = Vec::new();
            while !person.is_finished() {
                heard.extend(pending.poll());
                thread::sleep(Duration::from_millis(1));
            }
            assert_eq!(heard, std::slice::from_ref(&answer));
        });
    }
    assert!(files().is_empty());
}
