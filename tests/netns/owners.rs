//! Each flow is tied to the process that made it, and never to another.

use std::collections::BTreeMap;
use std::io::Write;

use rustix::process::Signal;
use serde_json::{Value, json};
use sigilo_egress::synthetic::dns_query;

use crate::lab::Lab;

/// Leaves what a capture needs, and takes what eBPF does.
pub const WITHOUT_EBPF: &[&str] =
    &["setpriv", "--bounding-set=-bpf,-sys_admin", "--inh-caps=-bpf,-sys_admin"];

const SINK: &str = r#"exec python3 -uc '
import socket
listener = socket.create_server(("", 80))
print("ready")
with listener.accept()[0] as client:
    while client.recv(1 << 20): pass'"#;

/// From the lines `PORT PID` that the clients print.
fn truth(printed: &str) -> BTreeMap<u64, u64> {
    let pair =
        |line: &str| line.split_once(' ').map(|(a, b)| (a.parse().unwrap(), b.parse().unwrap()));
    printed.lines().map(|line| pair(line).unwrap()).collect()
}

fn found(connections: &[Value]) -> BTreeMap<u64, u64> {
    let pair = |line: &Value| (line["port"].as_u64().unwrap(), line["pid"].as_u64().unwrap_or(0));
    connections.iter().map(pair).collect()
}

#[test]
fn every_instant_sender_is_found() {
    let Some(lab) = Lab::new() else { return };
    let watcher = lab.watch("--all");
    assert!(!watcher.greeting.contains("sock_diag"), "{}", watcher.greeting);
    let printed = lab.client.run(
        r#"python3 -c '
import os
from socket import *
port = 10000
for family, address in (AF_INET, "10.77.0.2"), (AF_INET6, "fd77::2"), (AF_INET6, "::ffff:10.77.0.2"):
    for kind in [SOCK_STREAM, SOCK_DGRAM] * 200:
        port += 1
        if not (pid := os.fork()):
            own = socket(family, kind)
            own.connect_ex((address, port)) if kind == SOCK_STREAM else own.sendto(b"x", (address, port))
            os._exit(0)
        os.wait()
        print(port, pid)'"#,
    );
    let connections = watcher.all("connection");
    assert_eq!((found(&connections), connections.len()), (truth(&printed), 1200));
    assert!(connections.iter().all(|line| line["attributed_by"] == "ebpf"), "{}", connections[0]);
}

#[test]
fn a_thread_a_namespace_or_a_reused_port_does_not_hide_the_process() {
    let Some(lab) = Lab::new() else { return };
    let watcher = lab.watch("--all");
    let printed = lab.client.run(
        r#"node -e 'console.log(2001, process.pid); net.connect(2001, "10.77.0.2").on("error", () => {})'
        python3 -c '
import os, socket, threading
def connect():
    open(f"/proc/self/task/{threading.get_native_id()}/comm", "w").write("renamed")
    socket.socket().connect_ex(("10.77.0.2", 2002))
threading.Thread(target=connect).start()
print(2002, os.getpid())'
        unshare --pid --fork sh -c 'read pid _ < /proc/self/stat; echo 2003 $pid; exec curl -qs 10.77.0.2:2003' || true
        unshare --net sh -c 'ip link set lo up; echo 2004 $$; exec curl -qs 127.0.0.1:2004' || true
        for port in 2005 2006; do
            sh -c "echo $port \$\$; exec curl -qs --local-port 5000 10.77.0.2:$port" || true
        done"#,
    );
    assert_eq!(found(&watcher.all("connection")), truth(&printed));
}

#[test]
fn a_connection_open_at_the_start_has_its_owner_and_an_outsider_is_unseen() {
    let Some(lab) = Lab::new() else { return };
    let mut client = lab.client.start(
        r"exec 3<> /dev/tcp/10.77.0.2/443; echo ready; read -r
        printf 'GET / HTTP/1.1\r\nHost: early.example\r\n\r\n' >&3; read -r",
    );
    let mut watcher = lab.watch("--all");
    lab.client.command("curl").args(["-qs", "10.77.0.2:2001"]).status().unwrap();
    writeln!(client.0.stdin.as_ref().unwrap()).unwrap();
    let line = watcher.next("connection");
    let fields = json!([line["host"], line["pid"], line["attributed_by"]]);
    assert_eq!(fields, json!(["early.example", client.0.id(), "procfs"]));
    client.0.kill().unwrap();
    assert_eq!(watcher.all("connection").len(), 1);
}

