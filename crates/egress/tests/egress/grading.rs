//! Tenants, well-known APIs, digests, uploads and floods.

use std::time::Duration;

use sigilo_core::WatchConfig;
use sigilo_egress::synthetic::Side::Client;
use sigilo_egress::synthetic::{Traffic, client_hello};
use sigilo_egress::{Event, Judge, Mode, Novel, Vantage};

use crate::{alerts, at, contact, feed, monitor, watch};

fn judge(baseline: &str) -> Judge {
    let mut judge = Judge::new(baseline.parse().unwrap(), Mode::Watch);
    let large_upload_bytes = 1000.try_into().unwrap();
    let config = WatchConfig { open: vec!["Fetch".into()], large_upload_bytes, ..<_>::default() };
    judge.configure(&config).unwrap();
    judge
}

fn send(judge: &mut Judge, owner: &str, host: &str, bytes: u64, second: i64) {
    let contact = contact(owner, host, second);
    let entry = contact.entry();
    judge.connection(contact);
    judge.sent(&entry, bytes);
}

fn novel(judge: &mut Judge) -> Vec<Novel> {
    let novel = |event| if let Event::Novel(novel) = event { Some(novel) } else { None };
    judge.events().filter_map(novel).collect()
}

fn verdicts(judge: &mut Judge) -> Vec<String> {
    let describe = |novel: Novel| {
        let amount = novel.count.or(novel.bytes_sent).unwrap();
        format!("{} {} {amount}", novel.endpoint.host, novel.reason.as_str())
    };
    novel(judge).into_iter().map(describe).collect()
}

fn reason(known: &str, host: &str) -> &'static str {
    let mut judge = judge(&format!("a - {known} 443 tcp"));
    send(&mut judge, "a -", host, 0, 0);
    judge.finish();
    novel(&mut judge)[0].reason.as_str()
}

#[test]
fn a_new_tenant_is_a_new_domain_even_when_named_like_an_api() {
    let shared = "s3.amazonaws.com s3.sa-east-1.amazonaws.com s3-us-west-2.amazonaws.com \
        s3.dualstack.xx-new-9.amazonaws.com s3-website.eu-west-1.amazonaws.com \
        s3-accelerate.amazonaws.com s3.cn-north-1.amazonaws.com.cn lambda-url.us-east-1.on.aws \
        workers.dev ngrok.io ngrok-free.app trycloudflare.com openai.azure.com \
        blob.core.windows.net storage.googleapis.com r2.cloudflarestorage.com github.io \
        nyc3.digitaloceanspaces.com cloudfront.net";
    for domain in shared.split_whitespace() {
        for known in [format!("ours.{domain}"), domain.into()] {
            assert_eq!(reason(&known, &format!("sts.{domain}")), "new_domain", "{domain}");
        }
    }
}

#[test]
fn only_a_vendors_own_api_is_well_known() {
    for (host, expected) in [
        ("api.anthropic.com", "well_known"),
        ("bedrock-runtime.us-gov-west-1.amazonaws.com", "well_known"),
        ("europe-west4-aiplatform.googleapis.com", "well_known"),
        ("api.anthropic.com.other.example", "new_domain"),
        ("s3.us-east-1.amazonaws.com", "new_domain"),
        ("storage.googleapis.com", "new_domain"),
        ("metadata.google.internal", "metadata"),
    ] {
        assert_eq!(reason("*.internal", host), expected, "{host}");
    }
}

#[test]
fn open_owners_get_a_digest_for_new_sites_and_an_alert_for_the_rest() {
    let mut judge = judge("");
    for owner in ["a fetch", "a +tools", "a other", "a -"] {
        send(&mut judge, owner, "site.example", 10, 0);
    }
    send(&mut judge, "a fetch", "192.0.2.9", 10, 0);
    judge.tick(at(1));
    let told: Vec<_> =
        novel(&mut judge).iter().map(|it| (it.severity.as_str(), it.digest)).collect();
    assert_eq!(told, [[("low", true); 2].as_slice(), &[("high", false); 3]].concat());
    judge.tick(at(3600));
    let counts = judge.events().map(|it| if let Event::Digest(it) = it { it.count } else { 0 });
    assert_eq!(counts.collect::<Vec<_>>(), [1, 1]);
}

