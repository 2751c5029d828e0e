//! The policy alone. No test here opens a socket or asks a real resolver.

mod addresses;
mod lists;

use sigilo_http::{Policy, Verdict};

fn code(verdict: Verdict) -> &'static str {
    verdict.passed().map_or_else(|refusal| refusal.code(), |_| "allowed")
}

#[track_caller]
fn assert_hosts(policy: &Policy, tool: Option<&str>, expected: &str, hosts: &str) {
    for host in hosts.split_whitespace() {
        assert_eq!(code(policy.judge_url(&format!("http://{host}/"), tool)), expected, "{host}");
    }
}
