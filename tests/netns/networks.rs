//! Real clients that look names up, on the networks that users have.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;

use crate::lab::{Lab, Namespace, Process};

pub const SERVICES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/netns/network.py");
/// Each takes a host. The server has no certificate, so each fails after its hello.
const CLIENTS: &str = r#"
by_curl() { curl -q --silent --max-time 20 "https://$1/" || [ $? = 35 ]; }
by_node() { node -e "require('https').get('https://$1/').on('error', () => {})"; }
by_python() { python3 -c "import urllib.request as u; u.urlopen('https://$1/')" 2>&1 | grep -q SSL; }
plainly() { python3 -c "import socket; socket.create_connection(('$1', 443)).send(bytes(9))"; }
"#;
const EACH_CLIENT: &str = "by_curl curl.example; by_node node.example; by_python python.example";
/// So that a client makes one attempt at each connection.
const ONLY_IPV4: &str = "ip addr del fd77::1/64 dev wire";

fn serve(namespace: &Namespace, service: &str) -> Process {
    namespace.start(&format!("exec python3 {SERVICES} {service}"))
}

/// A command that runs the script as Claude Code, with this resolver and the clients above.
fn agent(lab: &Lab, resolver: &str, script: &str) -> String {
    let folder = lab.scratch.path();
    fs::write(folder.join("resolv.conf"), format!("nameserver {resolver}\n")).unwrap();
    fs::write(folder.join("job"), format!("{CLIENTS}\n{script}\ntrue")).unwrap();
    let folder = folder.display();
    let enter = format!(
        "mount --bind {folder}/resolv.conf /etc/resolv.conf && exec -a claude bash -e {folder}/job"
    );
    fs::write(lab.scratch.path().join("enter"), enter).unwrap();
    format!("unshare --mount bash {folder}/enter")
}

/// The fields of each line, sorted and without repeats.
fn table(lines: &[Value], fields: &[&str]) -> Vec<String> {
    let row = |line: &Value| {
        let cells = fields.iter().map(|field| line[field].to_string().replace('"', ""));
        cells.collect::<Vec<_>>().join(" ")
    };
    let rows: std::collections::BTreeSet<_> = lines.iter().map(row).collect();
    rows.into_iter().collect()
}

fn named_by_sni(rest: &str) -> [String; 3] {
    ["curl", "node", "python"].map(|client| format!("{client}.example sni {rest}"))
}

#[test]
fn a_container_behind_a_masquerading_forwarder_is_seen_once_with_its_owner() {
    let Some(lab) = Lab::new() else { return };
    let _resolver = serve(&lab.server, "resolver");
    let container = lab.client.start("exec unshare --net sh -c 'echo ready; exec cat'");
    let inside = format!("nsenter --net --target {}", container.0.id());
    lab.client.run(&format!(
        "ip link add dock type veth peer name eth0 netns {}
         ip addr add 172.17.0.1/24 dev dock; ip link set dock up
         echo 1 > /proc/sys/net/ipv4/ip_forward
         nft 'table ip nat {{ chain out {{ type nat hook postrouting priority 100; oif wire masquerade; }}; }}'
         {inside} sh -ec 'ip addr add 172.17.0.2/24 dev eth0; ip link set eth0 up; ip route add default via 172.17.0.1'",
        container.0.id()
    ));
    let watcher = lab.watch_cgroup(&[], "--all");
    lab.client.run(&format!("{inside} {}", agent(&lab, "10.77.0.2", EACH_CLIENT)));
    let lines = watcher.all("connection");
    let fields = ["host", "named_by", "agent", "ip", "contradicted"];
    assert_eq!(table(&lines, &fields), named_by_sni("claude-code 10.77.0.2 null"));
    let is_inside = |line: &Value| line["source"].as_str().unwrap().starts_with("172.17.0.2:");
    assert!(lines.len() == 3 && lines.iter().all(is_inside), "{lines:#?}");
}

#[test]
fn a_caching_stub_hides_neither_who_asked_nor_the_answer() {
    let Some(lab) = Lab::new() else { return };
    let _services = [serve(&lab.server, "resolver"), serve(&lab.client, "stub")];
    lab.client.run(ONLY_IPV4);
    lab.client.run(&agent(&lab, "127.0.0.53", "getent ahosts cached.example"));
    let watcher = lab.watch_cgroup(&[], "--all");
    let script = format!("{EACH_CLIENT}; plainly cached.example; getent ahosts lone.example");
    lab.client.run(&agent(&lab, "127.0.0.53", &script));
    let [curl, node, python] = named_by_sni("claude-code");
    let wanted = ["cached.example dns claude-code", &curl, &node, &python];
    let (lines, fields) = (watcher.all("connection"), ["host", "named_by", "agent"]);
    assert_eq!(table(&lines, &fields), wanted);
    let sums = lab.events("connections");
    let lookups: Vec<_> = sums.into_iter().filter(|sum| sum["transport"] == "dns").collect();
    let names = ["cached", "curl", "lone", "node", "python"];
    let wanted = names.map(|name| format!("{name}.example 127.0.0.53 claude-code"));
    assert_eq!(table(&lookups, &["host", "ip", "agent"]), wanted);
}

