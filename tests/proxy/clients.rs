//! curl, Python and Node.

use crate::{Running, Server, configured, events};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/proxy");
const PYTHON: &str = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], b'hello').read().decode(), end='')";

#[test]
fn real_clients_reach_the_allowed_server_and_not_the_forbidden_one() {
    let (scratch, forbidden) = (configured(""), Server::forbidden());
    let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.pem \
                   -out tls.pem -subj /CN=test -addext subjectAltName=DNS:api.localhost";
    assert!(scratch.program("openssl", certify.split(' ')).output().unwrap().status.success());
    let (script, node) = (format!("{HERE}/origin.py"), format!("{HERE}/client.mjs"));
    let plain = Running::announced(&mut scratch.program("python3", [&script]));
    let secure = Running::announced(&mut scratch.program("python3", [&script, "tls.pem"]));
    let proxy = Running::proxy(&scratch, "");
    let run = |words: &[&str], url: &str| {
        let mut command = scratch.program(words[0], &words[1..]);
        for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
            command.env(name, format!("http://{}", proxy.address));
        }
        command.envs(
            ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map(|it| (it, "tls.pem")),
        );
        command.env("NODE_USE_ENV_PROXY", "1").env_remove("no_proxy").env_remove("NO_PROXY");
        command.arg(url).output().unwrap()
    };

    for client in
        [&["curl", "-qfsS", "-d", "hello"][..], &["python3", "-c", PYTHON], &["node", &node]]
    {
        for (scheme, origin) in [("http", &plain), ("https", &secure)] {
            let output =
                run(client, &format!("{scheme}://api.localhost:{}/", origin.address.port()));
            assert_eq!(output.stdout, b"hello", "{client:?} {output:?}");
            let output = run(client, &format!("{scheme}://{}/", forbidden.address()));
            assert!(!output.status.success(), "{client:?} {output:?}");
        }
    }
    let redirect = format!("http://{}/?http://{}/", plain.address, forbidden.address());
    assert!(run(&["curl", "-qsL"], &redirect).stdout.starts_with(b"sigilo proxy: the host is at"));
    forbidden.assert_unvisited();
    proxy.stop();
    let decisions = events(&scratch, "outbound");
    let count = |decision: &str| -> u64 {
        let alike = decisions.iter().filter(|event| event["decision"] == decision);
        alike.map(|event| event["count"].as_u64().unwrap()).sum()
    };
    assert_eq!((count("allowed"), count("refused")), (7, 7));
}
