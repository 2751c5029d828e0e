//! Places each process under its nearest agent or server.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use sigilo_core::{AgentRule, container_in, proxy_address, run_named};
use sigilo_model::launcher::{self, Registry, Target};

use super::attribution::{UNNAMED, printable};
use super::catalog::{self, Catalog, Rule};
use super::launches::{Launched, Launches};
use super::program::Program;
use super::{Attribution, Sender, Sends};
use crate::hosts::Mask;
use crate::process::{Opened, Process};
use crate::recent::Recent;
use crate::{Owner, Role, Scope, Transport, Vantage, Who};

/// Beyond this, a chain keeps its first process and its last ones.
const LONGEST_CHAIN: usize = 12;

pub(crate) struct Family {
    catalog: Catalog,
    mask: Mask,
    /// The place of a process with no parent.
    top: Place,
    /// The pid above the watched command. What lies above that is none of its business.
    boundary: Option<u32>,
    /// By the address of a process, which is kept so that the address is not used again.
    places: Recent<usize, (Arc<Process>, Place)>,
    pub launches: Launches,
}

#[derive(Clone, Default)]
struct Place {
    standing: Standing,
    /// `None` for a process that is not watched.
    agent: Option<Who>,
    /// Whether the user named the agent for all that is here, whatever it is recognised as.
    is_named: bool,
    server: Option<Who>,
    /// Who started the owner, unless a guard or a person did.
    sponsor: Option<Owner>,
    browses: bool,
    detaches_commands: bool,
    /// It is in a session that such an agent began for a command.
    is_command: bool,
    /// Whether the process is a server, or one of the steps that start it.
    is_launch: bool,
    /// Whether its children are such steps too.
    launches_children: bool,
    run: Option<Arc<str>>,
    chain: Vec<Arc<str>>,
    /// The pid of the guard that runs a proxy for it, and where that listens.
    proxy: Option<(u32, SocketAddr)>,
}

#[derive(Clone, Default, PartialEq)]
enum Standing {
    /// Whatever it starts is the same as itself, unless recognised.
    #[default]
    Plain,
    /// An agent by this rule, which starts servers and tools.
    Agent(String),
    /// Such as `npx`: the server's run is still to begin.
    Launcher,
    Guarded {
        is_mcp: bool,
    },
}

impl Family {
    pub fn new(vantage: &Vantage, mask: Mask) -> Self {
        let (boundary, command) = match &vantage.scope {
            Scope::Command { parent, name } => (Some(*parent), Some(name.clone())),
            _ => (None, None),
        };
        let (is_named, agent) = (vantage.agent.is_some(), vantage.agent.clone().or(command));
        Self {
            catalog: Catalog::new(Vec::new()),
            mask,
            top: Place { is_named, agent, ..Place::default() },
            boundary,
            places: Recent::new(448),
            launches: Launches::new(),
        }
    }

    pub fn recognise(&mut self, rules: Vec<AgentRule>) {
        self.catalog = Catalog::new(rules);
        self.places.remove_if(|_| true);
    }

    pub fn notice(&mut self, process: &Arc<Process>) {
        self.place(process);
    }

    /// `outsiders` is asked only after the launch of an agent that may have a daemon.
    pub fn find_daemons(&mut self, outsiders: impl FnOnce() -> Vec<Process>) {
        self.launches.find_daemons(&self.catalog, outsiders);
    }

    /// `None` if the socket is no agent's.
    pub fn sender(&mut self, opened: &Opened) -> Option<Arc<Sender>> {
        let Place { agent, server, sponsor, browses, run, chain, proxy, .. } =
            self.place(&opened.process);
        // This goes no further than the guard, whose own connection onward is the one to judge.
        if opened.transport == Transport::Tcp
            && proxy.is_some_and(|(_, at)| at == opened.destination)
        {
            return None;
        }
        let owner = Owner { agent: agent?, server };
        let process = Attribution {
            pid: opened.process.pid,
            process: chain.last()?.clone(),
            attributed_by: opened.method,
            role: owner.role(),
            run,
            container: container_in(&opened.process.cgroup).map(Arc::from),
            chain,
            browses,
            sends: if owner.role() == Role::Tool {
                catalog::sends(&opened.process)
            } else {
                Sends::Unknown
            },
            sponsor,
            is_proxy: proxy.is_some_and(|(guard, _)| guard == opened.process.pid),
        };
        Some(Arc::new(Sender { owner, process: process.into(), source: opened.source }))
    }

