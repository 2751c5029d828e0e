//! The reqwest client underneath, with everything that could choose another address turned off.

use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::redirect;

use crate::{Destination, Policy, Resolver};

/// Hands reqwest only addresses that passed, so what was checked is what is dialled.
pub(super) struct JudgingResolver {
    pub policy: Policy,
    pub tool: Option<Arc<str>>,
    pub resolver: Arc<dyn Resolver>,
}

pub(super) fn guarded(resolver: JudgingResolver) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .dns_resolver(resolver)
        .no_proxy()
        .redirect(redirect::Policy::none())
        .referer(false)
        // Whichever of reqwest's features the rest of the program turns on, `Response` decodes and counts.
        .no_decompression()
        .default_headers(HeaderMap::from_iter([(
            ACCEPT_ENCODING,
            HeaderValue::from_static("gzip"),
        )]))
}

impl Resolve for JudgingResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (policy, tool) = (self.policy.clone(), self.tool.clone());
        let resolver = Arc::clone(&self.resolver);
        Box::pin(async move {
            let destination = Destination::with_port_judged(name.as_str())?;
            let route = policy.resolve(&destination, tool.as_deref(), &*resolver).await?;
            Ok(Box::new(route.addresses.into_iter()) as Addrs)
        })
    }
}
