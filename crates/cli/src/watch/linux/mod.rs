//! Watching processes: the host's, a cgroup's or one command's.

mod supervisor;

use std::os::unix::process::parent_id;

use anyhow::Context as _;
use sigilo_egress::owners::{Cgroup, Reach};
use sigilo_egress::{Scope, Who};
use sigilo_model::launcher;
use sigilo_monitor::linux::open_source;
pub use supervisor::{is_supervisor, let_command_run, supervise};

use super::{Args, Input, failure};
use crate::Context;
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
        None => (supervisor::reach_of_command()?, Scope::Agents, "the command".into()),
    };
    let source = open_source(&args.interface, reach, warn).with_context(|| failure(args))?;
    Ok(Input { source, scope, place: format!("{what} on {}", args.interface) })
}

/// Apart from the input, since masking the command's name may write to the home.
pub fn scope_of_command(args: &Args, context: &Context) -> anyhow::Result<Option<Scope>> {
    if args.command.is_empty() {
        return Ok(None);
    }
    let words: Vec<_> = args.command.iter().map(|word| word.to_string_lossy()).collect();
    let name = Who::called(&context.redactor()?.redact(&launcher::parse(&words).name));
    Ok(Some(Scope::Command { parent: parent_id(), name }))
}
