//! Two invented mornings of an agent on 10.0.0.5. The addresses are reserved for documentation.

use std::time::Duration;

use sigilo_egress::synthetic::Traffic;

/// Each file's name and contents.
pub fn samples() -> [(&'static str, Vec<u8>); 2] {
    let (mut monday, mut tuesday) = (Traffic::default(), Traffic::default());
    tuesday.now += Duration::from_secs(24 * 3600);
    usual_work(&mut monday, 10);
    // The same names, now at other addresses, and one request to a stranger.
    usual_work(&mut tuesday, 80);
    tuesday.visit("collect.unknown-party.example", "203.0.113.66");
    [("usual.pcap", monday.to_pcap()), ("novel.pcap", tuesday.to_pcap())]
}

fn usual_work(traffic: &mut Traffic, host_number: u8) {
    traffic.visit("api.model-vendor.example", &format!("192.0.2.{host_number}"));
    traffic.visit("hr.acme.example", &format!("192.0.2.{}", host_number + 1));

    let (name, edge) = ("files.acme.example", format!("edge-{host_number}.cdn.example"));
    let address = format!("198.51.100.{host_number}");
    traffic.look_up(name, &[(name, &edge), (&edge, &address)]);
    let request = format!("GET /handbook.pdf HTTP/1.1\r\nHost: {name}\r\n\r\n");
    traffic.exchange(&address, 80, request.as_bytes());

    // This protocol does not say where it is going, so only DNS can name it.
    traffic.look_up("db.acme.example", &[("db.acme.example", "10.0.0.20")]);
    traffic.exchange("10.0.0.20", 5432, &[0, 0, 0, 8, 0, 3, 0, 0]);
    traffic.now += Duration::from_secs(30);
}
