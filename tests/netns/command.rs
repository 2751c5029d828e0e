//! `watch -- CMD`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sigilo_egress::owners::Cgroup;

use crate::lab::Lab;

fn watch(lab: &Lab, script: &str) -> Command {
    let mut command = lab.sigilo(&[], "watch --json --agent job -- bash -c");
    command.arg(script);
    command
}

fn novel(stderr: &[u8]) -> Vec<Value> {
    let lines = stderr.lines().filter_map(|line| serde_json::from_str(&line.unwrap()).ok());
    lines.filter(|line: &Value| line["type"] == "novel").collect()
}

#[test]
fn the_status_is_the_commands_unless_it_succeeds_and_something_is_novel() {
    let Some(lab) = Lab::new() else { return };
    let send = "echo x > /dev/udp/192.0.2.9/9";
    for (script, code) in
        [("true", 0), (send, 1), (&format!("{send}; exit 7"), 7), ("kill -KILL $$", 137)]
    {
        let output = watch(&lab, &format!("echo own; {script}")).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(code), &b"own\n"[..]));
        assert_eq!(novel(&output.stderr).len(), usize::from(script.contains(send)));
    }
    let output = lab.sigilo(&[], "watch -- no-such-program").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot run no-such-program"));
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn a_signal_is_passed_on_and_what_it_causes_is_watched() {
    let Some(lab) = Lab::new() else { return };
    let script =
        "trap 'echo x > /dev/udp/192.0.2.9/9; exit 3' TERM; echo $$; while sleep 0.05; do :; done";
    let mut child =
        watch(&lab, script).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), novel(&output.stderr)[0]["pid"].to_string()), (Some(3), pid));
}

#[test]
fn what_outlives_the_command_is_watched_and_then_ended_with_its_cgroup() {
    let Some(lab) = Lab::new() else { return };
    let script = "sed -n s/^0:://p /proc/self/cgroup
        (setsid bash -c 'echo $$; sleep 0.3; echo x > /dev/udp/192.0.2.9/9; exec sleep 600' &)";
    let output = watch(&lab, script).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let (cgroup, pid) = printed.trim().split_once('\n').unwrap();
    let line = &novel(&output.stderr)[0];
    assert_eq!(json!([line["agent"], line["pid"].to_string()]), json!(["job", pid]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("ending 1 program"));
    assert!(cgroup.contains("sigilo-") && Cgroup::find(Path::new(cgroup)).is_err());
}

#[test]
fn the_sender_is_named_though_it_at_once_runs_another_program() {
    let Some(lab) = Lab::new() else { return };
    let output = watch(&lab, "echo x > /dev/udp/192.0.2.9/9; exec sleep 0.2").output().unwrap();
    assert_eq!(novel(&output.stderr)[0]["process"], "bash");
}

#[test]
fn without_cgroups_a_commands_descendants_are_followed() {
    let Some(lab) = Lab::new() else { return };
    let hide = r#"umount --all --types cgroup2; exec "$@""#;
    let launcher = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", hide, "sh"];
    let mut command = lab.sigilo(&launcher, "watch --json -- bash -c");
    command.arg("echo $$; exec 3> /dev/udp/192.0.2.9/9; echo x >&3; sleep 2; true");
    let output = command.output().unwrap();
    let line = &novel(&output.stderr)[0];
    assert_eq!(format!("{}\n", line["pid"]).as_bytes(), output.stdout, "{output:?}");
    assert_eq!(line["attributed_by"], "sock_diag");
}

#[test]
fn without_ebpf_a_sender_that_is_not_found_fails_the_gate_until_its_endpoint_is_accepted() {
    let Some(lab) = Lab::new() else { return };
    let run = || {
        let mut command =
            lab.sigilo(crate::owners::WITHOUT_EBPF, "watch --agent job -- python3 -c");
        let raw = "from socket import *; socket(AF_INET, SOCK_RAW, 17).sendto(bytes([99, 0, 0, 9, 0, 9, 0, 0, 1]), ('192.0.2.9', 0))";
        command.arg(raw).output().unwrap()
    };
    let output = run();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && stderr.contains("192.0.2.9:9/udp"), "{output:?}");
    assert_eq!(lab.events("gap")[0]["cause"], "unattributed");
    assert!(lab.sigilo(&[], "baseline accept --agent job 192.0.2.9").status().unwrap().success());
    assert_eq!(run().status.code(), Some(0));
}
