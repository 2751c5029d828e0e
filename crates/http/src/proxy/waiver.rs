//! Destinations that come under another policy for a while, such as a registry while a server is fetched.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Destination, Policy};

/// Clones share their grants.
#[derive(Clone, Debug)]
pub struct Waiver {
    destinations: Vec<Destination>,
    policy: Policy,
    grants: Arc<AtomicUsize>,
}

/// The waiver is in force while one of these lives.
#[derive(Debug)]
pub struct Grant(Arc<AtomicUsize>);

impl Waiver {
    /// Has `policy` judge exactly these hosts and ports in place of the proxy's own, once it is [granted](Self::grant).
    pub fn new(destinations: Vec<Destination>, policy: Policy) -> Self {
        Self { destinations, policy, grants: Arc::default() }
    }

    /// Puts the waiver in force until this and every other grant is dropped. Open tunnels are not closed then.
    pub fn grant(&self) -> Grant {
        self.grants.fetch_add(1, Ordering::SeqCst);
        Grant(self.grants.clone())
    }

    pub(super) fn policy_for(&self, destination: &Destination) -> Option<&Policy> {
        let is_granted = self.grants.load(Ordering::SeqCst) > 0;
        (is_granted && self.destinations.contains(destination)).then_some(&self.policy)
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
