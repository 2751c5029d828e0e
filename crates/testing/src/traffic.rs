//! Invented traffic.

use sigilo_egress::synthetic::{ACK, QuicClient, Side, Traffic, client_hello};

const HOSTS: u32 = 500;

/// Every connection has its own lookup, address and two-packet hello, and every fourth is QUIC.
pub fn invent(connections: u32, replies: usize) -> Traffic {
    let mut traffic = Traffic::default();
    for index in 0..connections {
        let name = format!("api.vendor-{}.example", index % HOSTS);
        let address = format!("198.18.{}.{}", index / 250, index % 250);
        traffic.look_up(&name, &[(&name, &address)]);
        if index % 4 == 0 {
            let [client, server] = traffic.session(&address, 443).ends;
            let id = u64::from(index).to_be_bytes();
            for initial in QuicClient::new(1, &id).hello(&client_hello(&name)) {
                traffic.datagram(client, server, &initial);
            }
            for _ in 0..replies {
                traffic.datagram(server, client, &[0x47; 1100]);
                traffic.datagram(client, server, &[0x47; 32]);
            }
            continue;
        }
        let mut session = traffic.connect(&address, 443);
        traffic.send(&mut session, Side::Client, &client_hello(&name));
        for _ in 0..replies {
            traffic.send(&mut session, Side::Server, &[0x17; 1100]);
            traffic.segment(&mut session, Side::Client, ACK, &[]);
        }
        traffic.close(&mut session);
    }
    traffic
}
