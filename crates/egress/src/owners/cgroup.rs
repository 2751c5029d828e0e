//! Finds a cgroup in the cgroup2 hierarchy, wherever that is mounted.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use procfs::process::Process;

use super::proc::cgroup_of;

#[derive(Clone, Debug)]
pub struct Cgroup {
    folder: PathBuf,
    name: PathBuf,
    id: u64,
}

impl Cgroup {
    pub fn root() -> io::Result<Self> {
        let (point, name) = mounts()?.swap_remove(0);
        Self::at(point, name)
    }

    /// The one that this process is in.
    pub fn own() -> io::Result<Self> {
        let name = Process::myself().ok().as_ref().and_then(cgroup_of);
        Self::find(Path::new(&name.ok_or_else(unmounted)?))
    }

    /// `path` is its folder, or its name from the root, such as `/system.slice/agent.service`.
    pub fn find(path: &Path) -> io::Result<Self> {
        let (mounts, name) = (mounts()?, Path::new("/").join(path));
        let named = mounts.iter().filter_map(|(point, root)| {
            fs::canonicalize(point.join(name.strip_prefix(root).ok()?)).ok()
        });
        let mut folders = fs::canonicalize(path).into_iter().chain(named).filter(|it| it.is_dir());
        let found = folders.find_map(|folder| {
            let name = mounts
                .iter()
                .find_map(|(point, root)| Some(root.join(folder.strip_prefix(point).ok()?)))?;
            Some((folder, name))
        });
        let (folder, name) = found.ok_or_else(|| {
            let root = mounts[0].0.display();
            let remedy = "the `0::` line of /proc/PID/cgroup names a process's";
            io::Error::new(io::ErrorKind::NotFound, format!("{root} has no such cgroup; {remedy}"))
        })?;
        Self::at(folder, name)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// From the root of the hierarchy.
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub(super) fn id(&self) -> u64 {
        self.id
    }

    pub(super) fn holds(&self, name: &str) -> bool {
        Path::new(name).starts_with(&self.name)
    }

    /// The processes in it and in the cgroups below it.
    pub fn members(&self) -> Vec<u32> {
        let (mut folders, mut members) = (vec![self.folder.clone()], Vec::new());
        while let Some(folder) = folders.pop() {
            let listed = fs::read_to_string(folder.join("cgroup.procs")).unwrap_or_default();
            members.extend(listed.lines().filter_map(|pid| pid.parse::<u32>().ok()));
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(below.map(|entry| entry.path()));
        }
        // One in a pid namespace that cannot be seen from here is listed as 0.
        members.retain(|&pid| pid != 0);
        members
    }

    fn at(folder: PathBuf, name: PathBuf) -> io::Result<Self> {
        Ok(Self { id: fs::metadata(&folder)?.ino(), folder, name })
    }
}

/// Where the hierarchy is mounted, and from which cgroup down. There is at least one.
fn mounts() -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let all = Process::myself().and_then(|own| own.mountinfo()).map_err(io::Error::other)?;
    let unified = all.into_iter().filter(|mount| mount.fs_type == "cgroup2");
    let mounts: Vec<_> = unified.map(|mount| (mount.mount_point, mount.root.into())).collect();
    if mounts.is_empty() { Err(unmounted()) } else { Ok(mounts) }
}

fn unmounted() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "cgroup2 is not mounted")
}
