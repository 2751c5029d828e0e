//! Watching processes: the host's, a cgroup's or one command's.

mod supervisor;

use anyhow::Context as _;
use sigilo_egress::Scope;
use sigilo_egress::owners::{Cgroup, Reach};
use sigilo_monitor::linux::open_source;
pub use supervisor::{is_supervisor, let_command_run, supervise};

use super::{Args, Input, failure};
use crate::output::warn;

pub fn open_input(args: &Args) -> anyhow::Result<Input> {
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
    let source = open_source(&args.interface, reach, warn).with_context(|| failure(args))?;
    Ok(Input { source, scope, place: format!("{what} on {}", args.interface) })
}
