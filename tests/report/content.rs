//! What the page says.

use std::fs;

use serde_json::json;

use crate::samples::{DAY, Story, TOKEN, crowded, named};
use crate::{Scratch, has, page_of, section};

const HR: &str = "web1|cursor|hr";

#[test]
fn with_no_data_the_page_is_in_portuguese_and_claims_nothing() {
    let page = Scratch::new().page("");
    has(&page, &["lang=\"pt-BR\"", "default-src 'none'", "Nada foi registrado"]);
    has(&section(&page, "machines"), &["Nenhuma máquina está sendo monitorada"]);
    has(&section(&page, "endpoints"), &["não é possível saber"]);
    assert_eq!(section(&page, "data").matches("não se sabe").count(), 20);
}

#[test]
fn machines_are_sorted_by_how_little_is_known_of_them() {
    let mut story = Story::new();
    story.watch("a-fine", 70, 0);
    story.watch("b-broken", 70, 40);
    story.watch("b-broken", 10, 0);
    story.watch("c-container", 70, 0);
    story.add(30, "c-container|cursor|boxed", "gap", json!({"cause": "unwatched", "lost": 1}));
    story.run(1, "d-reader", "alive", "capture");
    story.run(1, "e-proxy", "alive", "proxy");
    story.watch("f-long-gone", 90 * DAY, 90 * DAY - 5);
    story.watch("g-stopped", 70, 1);
    story.run(1, "g-stopped", "stop", "watch");
    story.watch("h-killed", 70, 30);
    story.add(DAY, "old-pod", "start", json!({"what": "layer", "release": "1", "container": "c"}));
    let machines = section(&page_of(&story, "--lang en --since 1h"), "machines");
    assert!(!machines.contains("old-pod"));
    has(
        &machines,
        &[
            "h-killed silent",
            "g-stopped watch stopped",
            "d-reader not watched",
            "Reading a capture is not",
            "e-proxy not watched",
            "The proxy sees only",
            "f-long-gone not watched",
            "last started on",
            "b-broken has gaps",
            "Not watched from",
            "c-container has gaps",
            "cursor › boxed",
            "a-fine watched",
            "100% of the time",
        ],
    );
}

#[test]
fn a_watch_of_one_cgroup_is_not_the_whole_machines() {
    let mut story = Story::new();
    let watching =
        json!({"interface": "any", "cgroup": "/agent.service", "learning": false, "baseline": "b"});
    for (machine, start) in [("a-long", 70), ("b-new", 30)] {
        story.watch(machine, start, 0);
        story.add(start, machine, "watching", watching.clone());
    }
    let machines = section(&page_of(&story, "--lang en --since 1h"), "machines");
    has(&machines, &["a-long partly watched", "covers only /agent.service", " 0% of the time"]);
    has(&machines, &["b-new partly watched", "covers only /agent.service", " 0% of the time"]);
}

#[test]
fn a_short_watch_that_ends_does_not_hide_one_that_goes_on() {
    let mut story = Story::new();
    story.watch("web1", 70, 0);
    story.add(5, "web1", "start", json!({"what": "watch", "release": "1", "run": "short"}));
    story.add(0, "web1", "stop", json!({"what": "watch", "run": "short"}));
    has(&section(&page_of(&story, "--lang en --since 1h"), "machines"), &["web1 watched"]);
}