#[test]
fn an_upload_is_one_alert_whenever_it_becomes_large() {
    let mut judge = judge("");
    send(&mut judge, "a fetch", "now.example", 5000, 0);
    send(&mut judge, "a fetch", "later.example", 400, 0);
    judge.tick(at(1));
    assert_eq!(
        verdicts(&mut judge),
        ["now.example large_upload 5000", "later.example browsing 400"]
    );
    for hour in 1..6 {
        send(&mut judge, "a fetch", "later.example", 400, hour * 3600);
        judge.tick(at(hour * 3600 + 1));
    }
    assert_eq!(verdicts(&mut judge), ["later.example large_upload 1200"]);
}

#[test]
fn a_flood_is_one_alert_and_hides_no_other_kind_domain_owner_or_upload() {
    let mut judge = judge("");
    (0..500).for_each(|n| send(&mut judge, "a -", &format!("n{n}.tunnel.example"), 1, 0));
    send(&mut judge, "a -", "elsewhere.example", 1, 0);
    (0..500).for_each(|n| send(&mut judge, "a -", &format!("n{n}.example"), 1, 0));
    send(&mut judge, "a -", "192.0.2.9", 1, 0);
    send(&mut judge, "a server", "n499.example", 1, 0);
    send(&mut judge, "a -", "n498.example", 999, 0);
    judge.tick(at(1));
    let alone = verdicts(&mut judge);
    assert_eq!((alone.len(), alone[10].as_str()), (33, "elsewhere.example new_domain 1"));
    assert_eq!(
        alone[30..],
        ["192.0.2.9 bare_address 1", "n499.example new_domain 1", "n498.example large_upload 1000"]
    );
    judge.tick(at(30));
    assert_eq!(verdicts(&mut judge), ["n10.tunnel.example new_domain 971"]);

    judge.tick(at(3601));
    send(&mut judge, "a -", "n100.example", 1, 3602);
    send(&mut judge, "a -", "n0.example", 1, 3602);
    judge.finish();
    assert_eq!(verdicts(&mut judge), ["n100.example new_domain 1"]);
}

#[test]
fn an_upload_on_a_connection_that_a_flood_pushed_out_of_memory_is_reported() {
    let mut traffic = Traffic::default();
    let scan = |traffic: &mut Traffic, ports| {
        for port in ports {
            let socket = traffic.socket();
            traffic.datagram(socket, ([192, 0, 2, 1], port).into(), b"probe");
        }
    };
    scan(&mut traffic, 1024..1040);
    let mut session = traffic.connect("192.0.2.1", 999);
    traffic.send(&mut session, Client, b"\0\0\0\0\0\0\0\0");
    scan(&mut traffic, 2000..6000);
    traffic.send(&mut session, Client, &[0; 300_000]);
    let alerts = alerts(&watch("", &traffic));
    assert!(alerts.len() == 12 && alerts.contains(&"192.0.2.1:999/tcp high".into()), "{alerts:?}");
}

#[test]
fn a_connection_that_stays_open_is_reported_after_a_second_with_its_bytes() {
    let (mut monitor, mut traffic) =
        (monitor("", Mode::Watch, Vantage::default()), Traffic::default());
    let (mut session, hello) = (traffic.connect("192.0.2.1", 443), client_hello("a.example"));
    traffic.send(&mut session, Client, &hello);
    traffic.send(&mut session, Client, &[0x17; 9000]);
    feed(&mut monitor, &mut traffic);
    monitor.tick(traffic.now + Duration::from_secs(1));
    assert_eq!(verdicts(monitor.judge()), [format!("a.example new_domain {}", hello.len() + 9000)]);
}
