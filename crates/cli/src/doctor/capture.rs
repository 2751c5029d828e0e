//! Whether `sigilo watch` could capture, judged from capabilities and kernel features. Nothing is opened or attached.

pub use platform::{ebpf, packets};

use super::Finding;

#[cfg(target_os = "linux")]
mod platform {
    use std::path::Path;
    use std::{env, fs};

    use rustix::fs::{StatVfsMountFlags, statvfs};
    use rustix::thread::{
        CapabilitySet, capabilities, capability_is_in_bounding_set, no_new_privs,
    };
    use sigilo_egress::owners::{Cgroup, Hooks};

    use super::Finding;

    const FOR_PACKETS: [(CapabilitySet, &str); 1] = [(CapabilitySet::NET_RAW, "NET_RAW")];
    const FOR_EBPF: [(CapabilitySet, &str); 3] = [
        (CapabilitySet::BPF, "BPF"),
        (CapabilitySet::PERFMON, "PERFMON"),
        (CapabilitySet::NET_ADMIN, "NET_ADMIN"),
    ];
    const FALLBACK: &str = "`watch` would miss who made short connections";

    pub fn packets() -> anyhow::Result<Finding> {
        if !capabilities(None)?.effective.contains(CapabilitySet::NET_RAW) {
            return grant(
                "capturing packets takes CAP_NET_RAW, which this process lacks",
                &FOR_PACKETS,
            );
        }
        Ok(match is_in_user_namespace()? {
            true => Finding::unknown(
                "CAP_NET_RAW is held in a user namespace, where it covers only that namespace's own network",
                "try `sigilo watch -- true`",
            ),
            false => Finding::ok("CAP_NET_RAW is held"),
        })
    }

    pub fn ebpf() -> anyhow::Result<Finding> {
        let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
        let lockdown = fs::read_to_string("/sys/kernel/security/lockdown").unwrap_or_default();
        let (lack, fix) = if is_too_old(&release) {
            ("Linux is older than 5.8", "boot a newer kernel")
        } else if !Path::new("/sys/kernel/btf/vmlinux").try_exists()? {
            (
                "the kernel offers no BTF",
                "boot one that was built with CONFIG_DEBUG_INFO_BTF, with /sys mounted",
            )
        } else if Cgroup::root().is_err() {
            (
                "cgroup2 is not mounted",
                "boot with systemd.unified_cgroup_hierarchy=1, or mount it: mount -t cgroup2 none /sys/fs/cgroup",
            )
        } else if lockdown.contains("[confidentiality]") {
            ("the kernel's lockdown forbids reading its memory", "boot with lockdown=integrity")
        } else if is_in_user_namespace()? {
            (
                "eBPF cannot be loaded from a user namespace",
                "run `watch` on the host, with --cgroup for this container",
            )
        } else if !Hooks::is_permitted() {
            let message = format!(
                "eBPF takes CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN; without them {FALLBACK}"
            );
            return grant(&message, &FOR_EBPF);
        } else {
            return Ok(Finding::ok(format!(
                "Linux {} has BTF and cgroup2, and the capabilities are held",
                release.trim()
            )));
        };
        Ok(Finding::problem(format!("{lack}, so {FALLBACK}"), fix))
    }

    fn grant(message: &str, needed: &[(CapabilitySet, &str)]) -> anyhow::Result<Finding> {
        let is_possible = |capability| capability_is_in_bounding_set(capability).unwrap_or(false);
        let barred: Vec<_> = needed
            .iter()
            .filter(|it| !is_possible(it.0))
            .map(|it| format!("--cap-add {}", it.1))
            .collect();
        if !barred.is_empty() {
            let fix = format!(
                "start the container with {}, or widen the unit's CapabilityBoundingSet",
                barred.join(" ")
            );
            return Ok(Finding::problem(message, fix));
        }
        let (program, service) =
            (env::current_exe()?, "run `watch` under sudo or as the sigilo-watch service");
        if no_new_privs()? || statvfs(&program)?.f_flag.contains(StatVfsMountFlags::NOSUID) {
            return Ok(Finding::problem(message, service));
        }
        // Each setcap replaces the last, and a program with a capability outside the bounding set does not start.
        let all = FOR_PACKETS.iter().chain(&FOR_EBPF).filter(|it| is_possible(it.0));
        let names: Vec<_> = all.map(|it| format!("cap_{}", it.1.to_lowercase())).collect();
        let fix = format!("{service}, or let everybody who can run this file watch the host");
        Ok(Finding::problem(message, fix)
            .run_on(&format!("sudo setcap {}=ep", names.join(",")), &program))
    }

    fn is_in_user_namespace() -> std::io::Result<bool> {
        match fs::read_to_string("/proc/self/uid_map") {
            // A kernel that was built without them.
            Err(_) if Path::new("/proc/self/status").exists() => Ok(false),
            map => Ok(!map?.split_whitespace().eq(["0", "0", "4294967295"])),
        }
    }

    fn is_too_old(release: &str) -> bool {
        let numbers = release
            .split(|letter: char| !letter.is_ascii_digit())
            .map_while(|part| part.parse::<u32>().ok());
        numbers.take(2).lt([5, 8])
    }

    #[test]
    fn versions_are_compared_as_numbers() {
        let releases = ["4.19.0-26-amd64", "5.4.0", "5.8.0", "5.10.0+", "6.1-rc1\n", "10.0.1"];
        assert_eq!(releases.map(is_too_old), [true, true, false, false, false, false]);
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use rustix::fs::{Access, access};

    use super::Finding;

    pub fn packets() -> anyhow::Result<Finding> {
        Ok(match access("/dev/bpf0", Access::READ_OK) {
            Ok(()) => Finding::ok("/dev/bpf0 may be read"),
            Err(_) => Finding::problem(
                "capturing packets takes the right to read /dev/bpf0",
                "run `watch` under sudo",
            ),
        })
    }

    pub fn ebpf() -> anyhow::Result<Finding> {
        Ok(Finding::note("only Linux has eBPF, so `watch` names no processes here"))
    }
}