#[test]
fn a_bulk_upload_is_measured_and_a_later_request_on_it_is_named() {
    let Some(lab) = Lab::new() else { return };
    let _sink = lab.server.start(SINK);
    let watcher = lab.watch("--all");
    lab.client.run(
        r#"python3 -c '
import fcntl, socket, termios, time
own = socket.create_connection(("10.77.0.2", 80))
own.sendall(b"PUT / HTTP/1.1\r\nHost: a.example\r\n\r\n" + bytes(50_000_000))
while any(fcntl.ioctl(own, termios.TIOCOUTQ, bytes(4))): time.sleep(0.01)
own.sendall(b"GET / HTTP/1.1\r\nHost: b.example\r\n\r\n")
own.shutdown(socket.SHUT_WR)
own.recv(1)'"#,
    );
    let hosts: Vec<_> = watcher.all("connection").iter().map(|line| line["host"].clone()).collect();
    assert_eq!(hosts, ["a.example", "b.example"]);
    let sent = lab.events("connections").iter().map(|sum| sum["bytes_sent"].as_u64()).sum();
    assert_eq!(Some(50_000_070), sent);
}

#[test]
fn an_interface_that_comes_and_goes_is_watched() {
    let Some(lab) = Lab::new() else { return };
    lab.client.run("ip link add late type veth peer name later");
    let mut watchers = ["", "--interface late"].map(|only| lab.watch(&format!("--all {only}")));
    for port in [2001, 2002] {
        lab.client.run(&format!(
            "ip link del late; ip link add late type veth peer name later; ip addr add 10.78.0.1/24 dev late
             ip link set late up; ip link set later up
             echo x > /dev/udp/10.78.0.2/{port}"
        ));
        watchers
            .iter_mut()
            .for_each(|watcher| assert_eq!(watcher.next("connection")["port"], port));
    }
    lab.client.run("echo x > /dev/udp/192.0.2.9/9");
    assert_eq!(watchers.map(|watcher| watcher.all("connection").len()), [3, 2]);
}

#[test]
fn without_ebpf_it_says_so_and_finds_the_owner_of_a_lasting_socket() {
    let Some(lab) = Lab::new() else { return };
    let mut watcher = lab.watch_cgroup(WITHOUT_EBPF, "--all --agent local");
    assert!(watcher.greeting.contains("sock_diag") && watcher.greeting.contains("CAP_BPF"));
    let client = lab.client.start(
        r#"exec python3 -uc '
from socket import *
mapped = socket(AF_INET6)
mapped.setblocking(False)
mapped.connect_ex(("::ffff:192.0.2.9", 443))
(unconnected := socket(AF_INET, SOCK_DGRAM)).sendto(b"x", ("192.0.2.9", 9))
print("ready")
input()'"#,
    );
    for _ in 0..2 {
        let line = watcher.next("connection");
        assert_eq!(
            json!([line["pid"], line["attributed_by"]]),
            json!([client.0.id(), "sock_diag"])
        );
    }
}

