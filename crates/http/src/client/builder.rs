//! Sets a client up. No method here takes the policy away.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use sigilo_core::{Config, Origin, Outbox};
use sigilo_redact::Redactor;

use super::transport::{self, JudgingResolver};
use super::{Client, Error, Limits, Shared};
use crate::{Certificate, Identity, Policy, Recorder, Resolver, SystemResolver, Tls};

/// Sets up a [`Client`]. Made by [`Client::builder`]. No method takes the policy away.
#[must_use]
pub struct ClientBuilder {
    policy: Option<Policy>,
    redactor: Option<Redactor>,
    resolver: Arc<dyn Resolver>,
    audit: Audit,
    limits: Limits,
    connect_timeout: Duration,
    user_agent: String,
    tls: Tls,
}

enum Audit {
    Off,
    Server(String),
    Recorder(Recorder),
}

impl ClientBuilder {
    /// Instead of the `[http]` table of `sigilo.toml`.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy: Some(policy), ..self }
    }

    /// Masks errors and events with this instead of the rules of `sigilo.toml`.
    pub fn redactor(self, redactor: Redactor) -> Self {
        Self { redactor: Some(redactor), ..self }
    }

    /// Instead of the operating system's. Its answers are judged all the same.
    pub fn resolver(self, resolver: impl Resolver) -> Self {
        Self { resolver: Arc::new(resolver), ..self }
    }

    /// Records decisions for the ledger as the server `name`: in the home's spool, or failing that on stderr.
    pub fn audit(self, name: &str) -> Self {
        Self { audit: Audit::Server(name.into()), ..self }
    }

    /// Records decisions with a recorder of your own.
    pub fn recorder(self, recorder: Recorder) -> Self {
        Self { audit: Audit::Recorder(recorder), ..self }
    }

    /// For a whole request, with its redirects and its response's body. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = timeout;
        self
    }

    /// For resolving, connecting and the TLS handshake. The default is 10 seconds.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// Of a response, once decompressed. The default is 10 MiB.
    pub fn max_body_bytes(mut self, bytes: u64) -> Self {
        self.limits.body_bytes = bytes;
        self
    }

    /// The default is 10. With 0, a redirect is returned as it came.
    pub fn max_redirects(mut self, redirects: usize) -> Self {
        self.limits.redirects = redirects;
        self
    }

    /// It goes to every origin.
    pub fn user_agent(self, user_agent: impl Into<String>) -> Self {
        Self { user_agent: user_agent.into(), ..self }
    }

    /// Trusts these authorities as well as the system's.
    pub fn tls_certs_merge(mut self, certificates: impl IntoIterator<Item = Certificate>) -> Self {
        self.tls.authorities.extend(certificates);
        self
    }

    /// Trusts these authorities and not the system's.
    pub fn tls_certs_only(mut self, certificates: impl IntoIterator<Item = Certificate>) -> Self {
        self.tls.ignores_system = true;
        self.tls_certs_merge(certificates)
    }

    /// A certificate for any allowed server that asks for one.
    pub fn identity(mut self, identity: Identity) -> Self {
        self.tls.identity = Some(identity);
        self
    }

    /// Fails if `sigilo.toml` is invalid, or if a report-only policy has nowhere to report.
    pub fn build(self) -> Result<Client, Error> {
        let (policy, redactor) = self.configured().map_err(|error| Error::setup(&error))?;
        if policy.is_report_only() && matches!(self.audit, Audit::Off) {
            let problem = "the policy is report-only, and nothing records what it reports: turn \
                `report_only` off, or build the client with `audit`";
            return Err(Error::setup(&io::Error::other(problem)));
        }
        let pool = self.pool(&policy, None)?;
        let of_tool = |tool: &str| Ok((tool.to_owned(), self.pool(&policy, Some(tool))?));
        let tool_pools = policy.tools().map(of_tool).collect::<Result<_, Error>>()?;
        let recorder = match self.audit {
            Audit::Off => None,
            Audit::Recorder(recorder) => Some(recorder),
            Audit::Server(name) => {
                Some(start_recorder(&name, &redactor).map_err(|error| Error::setup(&error))?)
            }
        };
        let (resolver, limits) = (self.resolver, self.limits);
        let shared = Shared { policy, resolver, redactor, recorder, limits, pool, tool_pools };
        Ok(Client { shared: Arc::new(shared), tool: None, base: None })
    }

    fn configured(&self) -> Result<(Policy, Redactor), sigilo_core::Error> {
        if let (Some(policy), Some(redactor)) = (&self.policy, &self.redactor) {
            return Ok((policy.clone(), redactor.clone()));
        }
        // Tokens would have a key made on disk.
        let config = Config::discover()?.without_tokens();
        Ok((
            self.policy.clone().map_or_else(|| Policy::from_config(&config), Ok)?,
            self.redactor.clone().map_or_else(|| config.redactor(), Ok)?,
        ))
    }

    fn pool(&self, policy: &Policy, tool: Option<&str>) -> Result<reqwest::Client, Error> {
        let (policy, resolver) = (policy.clone(), Arc::clone(&self.resolver));
        let judging = JudgingResolver { policy, tool: tool.map(Arc::from), resolver };
        let builder = transport::guarded(judging)
            .timeout(self.limits.timeout)
            .connect_timeout(self.connect_timeout)
            .user_agent(&self.user_agent)
            .tls_backend_preconfigured(self.tls.config().map_err(|error| Error::setup(&error))?);
        builder.build().map_err(|error| Error::setup(&error))
    }
}

fn start_recorder(server: &str, redactor: &Redactor) -> io::Result<Recorder> {
    let (origin, masker) = (Origin::of_server(server), redactor.clone());
    let warn =
        move |message: &str| _ = writeln!(io::stderr(), "sigilo: {}", masker.redact(message));
    Recorder::start(
        Outbox::of_server(origin.clone(), warn)?,
        origin,
        redactor.clone(),
        crate::OutboundVia::Client,
    )
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            policy: None,
            redactor: None,
            resolver: Arc::new(SystemResolver),
            audit: Audit::Off,
            limits: Limits {
                timeout: Duration::from_secs(30),
                body_bytes: 10 << 20,
                redirects: 10,
            },
            connect_timeout: Duration::from_secs(10),
            user_agent: concat!("sigilo-http/", env!("CARGO_PKG_VERSION")).into(),
            tls: Tls::default(),
        }
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ClientBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
