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