    fn place(&mut self, process: &Arc<Process>) -> Place {
        let address = |process: &Arc<Process>| Arc::as_ptr(process).addr();
        let (mut place, mut unplaced) = (self.top.clone(), Vec::new());
        let lineage = std::iter::successors(Some(process), |process| process.parent.as_ref());
        for ancestor in lineage.take_while(|ancestor| Some(ancestor.pid) != self.boundary) {
            if let Some((_, known)) = self.places.get(&address(ancestor)) {
                place = known.clone();
                break;
            }
            unplaced.push(ancestor);
        }
        for process in unplaced.into_iter().rev() {
            let program = Program::of(process);
            place = self.below(place, &program);
            self.note_container(&place, &program);
            self.note_launch(&place, process, &program);
            self.places.insert(address(process), (process.clone(), place.clone()));
        }
        place
    }

    fn below(&self, mut place: Place, program: &Program<'_>) -> Place {
        let Process { inner: (namespace, pid), start, .. } = *program.process;
        let own_run = || run_named(namespace, pid, start).filter(|_| namespace != 0).map(Arc::from);
        if !place.is_named
            && self.boundary.is_none()
            && let Some(rule) = self.catalog.umbrella(program)
        {
            place = Place { is_named: true, ..self.first_of(rule, None) };
        }
        let rule = self.catalog.identify(program);
        let is_guarded = matches!(place.standing, Standing::Guarded { .. });
        // A command cannot get back into its agent's session, whatever it is called.
        let is_command = matches!(place.standing, Standing::Agent(_))
            && place.detaches_commands
            && program.process.leads_session;
        let starter = place.owner().filter(|_| place.sponsors_others());
        place.is_launch = std::mem::take(&mut place.launches_children);
        match (program.guard(), rule, &place.standing) {
            // An inner `redact` takes its names from the outer wrapper.
            (Some(guard), ..)
                if !is_command && !place.is_command && (guard.is_mcp || !is_guarded) =>
            {
                let is_configured =
                    !matches!(place.standing, Standing::Plain | Standing::Guarded { .. });
                place.sponsor = starter.filter(|_| !is_configured);
                (place.is_launch, place.launches_children) = (true, true);
                let named = guard.agent.as_deref().filter(|_| !place.is_named);
                place.agent =
                    named.map(|name| self.who(name)).or(place.agent).or(Some(Who::local()));
                place.server = Some(
                    guard
                        .server
                        .as_deref()
                        .map_or_else(|| self.server(program), |name| self.who(name)),
                );
                (place.standing, place.run) = (Standing::Guarded { is_mcp: guard.is_mcp }, None);
                let run = own_run().filter(|_| guard.has_proxy);
                place.proxy = run.map(|run: Arc<str>| (program.process.pid, proxy_address(&run)));
            }
            (_, _, Standing::Guarded { is_mcp: true }) => {
                place.launches_children = place.is_launch && program.is_launcher();
            }
            // One of the agent's own helpers.
            (_, Some(rule), Standing::Agent(same))
                if rule.name == *same && rule.server.is_none() && !program.mentions_mcp() => {}
            (_, Some(rule), standing)
                if rule.server.is_some() || *standing != Standing::Agent(rule.name.clone()) =>
            {
                let named = place.agent.filter(|_| place.is_named);
                place = self.first_of(rule, named);
                place.sponsor = starter
                    .filter(|starter| rule.is_common && place.owner().as_ref() != Some(starter));
            }
            (_, _, Standing::Agent(_)) if !is_command && is_server(program) => {
                (place.server, place.sponsor) = (Some(self.server(program)), starter);
                (place.is_launch, place.launches_children) = (true, program.is_launcher());
                (place.standing, place.run) = (Standing::of_server(program), None);
            }
            (_, _, Standing::Agent(_)) => {
                (place.standing, place.server) = (Standing::Plain, Some(Who::tools()));
                (place.sponsor, place.is_command) = (starter, is_command);
            }
            (_, _, Standing::Launcher) => {
                (place.standing, place.run) = (Standing::of_server(program), None);
                place.launches_children = program.is_launcher();
            }
            _ => place.launches_children = place.is_launch && program.is_launcher(),
        }
        if place.agent.is_some() {
            place.run = place.run.or_else(own_run);
            if place.chain.len() == LONGEST_CHAIN {
                place.chain.remove(1);
            }
            place.chain.push(printable(&(self.mask)(program.name())).into());
        }
        place
    }

