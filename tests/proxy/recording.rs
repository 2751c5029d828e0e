//! The ledger and the baseline.

use serde_json::json;

use crate::stored::columns;
use crate::{Running, SIGILO, Server, Wire, configured, events};

fn send(proxy: &Running, host: &str, server: &Server, text: &str) {
    let (mut client, mut origin) = Wire::tunnel(proxy, host, server);
    client.say(text);
    origin.hear(text);
}

#[test]
fn a_server_learns_and_then_a_new_host_is_novel_once() {
    let (scratch, server) = (configured(""), Server::allowed());
    let flags = "--agent bot --server hr --json";
    let proxy = Running::proxy(&scratch, flags);
    send(&proxy, "known.localhost", &server, "12345");
    assert!(proxy.stop().contains(r#""type":"learned""#));
    assert!(scratch.program(SIGILO, ["baseline", "lock"]).output().unwrap().status.success());

    let proxy = Running::proxy(&scratch, flags);
    for host in ["known.localhost", "new.localhost", "NEW.localhost."] {
        send(&proxy, host, &server, "1234567");
    }
    assert_eq!(proxy.stop().matches(r#""type":"novel""#).count(), 1);
    let run = events(&scratch, "start")[1]["run"].clone();
    assert_eq!(
        columns(&events(&scratch, "novel"), "agent server run host ip reason attributed_by"),
        json!([["bot", "hr", run, "new.localhost", "127.0.0.1", "new_domain", "proxy"]])
    );
    let sums = events(&scratch, "connections");
    let total = |field: &str| -> u64 {
        let ours = sums.iter().filter(|sum| sum["run"] == run && sum["host"] == "new.localhost");
        ours.map(|sum| sum[field].as_u64().unwrap()).sum()
    };
    assert_eq!((total("count"), total("bytes_sent")), (2, 14));
    let life = events(&scratch, "start,alive,stop,watching");
    assert!(life.iter().all(|event| event["what"] == "proxy"), "{life:?}");
    assert_eq!(life.last().unwrap()["type"], "stop");
}

#[test]
fn a_flood_of_refusals_is_masked_counted_and_bounded() {
    let (scratch, forbidden) = (configured(""), Server::forbidden());
    let mut proxy = Running::proxy(&scratch, "");
    let output = proxy.child.stdout.take().unwrap();
    let printed = std::thread::spawn(|| std::io::read_to_string(output).unwrap());
    for number in 0..2000 {
        let url = format!("http://ana:tigre42@{}/{number}?cpf=529.982.247-25", forbidden.address());
        Wire::to(proxy.address).say(&format!("GET {url} HTTP/1.1\r\n\r\n")).hear("HTTP/1.1 403 ");
    }
    drop(proxy);
    let (stored, printed) = (events(&scratch, "outbound"), printed.join().unwrap());
    assert_eq!(stored.iter().map(|event| event["count"].as_u64().unwrap()).sum::<u64>(), 2000);
    assert!(stored.len() < 1000 && printed.lines().count() == stored.len());
    for text in [json!(stored).to_string(), printed] {
        assert!(text.contains("/0?cpf=[CPF]") && text.contains("not_public"));
        assert!(!text.contains("982.247") && !text.contains("tigre42"));
    }
    assert!(events(&scratch, "novel,connections").is_empty());
    forbidden.assert_unvisited();
}

#[test]
fn a_tools_list_refuses_unless_it_is_previewed() {
    let scratch = configured("[http.tool.docs]\nallow = [\"docs.localhost\"]\n");
    let server = Server::allowed();
    send(&Running::proxy(&scratch, "--tool docs --report-only"), "other.localhost", &server, "a");
    let proxy = Running::proxy(&scratch, "--tool docs");
    let connect = format!("CONNECT other.localhost:{} HTTP/1.1\r\n\r\n", server.port());
    Wire::to(proxy.address).say(&connect).hear("HTTP/1.1 403 ");
    proxy.stop();
    assert_eq!(
        columns(&events(&scratch, "outbound"), "decision reason tool"),
        json!([["reported", "not_allowed", "docs"], ["refused", "not_allowed", "docs"]])
    );
    server.assert_unvisited();
}
