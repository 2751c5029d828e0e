//! The one HTTP client that every tool uses.

use std::net::SocketAddr;

use anyhow::Result;
use sigilo_core::Config;
use sigilo_http::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use sigilo_http::{Client, Lists, Policy};

const BACKEND_TOOLS: [&str; 2] = ["get_benefits", "list_employees"];

#[derive(Clone)]
pub struct Clients {
    /// For URLs that the model chose. It goes where `sigilo.toml` allows, and carries no token.
    pub web: Client,
    /// The same client, held to the back end, with the caller's own token.
    pub backend: Client,
}

impl Clients {
    pub async fn new(backend: SocketAddr, token: &str) -> Result<Self> {
        let only_backend =
            Lists::new().allow([backend.ip()]).ports([backend.port()]).dangerous_replace();
        let policy = Policy::from_config_with(&Config::discover()?, |shared| {
            BACKEND_TOOLS.iter().fold(shared, |lists, tool| lists.tool(tool, only_backend.clone()))
        })?;
        let web = Client::builder().policy(policy).audit("hr").build()?;

        let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))?;
        bearer.set_sensitive(true);
        let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);
        let backend_tool = web.for_tool(BACKEND_TOOLS[0]);
        let backend = backend_tool.with_base(format!("http://{backend}"), headers).await?;
        Ok(Self { web, backend })
    }
}