#[test]
fn an_alert_needs_attention_until_somebody_accepts_it_on_that_machine() {
    let mut story = Story::new();
    story.baseline(50, HR, "added", "accept", "earlier.example:443/tcp");
    let open = ["earlier", "elsewhere", "forgotten", "learned", "other-server"];
    for name in open.iter().chain(&["exact", "in.wild"]) {
        story.alert(40, HR, &format!("{name}.example"), "high", "new_domain");
    }
    story.alert(40, HR, "slight.example", "low", "sibling");
    story.baseline(30, HR, "added", "accept", "exact.example:443/tcp");
    story.baseline(5, "web1|*|*", "added", "edit", "*.wild.example:*/*");
    story.baseline(30, "web2|cursor|hr", "added", "accept", "elsewhere.example:443/tcp");
    story.baseline(30, "web1|cursor|crm", "added", "accept", "other-server.example:443/tcp");
    story.baseline(30, HR, "added", "learn", "learned.example:443/tcp");
    story.baseline(30, HR, "added", "accept", "forgotten.example:443/tcp");
    story.baseline(25, HR, "removed", "forget", "forgotten.example:443/tcp");
    let page = page_of(&story, "--lang en --until 20m");
    let attention = section(&page, "attention");
    has(&attention, &["High alerts for new endpoints 5"]);
    has(&attention, &open);
    has(
        &section(&page, "endpoints"),
        &["new, high", "slight.example", "exact.example:443/tcp new, accepted"],
    );
}

#[test]
fn the_command_beside_an_alert_settles_it() {
    let (scratch, mut story) = (Scratch::new(), Story::new());
    story.alert(
        5,
        &format!("{}|cursor|hr", sigilo_core::Origin::here().machine),
        "new.example",
        "high",
        "new_domain",
    );
    scratch.store("home", &story);
    let attention = section(&scratch.page("--lang en"), "attention");
    let command = attention.split_once("If it was expected sigilo ").unwrap().1;
    assert!(scratch.sigilo(command).status.success(), "{command}");
    has(&section(&scratch.page("--lang en"), "attention"), &["Nothing that was recorded"]);
}

#[test]
fn a_change_waits_however_old_it_is() {
    let mut story = Story::new();
    story.drift(60 * DAY, HR, "old", ["Pays the supplier", "Pays the\u{200b} author"]);
    for (ago, name) in [(50 * DAY, "settled"), (60, "fresh")] {
        let hash = story.drift(ago, HR, name, ["Reads", "Writes"]);
        story.approve(ago - 5, HR, name, &hash);
    }
    story.drift(50, HR, "undone", ["Adds", "Takes"]);
    let item = |name, verdict| json!({"item": "tool", "name": name, "hash": "h", "verdict": verdict, "shown": true});
    story.add(40, HR, "listed", json!({"items": [item("undone", "pinned"), item("odd", "held")]}));
    let page = page_of(&story, "--lang en");
    let attention =
        ["await approval 2", "odd", "the model read it unapproved", "old", "sigilo mcp approve hr"];
    has(&section(&page, "attention"), &attention);
    let changes = section(&page, "changes");
    has(&changes, &["old awaits", "undone replaced", "fresh approved", "by operador"]);
    assert!(!changes.contains("settled"));
    has(&page, &["Pays the", "<mark>U+200B</mark>", "author</ins>"]);
}

#[test]
fn what_nothing_could_see_is_unknown_and_a_second_scan_adds_nothing() {
    let mut story = Story::new();
    story.run(50, HR, "start", "guard");
    story.data(40, HR, "observed", "find", &[("cpf", 1200)]);
    story.run(30, HR, "stop", "guard");
    story.data(40, "web1|cursor|crm", "masked", "get", &[("email", 7)]);
    story.connect(40, "web1|cursor|files", "a.example", 1, 1);
    story.connect(40, "web2|cursor|hr", "a.example", 1, 1);
    story.scan(20, "web1", "/var/log/app.log", &[("cpf", 9)]);
    story.scan(10, "web1", "/var/log/app.log", &[("cpf", 9)]);
    let page = page_of(&story, "--lang en");
    has(
        &section(&page, "data"),
        &[
            "identification data none seen 1,200 none seen 9 contact data ≥ 7",
            "hr › find identification data none seen 1,200 none seen",
            "crm › get contact data ≥ 7 unknown unknown",
            "these servers crm on web1 files on web1 hr on web2 To observe",
        ],
    );
    has(
        &section(&page, "attention"),
        &["exposed data 1", "sigilo incident open --logs=/var/log/app.log"],
    );
}