#[test]
fn a_server_in_the_cgroup_is_not_a_client() {
    let Some(lab) = Lab::new() else { return };
    let watcher = lab.watch("--all");
    let _server = lab.client.start(
        r#"exec python3 -uc '
from socket import *
listener, datagrams = create_server(("", 40000)), socket(AF_INET, SOCK_DGRAM)
datagrams.bind(("", 5000))
print("ready")
datagrams.sendto(*datagrams.recvfrom(9))
listener.accept()[0].sendall(b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n")'"#,
    );
    lab.server.run(
        "exec 3<> /dev/udp/10.77.0.1/5000; echo x >&3; head -c1 <&3; cat < /dev/tcp/10.77.0.1/40000",
    );
    assert_eq!(watcher.all("connection"), [] as [Value; 0]);
}

#[test]
fn a_redirected_flow_has_the_destination_that_was_asked_for() {
    let Some(lab) = Lab::new() else { return };
    let query = lab.scratch.path().join("query");
    std::fs::write(&query, dns_query(1, "data.example")).unwrap();
    lab.client.run(
        r#"PATH=$PATH:/usr/sbin nft 'table ip nat { chain out { type nat hook output priority 0
            udp dport 53 dnat to 127.0.0.11:5300; tcp dport 80 dnat to 10.77.0.2:443; }; }'"#,
    );
    let mut watcher = lab.watch("--all");
    lab.client.run(&format!(
        r#"python3 -c 'from socket import *
socket(AF_INET, SOCK_DGRAM).sendto(open("{}", "rb").read(), ("127.0.0.11", 53))'"#,
        query.display()
    ));
    assert_eq!(watcher.next("lookup")["host"], "data.example");
    lab.curl("--header 'Host: a.example' http://192.0.2.9/");
    let line = watcher.next("connection");
    assert_eq!(
        json!([line["host"], line["ip"], line["port"]]),
        json!(["a.example", "192.0.2.9", 80])
    );
}

#[test]
fn what_is_cut_from_a_nameless_bulk_flow_is_counted_and_is_no_fault() {
    let Some(lab) = Lab::new() else { return };
    let _sink = lab.server.start(SINK);
    let watcher = lab.watch("--learn");
    lab.client.run(
        r#"python3 -c '
import random
from socket import *
random.seed(1)
own = socket(AF_INET, SOCK_DGRAM)
for _ in range(500): own.sendto(random.randbytes(1200), ("192.0.2.9", 443))
own = create_connection(("10.77.0.2", 80))
own.sendall(b"\0" + random.randbytes(999_999))
own.shutdown(SHUT_WR)
own.recv(1)'"#,
    );
    let (code, summary, _) = watcher.stop(Signal::TERM);
    assert_eq!((code, &summary["learned"]), (Some(0), &json!(2)), "{summary}");
    let sent = lab.events("connections").iter().map(|sum| sum["bytes_sent"].as_u64()).sum();
    assert_eq!(Some(1_600_000), sent);
}

#[test]
fn a_ping_or_a_raw_socket_does_not_hide_the_process() {
    let Some(lab) = Lab::new() else { return };
    lab.client.run("echo 0 65535 > /proc/sys/net/ipv4/ping_group_range");
    let watcher = lab.watch("");
    let pid = lab.client.run(
        r#"python3 -c '
import os, struct
from socket import *
data = b"x" * 1000
echo = lambda kind: struct.pack("!BBHHH", kind, 0, 0, 7, 1) + data
socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP).sendto(echo(8), ("192.0.2.1", 0))
connected = socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP)
connected.connect(("192.0.2.1", 1025))
connected.sendto(echo(8), ("192.0.2.2", 0))
socket(AF_INET, SOCK_RAW, IPPROTO_ICMP).sendto(echo(8), ("192.0.2.3", 0))
socket(AF_INET, SOCK_RAW, IPPROTO_UDP).sendto(struct.pack("!4H", 40000, 9, 1008, 0) + data, ("192.0.2.4", 0))
socket(AF_INET6, SOCK_DGRAM, IPPROTO_ICMPV6).sendto(echo(128), ("fd77::2", 0))
print(os.getpid(), end="")'"#,
    );
    let mut seen: Vec<_> = (watcher.all("novel").iter())
        .map(|line| {
            format!("{} {} {}", line["endpoint"].as_str().unwrap(), line["pid"], line["bytes_sent"])
        })
        .collect();
    seen.sort();
    let endpoints = [
        "192.0.2.1:0/icmp",
        "192.0.2.2:0/icmp",
        "192.0.2.3:0/icmp",
        "192.0.2.4:9/udp",
        "[fd77::2]:0/icmp",
    ];
    assert_eq!(seen, endpoints.map(|endpoint| format!("{endpoint} {pid} 1000")));
}
