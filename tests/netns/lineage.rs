//! What the hooks say of a process and its ancestors.

use std::io::Write;
use std::sync::Arc;
use std::thread;

use sigilo_egress::capture::{Progress, Seen, Source};
use sigilo_egress::owners::{Cgroup, Hooks, Reach};
use sigilo_egress::process::Process;

use crate::lab::Lab;

const SEND: &str = "echo x > /dev/udp/192.0.2.9/9";

fn attach(lab: &Lab) -> Hooks {
    Hooks::attach(&Reach::Cgroup(Cgroup::find(lab.cgroup()).unwrap()), None).unwrap()
}

fn read(hooks: &mut Hooks, senders: &mut Vec<Arc<Process>>) -> Progress {
    let mut keep = |seen: Seen<'_>| {
        if let Seen::Opened(opened) = seen {
            senders.push(opened.process);
        }
    };
    hooks.read_owned(&mut keep).unwrap()
}

fn senders(mut hooks: Hooks) -> Vec<Arc<Process>> {
    let mut senders = Vec::new();
    hooks.stop();
    while read(&mut hooks, &mut senders) != Progress::Ended {}
    senders
}

fn names(process: &Process) -> Vec<&str> {
    process.lineage().map(|it| it.arguments.first().map_or("", String::as_str)).collect()
}

#[test]
fn a_process_that_has_ended_is_described_as_proc_did_up_to_the_edge_of_the_cgroup() {
    let Some(lab) = Lab::new() else { return };
    let hooks = attach(&lab);
    let script = format!(
        "{SEND}; echo $$ $PPID $(cut -d' ' -f22 /proc/$$/stat) $(stat -Lc %i /proc/$$/ns/pid) \
         $(readlink /proc/$$/exe) $(sed -n s/^0:://p /proc/$$/cgroup)"
    );
    let file = lab.scratch.path().join("script");
    std::fs::write(&file, script).unwrap();
    let printed = lab.client.run(&format!("bash {} '' 'two words'; true", file.display()));
    let process = senders(hooks).remove(0);
    let Process { pid, start, inner, executable, cgroup, arguments, parent, .. } = &*process;
    let parent = parent.as_ref().unwrap();
    let described = format!("{pid} {} {start} {} {executable} {cgroup}\n", parent.pid, inner.0);
    assert_eq!(described, printed);
    assert_eq!(arguments, &["bash", file.to_str().unwrap(), "", "two words"]);
    assert_eq!((&parent.executable, &parent.parent), (executable, &None));
}

#[test]
fn a_detached_process_belongs_to_what_started_it_even_if_that_has_ended() {
    let Some(lab) = Lab::new() else { return };
    let mut hooks = attach(&lab);
    let gate = lab.scratch.path().join("gate").display().to_string();
    let mut agent = lab.client.start(&format!(
        r#"mkfifo {gate}; exec -a agent bash -c '
        (setsid bash -c "read -r < {gate}; {SEND}; echo > {gate}.done" &); echo ready; read -r'"#
    ));
    lab.client.run(&format!("mkfifo {gate}.done"));
    read(&mut hooks, &mut Vec::new());
    writeln!(agent.0.stdin.as_ref().unwrap()).unwrap();
    agent.0.wait().unwrap();
    lab.client.run(&format!("echo > {gate}; read -r < {gate}.done"));
    let process = senders(hooks).remove(0);
    assert_eq!(names(&process), ["bash", "agent"]);
    assert_eq!(process.parent.as_ref().unwrap().pid, agent.0.id());
}

#[test]
fn a_number_that_is_used_again_is_another_process() {
    let Some(lab) = Lab::new() else { return };
    let mut hooks = attach(&lab);
    let script = format!(
        "unshare --pid --fork --mount-proc bash -ec 'for name in first second; do
            echo 99 > /proc/sys/kernel/ns_last_pid; (exec -a $name bash -c \"{SEND}\")
        done'"
    );
    let mut found = Vec::new();
    thread::scope(|scope| {
        let client = scope.spawn(|| lab.client.run(&script));
        while !client.is_finished() {
            read(&mut hooks, &mut found);
        }
    });
    found.extend(senders(hooks));
    let inside: Vec<_> = found.iter().map(|process| (names(process)[0], process.inner.1)).collect();
    assert_eq!(inside, [("first", 100), ("second", 100)]);
    assert!(found[0].pid != found[1].pid && found[0].parent == found[1].parent);
}
