use rustix::process::{Pid, Signal, kill_process};

use crate::{Running, SIGILO, configured, events};

#[test]
fn a_hang_up_ends_the_run_in_order() {
    let scratch = configured("");
    let words = ["--default-signal=HUP", SIGILO, "proxy", "--listen", "0"];
    let mut proxy = Running::announced(&mut scratch.program("env", words));
    kill_process(Pid::from_child(&proxy.child), Signal::HUP).unwrap();
    assert!(proxy.child.wait().unwrap().success());
    assert_eq!(events(&scratch, "stop").len(), 1);
}

#[test]
fn under_nohup_a_hang_up_ends_neither_sigilo_nor_its_command() {
    let scratch = configured("");
    let script = "kill -HUP $PPID $$; sleep 0.2; echo still here";
    let output =
        scratch.program("nohup", [SIGILO, "redact", "--", "sh", "-c", script]).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"still here\n"[..]));
}

#[test]
fn under_nohup_a_command_that_listens_for_a_hang_up_gets_it() {
    let scratch = configured("");
    let script = "$SIG{HUP} = sub { print 'reloaded'; exit }; kill HUP, getppid; sleep 60";
    let words = [SIGILO, "redact", "--", "perl", "-e", script];
    assert_eq!(scratch.program("nohup", words).output().unwrap().stdout, b"reloaded");
}
