//! The names that join events from different parts of Sigilo.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use serde::{Deserialize, Serialize};

/// Who an event is about. Cloning it is cheap.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Origin {
    /// `$SIGILO_MACHINE`, or else the host's name.
    pub machine: Arc<str>,
    /// The agent, or MCP client, on whose behalf it happened. Absent if it is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<Arc<str>>,
    /// The MCP server's name. Absent if the event is about no server, or about one that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<Arc<str>>,
    /// One launch of a server; see [`run_of`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Arc<str>>,
    /// The container's id, or `$SIGILO_CONTAINER`. Absent if no container was detected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Arc<str>>,
}

impl Origin {
    /// This machine, and the container if there is one.
    pub fn here() -> Self {
        static CONTAINER: LazyLock<Option<Arc<str>>> = LazyLock::new(|| {
            container_id(&fs::read_to_string("/proc/self/mountinfo").ok()?).map(Arc::from)
        });
        Self {
            machine: variable("SIGILO_MACHINE")
                .unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into()),
            container: variable("SIGILO_CONTAINER").or_else(|| CONTAINER.clone()),
            ..Self::default()
        }
    }

    /// This process as a run of its own.
    pub fn this_run() -> Self {
        // Without procfs nobody else can derive the name, so it only has to be unique.
        let run =
            run_of("self").unwrap_or_else(|| format!("r{:016x}", crate::key::random_number()));
        Self { run: Some(run.into()), ..Self::here() }
    }

    /// This process as the server `name`. Under a wrapper it takes the wrapper's names instead, so that their events join.
    pub fn of_server(name: &str) -> Self {
        let own = Self::this_run();
        Self {
            agent: variable("SIGILO_AGENT"),
            server: variable("SIGILO_SERVER").or(Some(name.into())),
            run: variable("SIGILO_RUN").or(own.run),
            ..own
        }
    }

    /// What a wrapper exports to its child for [`of_server`](Self::of_server).
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let named = [
            ("SIGILO_AGENT", &self.agent),
            ("SIGILO_SERVER", &self.server),
            ("SIGILO_RUN", &self.run),
        ];
        named.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }
}

/// The run that a process (a pid, or `self`) stands for: boot id, pid namespace, its pid there, and its start in
/// clock ticks. It reads the same from inside the process's container and from the host.
pub fn run_of(process: &str) -> Option<String> {
    let read = |name: &str| fs::read_to_string(format!("/proc/{process}/{name}")).ok();
    let namespace = fs::read_link(format!("/proc/{process}/ns/pid")).ok()?;
    let namespace = namespace.to_str()?.strip_prefix("pid:[")?.strip_suffix(']')?;
    let (status, stat) = (read("status")?, read("stat")?);
    let pid =
        status.lines().find_map(|line| line.strip_prefix("NSpid:"))?.split_whitespace().last()?;
    // The command's name, in parentheses, may hold anything; the start time is the 20th field after it.
    let start = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?;
    run_named(namespace.parse().ok()?, pid.parse().ok()?, start.parse().ok()?)
}

/// What [`run_of`] gives for a process of this boot, which may have ended.
pub fn run_named(namespace: u64, pid: u32, start: u64) -> Option<String> {
    static BOOT: LazyLock<Option<String>> = LazyLock::new(|| {
        Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.replace('-', ""))
    });
    Some(format!("b{}n{namespace}p{pid}t{start}", BOOT.as_ref()?.get(..16)?))
}

/// Where the guard of this run has its proxy, if the port is free, so that `watch` can derive that too. It is
/// above the ports that Linux hands out.
pub fn proxy_address(run: &str) -> SocketAddr {
    let hash = run.bytes().fold(0, |hash, byte| (hash * 13 + u16::from(byte)) % 4517);
    (Ipv4Addr::LOCALHOST, 61_000 + hash).into()
}

/// The innermost container id in a path, such as a cgroup's `/system.slice/docker-ID.scope`.
pub fn container_in(path: &str) -> Option<&str> {
    let is_id = |part: &&str| part.len() == 64 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    path.rsplit(['/', '-', '.', ':']).find(is_id)
}

/// Runtimes mount `/etc/hostname` from a folder named after the container, or in Kubernetes after the pod's sandbox.
fn container_id(mounts: &str) -> Option<&str> {
    let mut sources = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(3);
        fields.next().filter(|_| fields.next() == Some("/etc/hostname"))
    });
    container_in(sources.next()?)
}

fn variable(name: &str) -> Option<Arc<str>> {
    env::var(name).ok().filter(|value| !value.is_empty()).map(Arc::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_runs_containers_is_not_one() {
        let id = "0f".repeat(32);
        let inside = format!(
            "71 60 8:1 /var/lib/docker/containers/{id}/hostname /etc/hostname rw - ext4 /dev/sda1 rw\n"
        );
        let outside =
            format!("90 25 0:51 / /var/lib/docker/containers/{id}/mounts/shm rw - tmpfs shm rw\n");
        assert_eq!([container_id(&inside), container_id(&outside)], [Some(id.as_str()), None]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_run_has_one_name_from_inside_and_outside() {
        let own = Origin::this_run().run.unwrap();
        assert_eq!(run_of(&std::process::id().to_string()).as_deref(), Some(&*own));
        assert!(own.contains(&format!("p{}t", std::process::id())));
    }
}
