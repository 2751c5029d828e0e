//! One destination policy for every tool that fetches a URL.

mod mask;
mod policy;
mod recorder;
mod resolver;

pub use mask::masked_url;
pub use policy::{Class, Destination, Lists, Policy, PolicyError, Refusal, Route, Verdict};
pub use recorder::{Attempt, Recorder};
pub use resolver::{Resolver, Resolving, SystemResolver};
pub use url::{Host, Url};