    fn first_of(&self, rule: &Rule, named: Option<Who>) -> Place {
        let splits = rule.server.is_none() && !rule.is_umbrella();
        Place {
            standing: if splits { Standing::Agent(rule.name.clone()) } else { Standing::Plain },
            is_named: named.is_some(),
            agent: named.or_else(|| Some(self.who(&rule.name))),
            server: rule.server.as_deref().map(|name| self.who(name)),
            browses: rule.browses,
            detaches_commands: rule.detaches_commands,
            is_launch: rule.server.is_some(),
            ..Place::default()
        }
    }

    fn note_container(&mut self, place: &Place, program: &Program<'_>) {
        if let Some(agent) = &place.agent
            && place.server != Some(Who::tools())
            && program.launch.target == Target::Package(Registry::Container)
        {
            let server = place.server.clone().unwrap_or_else(|| self.server(program));
            self.launches
                .note_unwatched(Owner { agent: agent.clone(), server: Some(server) }, None);
        }
    }

    fn note_launch(&mut self, place: &Place, process: &Arc<Process>, program: &Program<'_>) {
        // Neither a shell that starts a guard nor a script in an unknown folder has named the server yet.
        let is_named = (program.launch.guard.is_none() || program.guard().is_some())
            && (!program.directory.is_empty() || place.server != Some(Who::called(UNNAMED)));
        // One with no arguments had ended before it was read.
        let is_step = (place.is_launch || place.chain.len() == 1)
            && is_named
            && !process.arguments.is_empty();
        let Some(owner) = place.owner().filter(|_| is_step && self.launches.is_new(program)) else {
            return;
        };
        if self.boundary.is_some()
            && self.catalog.identify(program).is_some_and(|rule| rule.may_delegate(process))
        {
            self.launches.note_delegating(owner.clone(), process);
        }
        let mut code = place.is_launch.then(|| program.code()).flatten();
        code.iter_mut().for_each(|code| code.step = self.who(&code.step).to_string());
        self.launches.new.push(Launched { owner, sponsor: place.sponsor.clone(), code });
    }

    fn server(&self, program: &Program<'_>) -> Who {
        let name = &program.launch.name;
        let is_nameless = program.launch.target == Target::Code
            || (launcher::is_generic(name) && name.contains('.'));
        self.who(if is_nameless { UNNAMED } else { name })
    }

    fn who(&self, name: &str) -> Who {
        Who::called(&(self.mask)(name))
    }
}

impl Place {
    fn owner(&self) -> Option<Owner> {
        Some(Owner { agent: self.agent.clone()?, server: self.server.clone() })
    }

    /// Whether it is an agent, a server or a tool, and not merely within a named watch.
    fn sponsors_others(&self) -> bool {
        self.server.is_some() || self.standing != Standing::Plain
    }
}

impl Standing {
    fn of_server(program: &Program<'_>) -> Self {
        if program.is_launcher() { Self::Launcher } else { Self::Plain }
    }
}

/// Agents start their servers directly, and give their commands to a shell. That may replace itself with the command.
fn is_server(child: &Program<'_>) -> bool {
    match child.launch.target {
        Target::Code => false,
        _ if child.mentions_mcp() || child.launch.guard.is_some() => true,
        _ if child.launch.through_shell => false,
        Target::Package(_) => true,
        _ => !catalog::is_command(&child.launch.name),
    }
}

impl fmt::Debug for Family {
    /// Processes hold their arguments unmasked.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Family").finish_non_exhaustive()
    }
}
