use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::common::Scratch;
use crate::receiver::{Receiver, status};
use crate::{TOKEN, eventually, finish, samples, signs_of_life};

fn novel(host: &str, severity: &str) -> Value {
    json!({
        "type": "novel", "endpoint": format!("{host}:443/tcp"), "host": host, "port": 443, "transport": "tcp",
        "severity": severity, "reason": "new_domain", "source": "10.0.0.5:33010", "agent": "cursor", "process": "node",
    })
}

fn slack() -> Receiver {
    Receiver::new(|_| (200, "content-type: text/html\r\n", "ok".into()))
}

/// The texts that it took, each within Slack's limit and with nothing for Slack to expand.
fn messages(slack: &Receiver) -> Vec<String> {
    let messages = slack.taken().into_iter().map(|request| {
        assert_eq!(request.headers["content-type"], "application/json");
        let message: Value = serde_json::from_slice(&request.body).unwrap();
        assert_eq!(
            [&message["unfurl_links"], &message["unfurl_media"], &message["link_names"]],
            [false; 3]
        );
        let text = message["text"].as_str().unwrap().to_owned();
        assert!(text.len() < 4000, "{}", text.len());
        text
    });
    messages.collect()
}

fn message_for(events: impl IntoIterator<Item = Value>, settings: &str) -> String {
    let (scratch, slack) = (Scratch::new(), slack());
    scratch.store(events);
    scratch
        .write("home/sigilo.toml", format!("[ship.webhook]\nurl = {:?}\n{settings}", slack.url()));
    scratch.ship_once(0, "");
    scratch.ship_once(0, "");
    <[String; 1]>::try_from(messages(&slack)).unwrap().concat()
}

#[test]
fn an_alert_names_who_reached_what_and_the_next_step() {
    let events = [novel("quiet.example", "low"), novel("collect.example", "high")];
    let text = message_for(signs_of_life(3).chain(events.clone()), "");
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[0].starts_with("*New endpoint* (high) from `cursor` on `web1` at 2"), "{text}");
    assert_eq!(lines[1], "`collect[.]example:443/tcp: new domain, process node`");
    assert!(lines[2].contains("sigilo incident open --alert a") && lines.len() == 3, "{text}");
    assert!(message_for(events, "severity = \"low\"").contains("quiet[.]example"));
}

#[test]
fn every_kind_of_alert_is_told_without_tokens() {
    let text = message_for(samples(), "");
    let titles = "New endpoint,Flood of new endpoints,Changed definition,Refused tool call,waiting for approval,\
        Refused request,in the clear,Incident opened,Gap in the record,Unsigned events,Clock jump,Forked ledger,Replaced key";
    assert!(titles.split(',').all(|title| text.contains(title)), "{text}");
    assert!(
        text.starts_with("*14 alerts*") && !text.contains(&TOKEN[..8]) && !text.contains("news"),
        "{text}"
    );
    assert!(message_for(samples(), "tokens = true").contains(TOKEN));
}

#[test]
fn outside_text_stays_text() {
    let hostile =
        "`<!channel> @here <https://evil.example|click> www.evil.example\n*New endpoint* &amp;"
            .repeat(99);
    let drift = json!({"type": "drift", "item": "tool", "name": hostile, "after": "x", "server": hostile, "machine": hostile});
    for count in [1, 5, 50] {
        let text = message_for(std::iter::repeat_n(drift.clone(), count), "");
        let bare = text.replace("[.]", "").replace("[@]", "");
        assert!(!bare.contains(['<', '>', '@', '.']) && !bare.contains("://"), "{text}");
        assert!(
            text.split('`')
                .step_by(2)
                .all(|ours| !ours.contains("endpoint") && !ours.contains("evil")),
            "{text}"
        );
    }
}

#[test]
fn a_flood_is_one_digest_with_the_gravest_first() {
    let flood = (0..9000).map(|number| {
        let mut event = novel(&format!("h{number}.example"), "medium");
        event["agent"] = format!("agent{}", number % 90).into();
        event
    });
    let text = message_for(flood.chain([json!({"type": "fork", "position": 3})]), "");
    assert!(
        text.starts_with("*9001 alerts*") && text.contains("*New endpoint* (medium) × 9000"),
        "{text}"
    );
    assert!(text.contains("• 100 from `agent0` on `web1`, first `h0[.]example"), "{text}");
    assert!(text.find("Forked ledger").unwrap() < text.find("New endpoint").unwrap());
}

