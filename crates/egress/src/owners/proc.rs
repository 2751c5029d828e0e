//! What `/proc` says of processes and their sockets.

use std::io::Read;
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;

use foldhash::{HashMap, HashSet};
use procfs::net::TcpState;
use procfs::process::{FDTarget, Process as Entry};

use super::Reach;
use super::lineage::{Described, Identity};
use crate::Transport;
use crate::process::Process;

/// As much as the hooks read.
const ARGUMENT_BYTES: u64 = 3072;
const MOST_GENERATIONS: usize = 64;

/// The local end, the remote one and the transport.
pub(super) type Ends = (SocketAddr, SocketAddr, Transport);

pub(super) fn ticks(nanoseconds: u64) -> u64 {
    nanoseconds / (1_000_000_000 / procfs::ticks_per_second())
}

/// `None` if it has ended or is out of reach. The entry stays that of one process, even if its
/// number is used again.
pub(super) fn describe(pid: u32, reach: &Reach) -> Option<Described> {
    let entry = entry(pid).filter(|entry| is_within(entry, reach))?;
    let (stat, status) = (entry.stat().ok()?, entry.status().ok()?);
    let namespace = entry.open_relative("ns/pid").ok().and_then(|file| file.metadata().ok());
    let inner_pid = status.nspid.and_then(|pids| pids.last().copied()).unwrap_or(stat.pid);
    let executable = entry.exe().unwrap_or_default();
    let process = Process {
        pid,
        start: stat.starttime,
        inner: (namespace.map_or(0, |namespace| namespace.ino()), inner_pid as u32),
        uid: status.ruid,
        leads_session: stat.session == stat.pid,
        cgroup: cgroup_of(&entry).unwrap_or_default().into(),
        executable: executable.to_string_lossy().trim_end_matches(" (deleted)").into(),
        directory: entry.cwd().unwrap_or_default().to_string_lossy().into(),
        arguments: arguments_of(&entry)?,
        parent: None,
    };
    let parent = self::entry(stat.ppid as u32).filter(|parent| is_within(parent, reach));
    let parent = parent.as_ref().and_then(identity_of).filter(|it| it.start <= stat.starttime);
    Some(Described { process, parent, program: None })
}

pub(super) fn identify(pid: u32) -> Option<Identity> {
    identity_of(&entry(pid)?)
}

pub(super) fn arguments(identity: Identity) -> Option<Vec<String>> {
    arguments_of(&entry(identity.pid).filter(|entry| identity_of(entry) == Some(identity))?)
}

pub(super) fn split_arguments(bytes: &[u8]) -> Vec<String> {
    // A program that sets its title pads it with NULs.
    let text = String::from_utf8_lossy(bytes);
    text.trim_end_matches('\0').split_terminator('\0').map(String::from).collect()
}

pub(super) fn cgroup_of(entry: &Entry) -> Option<String> {
    Some(entry.cgroups().ok()?.into_iter().find(|cgroup| cgroup.hierarchy == 0)?.pathname)
}

#[derive(Default)]
pub(super) struct Holders {
    /// Of several that hold a socket, the oldest: the others inherited it.
    pub by_inode: HashMap<u64, Identity>,
    /// No process kept its descriptors from us.
    pub is_whole: bool,
}

pub(super) fn holders(reach: &Reach) -> Holders {
    let mut holders = Holders { is_whole: true, ..Holders::default() };
    for entry in within(reach) {
        let Some(identity) = identity_of(&entry) else { continue };
        let descriptors = entry.fd();
        holders.is_whole &= descriptors.is_ok() && entry.exe().is_ok();
        for descriptor in descriptors.into_iter().flatten().flatten() {
            if let FDTarget::Socket(inode) = descriptor.target {
                let holder = holders.by_inode.entry(inode).or_insert(identity);
                *holder = identity.min(*holder);
            }
        }
    }
    holders
}

/// The connections that are open now, in any network namespace, and who holds each.
pub(super) fn open_connections(reach: &Reach) -> HashMap<Ends, Identity> {
    let (holders, mut namespaces) = (holders(reach).by_inode, HashSet::default());
    let mut connections = HashMap::default();
    for entry in within(reach) {
        let namespace = entry.open_relative("ns/net").ok().and_then(|file| file.metadata().ok());
        if !namespace.is_some_and(|namespace| namespaces.insert(namespace.ino())) {
            continue;
        }
        let tcp: Vec<_> = [entry.tcp(), entry.tcp6()].into_iter().flatten().flatten().collect();
        let listening = tcp.iter().filter(|socket| socket.state == TcpState::Listen);
        let served: HashSet<_> = listening.map(|socket| socket.local_address.port()).collect();
        let tcp = tcp.iter().filter(|socket| !served.contains(&socket.local_address.port()));
        let tcp = tcp.map(|it| (it.local_address, it.remote_address, Transport::Tcp, it.inode));
        let udp = [entry.udp(), entry.udp6()].into_iter().flatten().flatten();
        let udp = udp.map(|it| (it.local_address, it.remote_address, Transport::Udp, it.inode));
        connections.extend(tcp.chain(udp).filter_map(|(local, remote, transport, inode)| {
            Some(((unmapped(local), unmapped(remote), transport), *holders.get(&inode)?))
        }));
    }
    connections
}

pub(super) fn pids(reach: &Reach) -> impl Iterator<Item = u32> {
    within(reach).map(|entry| entry.pid as u32)
}

/// The processes that are out of reach.
pub(super) fn outsiders(reach: &Reach) -> Vec<Process> {
    let outside = within(&Reach::Host).filter(|entry| !is_within(entry, reach));
    outside.filter_map(|entry| Some(describe(entry.pid as u32, &Reach::Host)?.process)).collect()
}

pub(super) fn unmapped(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

fn within(reach: &Reach) -> Box<dyn Iterator<Item = Entry> + '_> {
    if let Reach::Cgroup(cgroup) = reach {
        return Box::new(cgroup.members().into_iter().filter_map(entry));
    }
    let all = procfs::process::all_processes().into_iter().flatten().flatten();
    Box::new(all.filter(|entry| is_within(entry, reach)))
}

fn is_within(entry: &Entry, reach: &Reach) -> bool {
    let parent_of = |entry: &Entry| Some(entry.stat().ok()?.ppid as u32);
    match reach {
        Reach::Host => true,
        Reach::Cgroup(cgroup) => cgroup_of(entry).is_some_and(|name| cgroup.holds(&name)),
        Reach::Descendants(root) => {
            std::iter::successors(parent_of(entry), |&pid| parent_of(&self::entry(pid)?))
                .take(MOST_GENERATIONS)
                .any(|ancestor| ancestor == *root)
        }
    }
}

fn entry(pid: u32) -> Option<Entry> {
    Entry::new(pid.try_into().ok()?).ok()
}

fn identity_of(entry: &Entry) -> Option<Identity> {
    Some(Identity { pid: entry.pid as u32, start: entry.stat().ok()?.starttime })
}

fn arguments_of(entry: &Entry) -> Option<Vec<String>> {
    let mut bytes = Vec::new();
    entry.open_relative("cmdline").ok()?.take(ARGUMENT_BYTES).read_to_end(&mut bytes).ok()?;
    Some(split_arguments(&bytes))
}
