//! `mcp wrap --egress-proxy`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::stored::columns;
use crate::{SIGILO, Scratch, Server, configured, events};

const NOTICE: &str = r#"{"jsonrpc":"2.0","method":"notifications/ready"}"#;
const EMPTY: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

fn wrap(scratch: &Scratch, command: &[&str]) -> Command {
    let flags = "mcp wrap --name hr --agent bot --egress-proxy --";
    let mut wrap = scratch.program(SIGILO, flags.split(' ').chain(command.iter().copied()));
    wrap.env("HOME", scratch.path(""));
    wrap
}

#[test]
fn the_servers_requests_are_judged_under_the_guards_run() {
    let scratch = configured("[watch]\nlearn_for = \"0s\"\n");
    let (server, forbidden) = (Server::allowed(), Server::forbidden());
    let script = format!(
        "env > env; curl -qs http://api.localhost:{}/; curl -qsf https://{}/; exit 7",
        server.port(),
        forbidden.address()
    );
    let mut command = wrap(&scratch, &["sh", "-c", &script]);
    let mut guard = command.envs([("NO_PROXY", "*"), ("no_proxy", "*")]).spawn().unwrap();
    let _open = guard.stdin.take();
    let mut origin = server.accept();
    origin.hear("GET / HTTP/1.1\r\n").say(EMPTY);
    let output = guard.wait_with_output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(log.contains("refused") && log.contains("novel high"), "{log}");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(7), 0));
    forbidden.assert_unvisited();

    let variables = fs::read_to_string(scratch.path("env")).unwrap();
    let value = |name: &str| variables.lines().find_map(|line| line.strip_prefix(name));
    assert!(value("HTTPS_PROXY=").is_some() && value("HTTPS_PROXY=") == value("http_proxy="));
    assert_eq!(value("NODE_USE_ENV_PROXY="), Some("1"));
    let run = value("SIGILO_RUN=").unwrap();
    let recorded = events(&scratch, "outbound,novel,connections");
    assert!(recorded.len() >= 4);
    let whose = columns(&recorded, "agent server run");
    assert_eq!(whose, json!(vec![["bot", "hr", run]; recorded.len()]));
}

#[test]
fn a_launchers_registry_is_open_only_until_the_server_speaks() {
    let (scratch, registry) = (configured("allow = []\n"), Server::forbidden());
    let (url, other) = (format!("http://{}/", registry.address()), Server::forbidden());
    scratch.write(".npmrc", format!("; mine\r\nregistry = {url}\r\n"));
    let fetch = "curl -qs -o /dev/null -w '%{http_code} ' >> codes";
    let script = format!(
        "#!/bin/sh\n{fetch} {url}; {fetch} {}; echo '{NOTICE}'; read -r line; {fetch} {url}\n",
        other.address()
    );
    scratch.write("bin/npx", script);
    fs::set_permissions(scratch.path("bin/npx"), fs::Permissions::from_mode(0o755)).unwrap();

    let mut guard = wrap(&scratch, &["bin/npx", "-y", "hr-mcp@1.0.0"]).spawn().unwrap();
    let (mut input, mut origin) = (guard.stdin.take().unwrap(), registry.accept());
    origin.hear("GET / HTTP/1.1\r\n").say(EMPTY);
    BufReader::new(guard.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    writeln!(input, "{NOTICE}").unwrap();
    assert!(guard.wait().unwrap().success());
    assert_eq!(fs::read_to_string(scratch.path("codes")).unwrap(), "200 403 403 ");
    [registry, other].into_iter().for_each(Server::assert_unvisited);
}