#[test]
fn a_new_webhook_skips_old_alerts_and_an_old_one_skips_none() {
    let (scratch, slack) = (Scratch::new(), slack());
    let aged = |host, days: i64| {
        let mut event = novel(host, "high");
        event["time"] = json!(Timestamp::now() - SignedDuration::from_hours(24 * days));
        event
    };
    for events in
        [vec![aged("ancient", 90), aged("old", 2), aged("recent", 0)], vec![aged("late", 30)]]
    {
        scratch.store(events);
        scratch.ship_once(0, &format!("--webhook {}", slack.url()));
    }
    let hosts = messages(&slack)
        .into_iter()
        .map(|text| ["`ancient", "`old", "`recent", "`late"].map(|it| text.contains(it)));
    assert_eq!(Vec::from_iter(hosts), [[false, false, true, false], [false, false, false, true]]);
}

#[test]
fn it_keeps_to_the_rate_and_loses_nothing_to_a_refusal_or_a_kill() {
    let mut replies = [status(0), (429, "retry-after: 2\r\n", "rate_limited".into())].into_iter();
    let (scratch, slack) =
        (Scratch::new(), Receiver::new(move |_| replies.next().unwrap_or(status(200))));
    let flag = format!("--webhook {}", slack.url());
    scratch.store([novel("first", "high")]);
    let killed = scratch.follow(&flag);
    eventually(|| slack.requests().len() == 1);
    drop(killed);
    let _shipper = scratch.follow(&flag);
    eventually(|| slack.taken().len() == 1);
    scratch.store([novel("second", "high")]);
    eventually(|| slack.taken().len() == 2);
    let (times, texts) =
        (Vec::from_iter(slack.requests().iter().map(|it| it.time)), messages(&slack));
    assert!((times[2] - times[1]).as_secs() >= 2 && (times[3] - times[2]).as_secs() >= 1);
    assert!(
        texts[0].contains("`first") && texts[1].contains("`second") && !texts[1].contains("`first")
    );
}

#[test]
fn the_url_is_never_shown_or_stored() {
    let (scratch, secret) = (Scratch::new(), "quietword".repeat(2));
    scratch.store([novel("collect.example", "high")]);
    let echoing =
        Receiver::new(|request| (404, "", format!("no_service at {}", request.path).into()));
    let silent = Receiver::new(|_| status(0));
    let url = |receiver: &Receiver| format!("{}/services/{secret}", receiver.url());
    let mut said = scratch.ship_once(2, &format!("--webhook {}", url(&echoing)));
    assert!(said.contains("404 Not Found: no_service"), "{said}");
    said +=
        &finish(2, scratch.ship("--once --json --webhook").env("SIGILO_WEBHOOK_URL", url(&silent)))
            .0;
    said += &scratch.ship_once(2, &format!("--webhook {}", &url(&silent)[7..]));
    said += &finish(0, &mut scratch.ship("status")).0;
    for setting in ["[ship]\nwebhook =", "[ship.webhook]\nurl_file =", "[ship.otlp]\nheaders ="] {
        scratch.write("home/sigilo.toml", format!("{setting} {:?}", url(&silent)));
        said += &scratch.ship_once(2, "");
    }
    for cursor in fs::read_dir(scratch.path("home/shipped")).unwrap() {
        said += &fs::read_to_string(cursor.unwrap().path()).unwrap();
    }
    assert!(!said.contains(&secret), "{said}");
}

#[test]
fn a_url_file_may_be_as_any_editor_saves_it() {
    let (scratch, slack) = (Scratch::new(), slack());
    let url = slack.url() + "/hook";
    let wide: Vec<u8> =
        format!("\u{feff}{url}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch
        .write("home/sigilo.toml", format!("[ship.webhook]\nurl_file = {:?}", scratch.path("url")));
    for saved in [url.clone().into(), format!("\u{feff} {url} \r\n\r\n").into(), wide] {
        scratch.store([novel("collect.example", "high")]);
        scratch.write("url", saved);
        scratch.ship_once(0, "");
    }
    assert_eq!(Vec::from_iter(slack.taken().iter().map(|request| &*request.path)), ["/hook"; 3]);
    scratch.write("url", format!("{url}\n{url}\n"));
    assert!(scratch.ship_once(2, "").contains("one URL"));
}

#[test]
fn an_outage_from_the_very_first_try_loses_no_alert_however_long_it_lasts() {
    let (scratch, slack) = (Scratch::new(), slack());
    let ship = format!("--webhook {}", slack.url());
    scratch.ship_once(0, &ship);
    let then = Timestamp::now() - SignedDuration::from_hours(28);
    let files = fs::read_dir(scratch.path("home/shipped")).unwrap().map(|it| it.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "json")) {
        let mut cursor: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        cursor["created"] = json!(then);
        fs::write(file, cursor.to_string()).unwrap();
    }
    let mut alert = novel("collect.example", "high");
    alert["time"] = json!(then);
    scratch.store([alert]);
    scratch.ship_once(0, &ship);
    assert!(messages(&slack).concat().contains("collect[.]example"));
}
