//! DNS messages and TLS hellos.

use std::net::IpAddr;

/// A ClientHello the size of a post-quantum one, with its name after the key share.
pub fn client_hello(name: &str) -> Vec<u8> {
    let extension = |kind: u8, body: &[u8]| [&[0, kind], &sized(body)[..]].concat();
    let key_share = [&[0x11, 0xec], &sized(&[0x5a; 1216])[..]].concat();
    let server_name = [&[0], &sized(name.as_bytes())[..]].concat();
    let extensions = [
        extension(51, &sized(&key_share)),
        extension(21, &[0; 200]),
        extension(0, &sized(&server_name)),
        extension(43, &[2, 3, 4]),
    ];
    let (version, random, no_session, no_compression) = ([3, 3], [7; 32], [0], [1, 0]);
    let (suites, extensions) = (sized(&[0x13, 0x01]), sized(&extensions.concat()));
    let body = [&version[..], &random, &no_session, &suites, &no_compression, &extensions].concat();
    [&[22, 3, 1], &sized(&[&[1, 0], &sized(&body)[..]].concat())[..]].concat()
}

pub fn dns_query(id: u16, name: &str) -> Vec<u8> {
    let header = [id, 0x0100, 1, 0, 0, 0].map(u16::to_be_bytes);
    [header.as_flattened(), &dns_name(name), &[0, 1, 0, 1]].concat()
}

/// Each record gives a name an address, or else makes it an alias of another name.
pub fn dns_response(id: u16, name: &str, records: &[(&str, &str)]) -> Vec<u8> {
    let mut message = dns_query(id, name);
    message[2..4].copy_from_slice(&[0x81, 0x80]);
    message[7] = records.len() as u8;
    for (owner, value) in records {
        let (kind, data) = match value.parse() {
            Ok(IpAddr::V4(address)) => (1, address.octets().to_vec()),
            Ok(IpAddr::V6(address)) => (28, address.octets().to_vec()),
            Err(_) => (5, dns_name(value)),
        };
        message.extend([dns_name(owner), vec![0, kind, 0, 1, 0, 0, 0, 60], sized(&data)].concat());
    }
    message
}

/// The bytes after their length, as TLS and DNS over TCP frame them.
pub fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

fn dns_name(name: &str) -> Vec<u8> {
    let labels = name.split('.').chain([""]);
    labels.flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes())).collect()
}
