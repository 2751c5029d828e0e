use std::io;
use std::net::IpAddr;

use sigilo_core::Config;
use sigilo_http::{Destination, Lists, Policy, Refusal, Verdict};

use crate::{assert_hosts, code};

fn configured(toml: &str) -> Result<Policy, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, toml).unwrap();
    let policy = Config::load(file.path()).and_then(|config| Policy::from_config(&config));
    policy.map_err(|error| error.to_string())
}

fn answered(policy: &Policy, name: &str, answer: &str) -> &'static str {
    let addresses: Vec<IpAddr> = answer.split(' ').map(|text| text.parse().unwrap()).collect();
    code(policy.judge_answer(&Destination::new(name, 443).unwrap(), None, &addresses))
}

#[test]
fn domains_match_whole_labels_and_deny_beats_allow() {
    let allowed = ["Example.COM.", "*.example.org", ".example.net", "ação.test"];
    let policy = Policy::builder().allow(allowed).deny(["bad.example.org"]).build().unwrap();
    let passing = "example.com EXAMPLE.com. a.b.example.org example.net a.example.net AÇÃO.test \
        xn--ao-siap.test notbad.example.org";
    assert_hosts(&policy, None, "allowed", passing);
    let others = "evil-example.com example.com.evil.test www.example.com example.org aexample.org \
        example.com@evil.test evil.test#example.com exаmple.com 93.184.215.14";
    assert_hosts(&policy, None, "not_allowed", others);
    assert_hosts(&policy, None, "denied", "bad.example.org bad.example.org. www.bad.example.org");
    assert_hosts(&configured("http.allow = []").unwrap(), None, "not_allowed", "example.com");
}

#[test]
fn an_allowed_name_is_still_judged_by_its_addresses() {
    let lists = Policy::builder().allow(["wiki.test"]).deny(["93.184.0.0/16", "10.20.9.0/24"]);
    let policy = lists.build().unwrap();
    assert_eq!(answered(&policy, "wiki.test", "10.20.0.8"), "not_public");
    assert_eq!(answered(&policy, "wiki.test", "93.185.0.1 ::1"), "not_public");
    assert_eq!(answered(&policy, "wiki.test", "93.185.0.1 64:ff9b::93.184.0.1"), "denied");

    let policy = lists.allow_private(["10.20.0.0/16"]).build().unwrap();
    assert_eq!(answered(&policy, "wiki.test", "10.20.0.8"), "allowed");
    assert_eq!(answered(&policy, "wiki.test", "10.20.9.8"), "denied");
    assert_eq!(answered(&policy, "other.test", "10.20.0.8"), "not_allowed");
}

#[test]
fn a_range_in_allow_opens_private_addresses_only_by_naming_them() {
    let policy = Policy::builder().allow(["0.0.0.0/0", "::ffff:10.20.0.0/112"]).build().unwrap();
    assert_hosts(&policy, None, "allowed", "10.20.0.8 93.184.215.14");
    assert_hosts(&policy, None, "not_public", "10.21.0.8 127.0.0.1 [fd00::5efe:10.20.0.8]");
    assert_eq!(answered(&policy, "site.test", "93.184.215.14 2606:2800::1"), "not_allowed");
}

#[test]
fn a_tool_narrows_the_shared_lists_unless_told_to_replace_them() {
    let policy = configured(
        "[http]
        allow = ['*.site.test']
        deny = ['bad.test']
        ports = [80, '8000-8099']
        deny_ports = [8022]
        [http.tool.docs]
        allow = ['docs.site.test', '*.test']
        ports = ['8000-9000']
        [http.tool.backend]
        allow = ['10.20.0.8', '*.test']
        dangerous_replace = true",
    )
    .unwrap();
    for tool in [None, Some("added_later")] {
        assert_hosts(&policy, tool, "allowed", "api.site.test api.site.test:8099");
        assert_hosts(&policy, tool, "not_allowed", "other.test");
        assert_hosts(&policy, tool, "not_public", "10.20.0.8");
    }
    assert_hosts(&policy, Some("docs"), "allowed", "docs.site.test:8000");
    assert_hosts(&policy, Some("docs"), "not_allowed", "other.test:8000");
    let ports = "docs.site.test docs.site.test:8022 docs.site.test:8100";
    assert_hosts(&policy, Some("docs"), "port", ports);
    assert_hosts(&policy, Some("backend"), "allowed", "10.20.0.8 other.test");
    assert_hosts(&policy, Some("backend"), "denied", "bad.test");
    assert_hosts(&policy, Some("backend"), "port", "10.20.0.8:8022 10.20.0.8:22");
}

#[test]
fn report_only_previews_lists_and_keeps_private_addresses_shut() {
    let preview = Lists::new().allow(["a.test"]).report_only();
    let policy = preview.build().unwrap();
    assert_eq!(policy.judge_url("http://b.test", None), Verdict::Reported(Refusal::NotAllowed));
    assert_hosts(&policy, None, "not_public", "10.0.0.8");

    let policy = Policy::builder().deny(["c.test"]).tool("new", preview).build().unwrap();
    assert!(matches!(policy.judge_url("http://b.test", Some("new")), Verdict::Reported(_)));
    assert_hosts(&policy, Some("new"), "denied", "c.test");
}

#[test]
fn a_bad_entry_names_its_line() {
    for (entry, problem) in [
        ("allow = ['https://example.com']", "no scheme"),
        ("allow = ['example.com:8080']", "no scheme, port"),
        ("allow = ['a.*.example.com']", "write a domain"),
        ("deny = ['']", "write a domain"),
        ("deny = ['10.20']", "write a domain"),
        ("deny = ['10.0.0.0/33']", "write a domain"),
        ("deny = ['10.0.0.8/8']", "not the first"),
        ("allow_private = ['wiki.test']", "not a name"),
        ("allow_private = ['169.254.169.254']", "metadata"),
        ("ports = [65536]", "from 1 to 65535"),
        ("ports = ['90-80']", "from 1 to 65535"),
        ("alow = []", "unknown field"),
        ("dangerous_replace = true", "belongs to a tool"),
        ("tool.a.tool.b = {}", "tools of its own"),
        ("tool.a.ports = [22]", "only narrow"),
        ("tool.a.allow = ['10.0.0.8']", "only narrow"),
        ("tool.a.allow_private = ['10.0.0.0/8']", "only narrow"),
    ] {
        let error = configured(&format!("\u{feff}[http]\r\n\r\n{entry}\r\n")).unwrap_err();
        assert!(error.contains("line 3") && error.contains(problem), "{entry}: {error}");
    }
}

#[tokio::test]
async fn a_refused_name_and_localhost_are_not_looked_up() {
    let lists = Policy::builder().allow(["localhost", "gone.test"]).allow_private(["127.0.0.1"]);
    let policy = lists.build().unwrap();
    let resolver = |name: &str| {
        assert_eq!(name, "gone.test");
        Err(io::ErrorKind::NotFound.into())
    };
    let route = async |name| policy.resolve(&Destination::new(name, 80)?, None, &resolver).await;
    assert_eq!(route("data.other.test").await.unwrap_err(), Refusal::NotAllowed);
    assert_eq!(route("gone.test").await.unwrap_err(), Refusal::Unresolved);
    assert_eq!(route("localhost").await.unwrap().addresses, ["127.0.0.1:80".parse().unwrap()]);
}