#[test]
fn what_goes_through_a_tun_interface_is_named_by_the_hooks_and_by_capture() {
    let Some(lab) = Lab::new() else { return };
    let _ends = [
        serve(&lab.server, "resolver"),
        serve(&lab.server, "vpn 10.77.0.2 10.77.0.1 10.8.0.2"),
        serve(&lab.client, "vpn 10.77.0.1 10.77.0.2 10.8.0.1"),
    ];
    lab.client.run("ip rule add dport 443 table 8; ip route add default dev tun0 table 8");
    lab.client.run(ONLY_IPV4);
    let hooks = lab.watch_cgroup(&[], "--all");
    let capture = lab.watch_addresses("--all --interface tun0 --source 10.8.0.1");
    lab.client.run(&agent(&lab, "10.77.0.2", EACH_CLIENT));
    let fields = ["host", "named_by", "agent"];
    assert_eq!(table(&hooks.all("connection"), &fields), named_by_sni("claude-code"));
    assert_eq!(table(&capture.all("connection"), &fields), named_by_sni("local"));
}

#[test]
fn a_job_is_learned_then_quiet_and_fails_on_a_new_host() {
    let Some(lab) = Lab::new() else { return };
    let _services = [serve(&lab.server, "resolver"), serve(&lab.server, "proxy")];
    let usual = format!(
        r#"{EACH_CLIENT}; by_curl half.example; by_node half.example
           https_proxy=http://10.77.0.2:3128 by_curl proxied.example
           curl -q --silent http://refuses.example:81/ || [ $? = 7 ]
           python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).connect(("192.0.2.9", 9))'"#
    );
    let baseline = lab.scratch.path().join("egress.txt");
    let run = |flags: &str, script: &str| {
        let (file, job) = (baseline.display(), agent(&lab, "10.77.0.2", script));
        let arguments = format!("watch --json --agent ci --baseline {file} {flags} -- {job}");
        let output = lab.sigilo(&[], &arguments).output().unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        let lines = report.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
        let lines: Vec<_> = lines.filter(|line| line["endpoint"].is_string()).collect();
        (output.status.code().unwrap(), table(&lines, &["type", "endpoint"]))
    };
    let learned = ["curl", "half", "node", "proxied", "python"]
        .map(|name| format!("learned {name}.example:443/tcp"));
    let learned = [&learned[..], &["learned refuses.example:81/tcp".into()]].concat();
    assert_eq!(run("--learn", &usual), (0, learned));
    assert_eq!(run("", &usual), (0, vec![]));
    let novel = vec!["novel new.example:443/tcp".into()];
    assert_eq!(run("", &format!("{usual}\nby_node new.example")), (1, novel));
}

#[test]
fn an_idle_connection_keeps_its_name_owner_and_bytes_through_a_flood() {
    let Some(lab) = Lab::new() else { return };
    let accept = "baseline accept api.example 10.77.0.2:82";
    assert!(lab.sigilo(&[], accept).output().unwrap().status.success());
    let _sink = serve(&lab.server, "sink");
    let watcher = lab.watch("");
    lab.client.run(
        r#"python3 -c '
import socket, time
idle = socket.create_connection(("10.77.0.2", 82))
idle.send(b"POST / HTTP/1.1\r\nHost: api.example\r\nContent-Length: 1000\r\n\r\n")
for _ in range(8000):
    with socket.create_connection(("10.77.0.2", 82)) as brief:
        brief.send(bytes(9))
    time.sleep(0.0001)
idle.send(bytes(1000))'"#,
    );
    let (code, summary, _) = watcher.stop(Signal::TERM);
    assert_eq!((code, summary["connections"].as_u64()), (Some(0), Some(8001)), "{summary}");
    let sums = lab.events("connections");
    let sums = sums.iter().filter(|sum| sum["host"] == "api.example");
    assert_eq!(sums.map(|sum| sum["bytes_sent"].as_u64().unwrap()).sum::<u64>(), 1060);
}