#[test]
fn refusals_and_deadlines_need_attention_and_copies_count_once() {
    let (scratch, mut story) = (Scratch::new(), Story::new());
    story.incident(90 * DAY, "web1", "2026-001", "far.example");
    story.refuse_url(5, HR, "in.example", "http://in.example/a", "not_public");
    story.add(
        6,
        HR,
        "call",
        json!({"call": 1, "tool": "pay", "decision": "refused", "reason": "declined"}),
    );
    scratch.store("home", &story);
    scratch.store("copy", &story);
    let page = scratch.page("--lang en --from copy");
    has(
        &section(&page, "attention"),
        &[
            "Deadlines near or past 1",
            "overdue",
            "sigilo incident show 2026-001",
            "http://in.example/a",
            "3 times",
            "not public",
            "--type=outbound --server=hr",
            "Call to pay",
            "a person said no",
        ],
    );
    has(
        &section(&page, "incidents"),
        &["2026-001", "Subjects affected 250", "far.example", "Notify the ANPD"],
    );
}

#[test]
fn a_refused_call_has_the_words_of_a_call_and_an_unknown_reason_is_shown() {
    for (reason, english, portuguese) in [
        ("ambiguous", "two arguments differ only in case", "dois argumentos só diferem"),
        ("unlisted", "the server offers no such tool", "o servidor não oferece"),
        ("<of_a_newer_release>", "&lt;of_a_newer_release&gt;", "&lt;of_a_newer_release&gt;"),
    ] {
        let mut story = Story::new();
        let call = json!({"call": 1, "tool": "pay", "decision": "refused", "reason": reason});
        story.add(6, HR, "call", call);
        has(&section(&page_of(&story, "--lang en"), "attention"), &["Call to pay", english]);
        has(&section(&page_of(&story, ""), "attention"), &["Chamada a pay", portuguese]);
    }
}

#[test]
fn outside_text_stays_text_and_holds_no_token() {
    let page = page_of(&named(&format!("<img src=x>\u{202e}ação[CPF:{TOKEN}]")), "");
    assert!(page.contains("&lt;img src=x&gt;<mark>U+202E</mark>ação[CPF]"));
    for unwanted in ["<img", "\u{202e}", TOKEN] {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
}

#[test]
fn a_token_in_a_urls_escapes_stays_off_the_page() {
    let mut story = Story::new();
    let url = format!("http://in.example/?who=%5BCPF%3A{TOKEN}%5D");
    story.refuse_url(5, HR, "in.example", &url, "not_public");
    let page = page_of(&story, "");
    assert!(page.contains("who=%5BCPF%5D") && !page.contains(TOKEN));
}

#[test]
fn a_crowd_is_cut_from_the_end_and_the_cut_is_stated() {
    let endpoints = section(&page_of(&crowded(10_004), "--lang en"), "endpoints");
    has(
        &endpoints,
        &["needle.example", "site-10003.", "9,992 more", "site-5.", "want of room: 5."],
    );
    assert!(!endpoints.contains("site-4."));
}

#[test]
fn a_bad_request_is_named_and_leaves_the_last_page_alone() {
    let scratch = Scratch::new();
    assert_eq!(scratch.page("--out page.html"), "");
    for (options, complaint) in [
        ("--out page.html --since 1d --until 2d", "the period is empty"),
        ("--out page.html --from nowhere", "holds no ledger"),
        ("--out page.html --lang fr", "pt or en"),
        ("--out missing/page.html", "cannot write missing/page.html"),
    ] {
        let output = scratch.sigilo(&format!("report {options}"));
        assert_eq!(output.status.code(), Some(2));
        has(&String::from_utf8_lossy(&output.stderr), &[complaint]);
    }
    assert!(fs::read_to_string(scratch.path("page.html")).unwrap().ends_with("</html>\n"));
}
