//! Starts a command as the user behind sudo.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use rustix::thread::clear_ambient_capability_set;
use uzers::os::unix::UserExt;

use crate::Child;
use crate::privileges::Account;

/// Starts it with none of this process's privileges. `cgroup` is the `cgroup.procs` file of the cgroup to start it in.
pub fn start_as_invoker(
    program: &OsStr,
    arguments: &[OsString],
    cgroup: Option<File>,
) -> io::Result<Child> {
    let mut command = Command::new(program);
    command.args(arguments);
    let account = Account::behind_sudo();
    if let Some(account) = &account {
        restore_environment(&mut command, account.uid.as_raw());
    }
    let prepare = move || {
        if let Some(cgroup) = &cgroup {
            rustix::io::write(cgroup, b"0")?;
        }
        clear_ambient_capability_set()?;
        account.as_ref().map_or(Ok(()), Account::assume)
    };
    // SAFETY: between fork and exec, `prepare` only makes system calls on values that were built
    // beforehand. It neither allocates nor takes a lock.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(prepare)
    };
    Child::start(&mut command)
}

/// Undoes what sudo set for root. What sudo removed is gone, unless it was run with `-E`.
fn restore_environment(command: &mut Command, uid: u32) {
    for name in ["SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME", "SUDO_COMMAND", "MAIL"] {
        command.env_remove(name);
    }
    let user = uzers::get_user_by_uid(uid);
    let name = user.as_ref().map(|user| user.name().into()).or_else(|| env::var_os("SUDO_USER"));
    for variable in ["USER", "LOGNAME"] {
        command.env(variable, name.clone().unwrap_or_else(|| uid.to_string().into()));
    }
    let roots_home = uzers::get_user_by_uid(0).map(|root| root.home_dir().as_os_str().to_owned());
    if env::var_os("HOME").is_none_or(|home| Some(home) == roots_home) {
        command.env("HOME", user.as_ref().map_or(Path::new("/"), |user| user.home_dir()));
        command.envs(user.as_ref().map(|user| ("SHELL", user.shell())));
    }
    let runtime = format!("/run/user/{uid}");
    if Path::new(&runtime).is_dir() {
        command.env("XDG_RUNTIME_DIR", runtime);
    }
}
