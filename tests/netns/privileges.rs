//! What the monitor and the command may do once the capture is open.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use crate::lab::Lab;

const NOBODY: u32 = 65534;
const SEND: &str = "echo x > /dev/udp/192.0.2.9/9";

fn assert_powerless(status: &str, uid: u32) {
    assert!(status.contains(&format!("Uid:\t{uid}\t{uid}\t{uid}\t{uid}\n")), "{status}");
    for set in ["CapPrm", "CapEff", "CapAmb"] {
        assert!(status.contains(&format!("{set}:\t0000000000000000\n")), "{status}");
    }
}

fn assert_all_owned_by(path: &Path, uid: u32) {
    assert_eq!(fs::metadata(path).unwrap().uid(), uid, "{}", path.display());
    for entry in fs::read_dir(path).into_iter().flatten() {
        assert_all_owned_by(&entry.unwrap().path(), uid);
    }
}

#[test]
fn every_thread_runs_as_the_homes_owner_with_no_capability() {
    // Searching lets the service reach a binary that was built in root's home.
    let granted = "+bpf,+perfmon,+net_admin,+dac_read_search";
    let (inherited, ambient) =
        (format!("--inh-caps={granted}"), format!("--ambient-caps={granted}"));
    let service =
        ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", &inherited, &ambient];
    for (launcher, uid) in [(&[][..], 0), (&[], NOBODY), (&service, NOBODY)] {
        let Some(lab) = Lab::new() else { return };
        chown(lab.scratch.path(), Some(uid), None).unwrap();
        let watcher = lab.watch_cgroup(launcher, "--agent job --learn");
        assert!(!watcher.greeting.contains("sock_diag"), "{}", watcher.greeting);
        for thread in fs::read_dir(format!("/proc/{}/task", watcher.pid())).unwrap() {
            assert_powerless(
                &fs::read_to_string(thread.unwrap().path().join("status")).unwrap(),
                uid,
            );
        }
        lab.client.run(SEND);
        assert_eq!(watcher.all("learned").len(), 1);
        assert_all_owned_by(lab.scratch.path(), uid);
    }
}

#[test]
fn under_sudo_the_command_and_the_files_in_the_users_folder_are_the_users() {
    let Some(lab) = Lab::new() else { return };
    let project = tempfile::tempdir().unwrap();
    chown(project.path(), Some(NOBODY), None).unwrap();
    let mut command = lab.sigilo(&[], "watch --learn --baseline known.txt --output out -- bash -c");
    command
        .arg(format!("{SEND}; echo \"$USER ${{SUDO_UID-unset}}\"; id -G; cat /proc/self/status"));
    command.env("SUDO_UID", "65534").env("SUDO_GID", "65534").env("USER", "root");
    let output = command.current_dir(project.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.starts_with("nobody unset\n65534\n"), "{printed}");
    assert_powerless(&printed, NOBODY);
    assert!(fs::read_to_string(project.path().join("known.txt")).unwrap().contains("192.0.2.9"));
    assert_all_owned_by(project.path(), NOBODY);
    assert_all_owned_by(lab.scratch.path(), 0);
}
