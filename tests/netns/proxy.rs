//! `watch` beside a guard's own proxy.

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::stored::columns;

#[test]
fn what_passes_a_guards_proxy_is_raised_once_and_what_goes_round_it_is_seen() {
    let Some(lab) = Lab::new() else { return };
    let home = lab.scratch.path();
    let config = "[http]\nallow_private = [\"10.77.0.2\"]\n[watch]\nlearn_for = \"0s\"\n";
    std::fs::write(home.join("sigilo.toml"), config).unwrap();
    let watcher = lab.watch("");
    // In turn: a connection that asks the proxy nothing, a request that passes, one that is refused, and a direct one.
    lab.client.run(&format!(
        r#"export SIGILO_HOME='{}'; mkfifo "$SIGILO_HOME/input"
        '{}' mcp wrap --name hr --egress-proxy <> "$SIGILO_HOME/input" -- bash -c '
            : <> /dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}
            curl -qs https://10.77.0.2/
            curl -qs https://10.77.0.2:444/
            curl -qs --noproxy "*" --resolve direct.example:443:10.77.0.2 https://direct.example/
            true'"#,
        home.display(),
        env!("CARGO_BIN_EXE_sigilo")
    ));
    let sorted = |mut alerts: Vec<Value>| {
        alerts.sort_by_key(|alert| alert["endpoint"].to_string());
        alerts
    };
    assert_eq!(
        columns(&sorted(watcher.all("novel")), "endpoint server proxied"),
        json!([["10.77.0.2:443/tcp", "hr", true], ["direct.example:443/tcp", "hr", null]])
    );
    let novel = sorted(lab.events("novel"));
    assert_eq!(
        columns(&novel, "endpoint named_by"),
        json!([["10.77.0.2:443/tcp", "proxy"], ["direct.example:443/tcp", "sni"]])
    );
    assert_eq!(novel[0]["run"], novel[1]["run"]);
    let sums = lab.events("connections");
    assert_eq!(sums.iter().map(|sum| sum["count"].as_u64().unwrap()).sum::<u64>(), 2, "{sums:#?}");
}
