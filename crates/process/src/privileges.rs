//! Gives up what opening the capture needed, before any packet is parsed.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;
use std::{env, io, path};

use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use sigilo_core::Home;

/// For `/proc/PID/fd`.
const READING_PROC: CapabilitySet = CapabilitySet::SYS_PTRACE.union(CapabilitySet::DAC_READ_SEARCH);
/// For replacing a file in another account's folder, and leaving it theirs.
const WRITING_FOR_OTHERS: CapabilitySet =
    CapabilitySet::DAC_OVERRIDE.union(CapabilitySet::CHOWN).union(CapabilitySet::FOWNER);

pub(crate) struct Account {
    pub uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
}

/// Root becomes the owner of the home, so that what it writes there stays theirs.
///
/// `baseline` is a file outside the home that may have to be replaced, and `will_write` says that it is to be made.
/// Call it before any thread is started.
pub fn give_up(baseline: Option<&Path>, will_write: bool, needs_proc: bool) -> io::Result<()> {
    // These calls change only the calling thread, and those that it starts later.
    let threads = fs::read_dir("/proc/self/task").map_or(1, Iterator::count);
    if threads != 1 {
        return Err(io::Error::other(format!("{threads} threads are running")));
    }
    let mut kept = if needs_proc { READING_PROC } else { CapabilitySet::empty() };
    let mut account = None;
    if geteuid().is_root() {
        let home = Home::locate().ok();
        let home = home.as_ref().map(Home::path);
        account = home.and_then(owned_by_a_user).map(|home| Account::new(home.uid(), home.gid()));
        let is_among_users = |path| existing(path).iter().any(|found| found.uid() != 0);
        if account.is_none() && home.into_iter().chain(baseline).any(is_among_users) {
            kept |= WRITING_FOR_OTHERS;
            if let Some(path) = baseline.filter(|_| will_write) {
                create_for_folder_owner(path);
            }
        }
    }
    keep_only(kept, account)
}

/// Where root is about to write a new file in a user's folder, makes it theirs first.
pub fn create_for_folder_owner(path: &Path) {
    // Whatever goes wrong here is reported by the write that follows.
    if let Some(folder) = owned_by_a_user(path).filter(|_| geteuid().is_root())
        && let Ok(file) = File::create_new(path)
    {
        let _ = fchown(file, Some(folder.uid()), Some(folder.gid()));
    }
}

impl Account {
    /// The user who ran sudo, if this is root on their behalf.
    pub fn behind_sudo() -> Option<Self> {
        let id = |name| env::var(name).ok()?.parse::<u32>().ok().filter(|&id| id != u32::MAX);
        let uid = id("SUDO_UID").filter(|&uid| uid != 0 && geteuid().is_root())?;
        Some(Self::new(uid, id("SUDO_GID").unwrap_or(uid)))
    }

    /// Makes only system calls, so it may run between fork and exec.
    pub fn assume(&self) -> io::Result<()> {
        thread::set_thread_groups(&self.groups)?;
        thread::set_thread_res_gid(self.gid, self.gid, self.gid)?;
        Ok(thread::set_thread_res_uid(self.uid, self.uid, self.uid)?)
    }

    /// `gid` serves if the account has no entry of its own.
    fn new(uid: u32, gid: u32) -> Self {
        let user = uzers::get_user_by_uid(uid);
        let gid = user.as_ref().map_or(gid, uzers::User::primary_group_id);
        let groups = user.and_then(|user| user.groups()).unwrap_or_default();
        let groups = groups.iter().map(|group| Gid::from_raw(group.gid())).collect();
        Self { uid: Uid::from_raw(uid), gid: Gid::from_raw(gid), groups }
    }
}

fn keep_only(kept: CapabilitySet, account: Option<Account>) -> io::Result<()> {
    let held = thread::capabilities(None)?;
    let may_switch = held.effective.contains(CapabilitySet::SETUID | CapabilitySet::SETGID);
    if let Some(account) = account.filter(|_| may_switch) {
        thread::set_keep_capabilities(true)?;
        account.assume()?;
    }
    let kept = kept & held.permitted;
    // An empty inheritable set empties the ambient one too.
    let inheritable = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable },
    )?;
    // Otherwise root would get everything back by running a program.
    Ok(thread::set_no_new_privs(true)?)
}

/// The path, or the folder that it would be made in, if that is not root's.
fn owned_by_a_user(path: &Path) -> Option<Metadata> {
    existing(path).into_iter().next().filter(|found| found.uid() != 0)
}

/// Those that exist of the path and the folders above it, nearest first.
fn existing(path: &Path) -> Vec<Metadata> {
    let path = fs::canonicalize(path).or_else(|_| path::absolute(path)).unwrap_or_default();
    path.ancestors().filter_map(|path| fs::metadata(path).ok()).collect()
}
