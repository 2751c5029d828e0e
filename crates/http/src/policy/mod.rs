//! Decides where a tool may connect. It opens no socket, and resolves names only with the resolver that it is given.

mod class;
mod destination;
mod entry;
mod layer;
mod lists;
mod verdict;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use sigilo_core::metadata;
use url::Host;

pub use class::Class;
pub use destination::Destination;
pub(crate) use destination::parse_url;
use layer::Layer;
pub use lists::{Lists, PolicyError};
pub use verdict::{Refusal, Route, Verdict};

use crate::Resolver;

const LOCALHOST: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// By default: public addresses, on ports 443 and 80. Cloning it is cheap.
///
/// Wherever a `tool` is asked for, `None` and a tool with no lists of its own get the shared ones. A name that is
/// only a slip away from that of a tool with lists is refused, since the shared ones may allow more.
#[derive(Clone, Debug)]
pub struct Policy(Arc<Layers>);

#[derive(Debug)]
struct Layers {
    shared: [Layer; 1],
    tools: BTreeMap<String, [Layer; 2]>,
}

impl Policy {
    /// [`judge`](Self::judge) for the text of a URL.
    pub fn judge_url(&self, url: &str, tool: Option<&str>) -> Verdict {
        Destination::parse(url).map_or_else(Verdict::Refused, |to| self.judge(&to, tool))
    }

    /// What can be said without a look-up. That is final for an address, but a name that passes may yet resolve to
    /// one that does not: connect only to what [`resolve`](Self::resolve) gives.
    pub fn judge(&self, destination: &Destination, tool: Option<&str>) -> Verdict {
        let known = self.known_addresses(destination, tool);
        self.judge_answer(destination, tool, known.as_deref().unwrap_or_default())
    }

    /// The verdict if the host is at `addresses`. One that is refused spoils them all.
    pub fn judge_answer(
        &self,
        destination: &Destination,
        tool: Option<&str>,
        addresses: &[IpAddr],
    ) -> Verdict {
        if tool.is_some_and(|tool| self.is_misspelt(tool)) {
            return Verdict::Refused(Refusal::MisspeltTool);
        }
        let layers = self.layers(tool);
        if destination.name().is_some_and(metadata::is_name)
            || addresses.iter().copied().any(metadata::is_address)
        {
            return Verdict::Refused(Refusal::Metadata);
        }
        for &address in addresses {
            let closed = class::arrivals(address).find_map(|arrival| {
                let is_opened = || layers.iter().all(|layer| layer.opens(arrival));
                Class::of(arrival).filter(|&class| class == Class::Unspecified || !is_opened())
            });
            if let Some(class) = closed {
                return Verdict::Refused(Refusal::NotPublic { address, class });
            }
        }
        let mut verdict = Verdict::Allowed;
        for layer in layers {
            match layer.check(destination, addresses) {
                Ok(()) => {}
                Err(refusal) if layer.report_only => verdict = Verdict::Reported(refusal),
                Err(refusal) => return Verdict::Refused(refusal),
            }
        }
        verdict
    }

    /// Judges the destination, looks its name up once, and judges the answer. A name that is refused as it stands is
    /// not looked up, since the look-up could itself carry data out.
    pub async fn resolve(
        &self,
        destination: &Destination,
        tool: Option<&str>,
        resolver: &dyn Resolver,
    ) -> Result<Route, Refusal> {
        let addresses = match (self.known_addresses(destination, tool), destination.host()) {
            (None, Host::Domain(name)) => {
                let _ = self.judge_answer(destination, tool, &[]).passed()?;
                resolver.resolve(name).await.unwrap_or_default()
            }
            (known, _) => known.unwrap_or_default(),
        };
        if addresses.is_empty() {
            return Err(Refusal::Unresolved);
        }
        let verdict = self.judge_answer(destination, tool, &addresses).passed()?;
        let with_port = |address| SocketAddr::new(address, destination.port());
        Ok(Route { addresses: addresses.into_iter().map(with_port).collect(), verdict })
    }

    /// The tools that have lists of their own.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.0.tools.keys().map(String::as_str)
    }

    /// Whether `tool` has no lists, and is nearly the name of one that has.
    pub fn is_misspelt(&self, tool: &str) -> bool {
        !self.0.tools.contains_key(tool) && self.tools().any(|listed| is_near(listed, tool))
    }

    /// Whether any list is only previewed.
    pub fn is_report_only(&self) -> bool {
        self.0.tools.values().flatten().chain(&self.0.shared).any(|layer| layer.report_only)
    }

    fn compile(lists: &Lists) -> Result<Self, PolicyError> {
        let shared = Layer::shared(lists)?;
        let mut tools = BTreeMap::new();
        for (name, lists) in &lists.tools {
            if let Some((inner, _)) = lists.tools.first() {
                return Err(inner.error("a tool cannot have tools of its own"));
            }
            if tools.insert(name.text.clone(), Layer::of_tool(lists, &shared)?).is_some() {
                return Err(name.error("this tool has lists already"));
            }
        }
        Ok(Self(Arc::new(Layers { shared: [shared], tools })))
    }

    fn layers(&self, tool: Option<&str>) -> &[Layer] {
        tool.and_then(|tool| self.0.tools.get(tool)).map_or(&self.0.shared, |layers| &layers[..])
    }

    /// `localhost` is this machine whatever a resolver says (RFC 6761), at whichever of its addresses are allowed.
    fn known_addresses(&self, to: &Destination, tool: Option<&str>) -> Option<Vec<IpAddr>> {
        let Some(name) = to.name() else { return to.address().map(|address| vec![address]) };
        (name.rsplit('.').next() == Some("localhost")).then(|| {
            let mut addresses = LOCALHOST.to_vec();
            addresses.retain(|&address| !self.judge_answer(to, tool, &[address]).is_refused());
            if addresses.is_empty() { LOCALHOST[..1].to_vec() } else { addresses }
        })
    }
}

impl Default for Policy {
    fn default() -> Self {
        Lists::new().build().expect("empty lists have no bad entry")
    }
}

/// Whether two names are the same but for case, punctuation, the order of their letters or a slip of the keyboard. A name
/// of eight letters or more may have two slips. Another first letter, as in `get_user` and `set_user`, is no slip.
fn is_near(listed: &str, tool: &str) -> bool {
    let letters = |name: &str| -> Vec<char> {
        name.to_lowercase().chars().filter(|it| it.is_alphanumeric()).collect()
    };
    let (mut listed, mut tool) = (letters(listed), letters(tool));
    let slips = if listed.len() < 8 { 1 } else { 2 };
    if listed.len().abs_diff(tool.len()) > slips {
        return false;
    }
    let starts_alike = listed.first() == tool.first() || listed.len() != tool.len();
    if starts_alike && strsim::generic_damerau_levenshtein(&listed, &tool) <= slips {
        return true;
    }
    listed.sort_unstable();
    tool.sort_unstable();
    listed == tool
}
