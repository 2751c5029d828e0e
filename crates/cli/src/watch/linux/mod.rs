//! Watching processes: the host's, a cgroup's or one command's.

mod enclosure;
mod invoker;
mod privileges;
mod supervisor;

use std::fs;

use anyhow::Context as _;
pub use privileges::{create_for_folder_owner, drop_privileges};
use sigilo_egress::Scope;
use sigilo_egress::capture::{Interface, Source};
use sigilo_egress::owners::{Cgroup, Hooks, OnlyInterface, Reach, SockDiag};
pub use supervisor::{is_supervisor, let_command_run, supervise};

use super::{Args, Lookout, failure};
use crate::output::note;

pub fn open_lookout(args: &Args) -> anyhow::Result<Lookout> {
    let (reach, scope, what) = match &args.cgroup {
        Some(path) => {
            let cgroup = Cgroup::find(path)
                .with_context(|| format!("cannot watch the cgroup {}", path.display()))?;
            let name = cgroup.name().to_string_lossy().into_owned();
            (Reach::Cgroup(cgroup), Scope::Cgroup(name.as_str().into()), name)
        }
        None if args.command.is_empty() => {
            (Reach::Host, Scope::Agents, "this host's agents".into())
        }
        None => {
            let (reach, parent) = supervisor::reach_of_command()?;
            (reach, Scope::Command { parent }, "the command".into())
        }
    };
    let source = open_source(args, reach).with_context(|| failure(args))?;
    Ok(Lookout { source, scope, place: format!("{what} on {}", args.interface) })
}

fn open_source(args: &Args, reach: Reach) -> anyhow::Result<Box<dyn Source>> {
    let only = OnlyInterface::named(&args.interface)?;
    let hooks = match matches!(reach, Reach::Host) && is_in_a_network_apart() {
        true => {
            Err("eBPF would also see outside this network namespace, unless --cgroup is given"
                .into())
        }
        false => Hooks::attach(&reach, only).map_err(|error| error.to_string()),
    };
    match hooks {
        Ok(hooks) => {
            if let Some(error) = hooks.loses_orphans() {
                note(format_args!(
                    "a detached process cannot be traced to what started it: perf events: {error}"
                ));
            }
            Ok(Box::new(hooks))
        }
        Err(reason) => {
            let interface = Interface::open(&args.interface)?;
            note(format_args!(
                "finding owners with sock_diag, which misses those of short connections: {reason}"
            ));
            Ok(Box::new(SockDiag::new(interface, reach)))
        }
    }
}

/// As under `ip netns exec`, where the rest of the machine is not what the user means to watch.
fn is_in_a_network_apart() -> bool {
    let [first, own] = ["1", "self"].map(|pid| fs::read_link(format!("/proc/{pid}/ns/net")).ok());
    first.is_some() && first != own
}
