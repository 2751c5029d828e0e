use crate::Scratch;

#[test]
fn an_accepted_endpoint_is_quiet_until_it_is_forgotten() {
    let scratch = Scratch::trained();
    let before = scratch.read("home/baseline.txt");
    for endpoint in [
        "collect.unknown-party.example:443/tcp --agent 10.0.0.5",
        "Collect.Unknown-Party.example",
        "*.unknown-party.example:443",
    ] {
        scratch.expect(0, &format!("baseline accept {endpoint}"));
        scratch.expect(0, "watch --read novel.pcap");
        scratch.expect(0, &format!("baseline forget {endpoint}"));
        scratch.expect(1, "watch --read novel.pcap");
        assert_eq!(scratch.read("home/baseline.txt"), before);
    }
}

#[test]
fn accepting_allows_no_more_than_was_named() {
    let scratch = Scratch::trained();
    for rest in [":80", ":443/udp", "/dns", ":443 --agent other"] {
        scratch.expect(0, &format!("baseline accept collect.unknown-party.example{rest}"));
        scratch.expect(1, "watch --read novel.pcap");
    }
}

#[test]
fn a_mistake_changes_nothing() {
    let scratch = Scratch::trained();
    let before = scratch.read("home/baseline.txt");
    scratch.expect(2, "baseline forget hr.acme.example hr.acne.example").says("hr.acne.example");
    scratch.expect(2, "baseline accept https://a.example/").says("a host is a name");
    assert_eq!(scratch.read("home/baseline.txt"), before);
}

#[test]
fn forgetting_says_when_a_wildcard_still_allows_the_endpoint() {
    let scratch = Scratch::trained();
    scratch.expect(0, "baseline accept *.acme.example");
    scratch.expect(0, "baseline forget hr.acme.example").says("another entry still allows");
}

#[test]
fn shows_a_table_of_one_agents_endpoints() {
    let scratch = Scratch::with_samples();
    scratch.expect(0, "baseline show").says("no endpoints are known yet");
    scratch.write("team.txt", "b - b.example 1 tcp\na - a.example - dns\n* * *.example 443 *\n");
    assert_eq!(
        scratch.expect(0, "baseline show --agent a --baseline team.txt").stdout,
        "AGENT  SERVER  HOST       PORT  TRANSPORT\n\
         *      *       *.example  443   *\n\
         a      -       a.example  -     dns\n"
    );
}

#[test]
fn what_was_learned_awaits_review_until_somebody_marks_it() {
    let scratch = Scratch::trained();
    let waiting = || scratch.expect(0, "baseline review --json").lines("endpoint");
    assert_eq!(waiting()[0]["first_seen"], "2026-01-05T10:00:00Z");
    scratch.expect(2, "baseline review --done hr.acne.example");
    scratch.expect(0, "baseline review --done hr.acme.example");
    scratch.expect(0, "watch --learn --read usual.pcap");
    assert_eq!(waiting().len(), 3);
    scratch.expect(0, "baseline review --done --agent 10.0.0.5");
    scratch.expect(0, "baseline review").says("nothing awaits review");
    let changes = scratch.events("baseline");
    assert!(changes.iter().all(|change| change["first_seen"].is_string()));
    assert_eq!(changes.iter().filter(|change| change["action"] == "reviewed").count(), 4);
}

#[test]
fn an_export_serves_another_home_which_leaves_it_as_it_is() {
    let exported = Scratch::trained().expect(0, "baseline export");
    exported.says("includes 4 learned endpoints");
    let scratch = Scratch::with_samples();
    scratch.write("team.txt", &exported.stdout);
    scratch.expect(0, "watch --read usual.pcap --baseline team.txt");
    scratch.expect(1, "watch --read novel.pcap --baseline team.txt");
    assert_eq!(scratch.read("team.txt"), exported.stdout);
}

#[test]
fn the_command_in_an_alert_accepts_it() {
    let scratch = Scratch::trained();
    let alert = scratch.expect(1, "watch --read novel.pcap").stdout;
    let command = alert.lines().find_map(|line| line.split_once("if expected: sigilo "));
    scratch.expect(0, command.unwrap().1);
    scratch.expect(0, "watch --read novel.pcap");
}

#[test]
fn a_servers_entries_are_its_own() {
    let scratch = Scratch::with_samples();
    for server in ["files", "+tools", "-"] {
        scratch.expect(0, &format!("baseline accept a.example:1/tcp --agent a --server {server}"));
    }
    scratch.expect(0, "baseline forget a.example --server -");
    let left = scratch.expect(0, "baseline show --json").lines("endpoint");
    assert_eq!(crate::columns(&left, "server"), serde_json::json!([["+tools"], ["files"]]));
}
