//! An HTTP client that cannot be built without the policy, and hands out nothing that could go round it.

mod builder;
mod error;
mod exchange;
mod redirect;
mod request;
mod response;
mod transport;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::HeaderMap;
use sigilo_core::Lost;
use sigilo_redact::Redactor;
use url::{Position, Url};

pub use builder::ClientBuilder;
pub use error::{Error, ErrorKind};
pub use request::RequestBuilder;
pub use response::Response;

use crate::policy::parse_url;
use crate::{Attempt, Destination, Policy, Recorder, Refusal, Resolver, Verdict};

/// Build one and give each tool a view of it with [`for_tool`](Self::for_tool). Cloning it is cheap.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    tool: Option<Arc<str>>,
    base: Option<Arc<Base>>,
}

struct Shared {
    policy: Policy,
    resolver: Arc<dyn Resolver>,
    redactor: Redactor,
    recorder: Option<Recorder>,
    limits: Limits,
    pool: reqwest::Client,
    /// An address is judged when it is dialled, so tools with different lists must not share connections.
    tool_pools: BTreeMap<String, reqwest::Client>,
}

#[derive(Clone, Copy, Debug)]
struct Limits {
    timeout: Duration,
    body_bytes: u64,
    redirects: usize,
}

struct Base {
    /// Its path ends with a slash.
    url: Url,
    headers: HeaderMap,
}

impl Client {
    /// With the policy and the masking rules of `sigilo.toml`, if there is one. It creates no file.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts from the settings of [`new`](Self::new), to change the policy, limits, TLS or auditing.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// The same client, under this tool's lists and with its name in the ledger. If the name is
    /// [misspelt](Policy::is_misspelt), every request is refused.
    #[must_use]
    pub fn for_tool(&self, tool: &str) -> Self {
        Self { tool: Some(tool.into()), ..self.clone() }
    }

    /// The same client, for paths under `url` only, each sent with `headers`. The URL is resolved and judged now, so
    /// call this at start-up. Every request is judged again.
    pub async fn with_base(&self, url: impl AsRef<str>, headers: HeaderMap) -> Result<Self, Error> {
        let (text, shared) = (url.as_ref(), &self.shared);
        let refused = |refusal| self.refuse(text, refusal);
        let mut url = parse_url(text, None).map_err(refused)?;
        let destination = Destination::of(&url).map_err(refused)?;
        let route = shared.policy.resolve(&destination, self.tool(), &*shared.resolver);
        let route = tokio::time::timeout(shared.limits.timeout, route).await;
        route.unwrap_or(Err(Refusal::Unresolved)).map_err(refused)?;
        if !url.path().ends_with('/') {
            url.set_path(&format!("{}/", url.path()));
        }
        Ok(Self { base: Some(Arc::new(Base { url, headers })), ..self.clone() })
    }

    /// Starts a `GET` [request](Self::request).
    pub fn get(&self, url: impl AsRef<str>) -> RequestBuilder {
        self.request(Method::GET, url)
    }

    /// Starts a `HEAD` [request](Self::request).
    pub fn head(&self, url: impl AsRef<str>) -> RequestBuilder {
        self.request(Method::HEAD, url)
    }

    /// Starts a `POST` [request](Self::request).
    pub fn post(&self, url: impl AsRef<str>) -> RequestBuilder {
        self.request(Method::POST, url)
    }

    /// Starts a `PUT` [request](Self::request).
    pub fn put(&self, url: impl AsRef<str>) -> RequestBuilder {
        self.request(Method::PUT, url)
    }

    /// Starts a `PATCH` [request](Self::request).
    pub fn patch(&self, url: impl AsRef<str>) -> RequestBuilder {
        self.request(Method::PATCH, url)
    }

    /// Starts a `DELETE` [request](Self::request).
    pub fn delete(&self, url: impl AsRef<str>) -> RequestBuilder {
        self.request(Method::DELETE, url)
    }

    /// Starts a request. After [`with_base`](Self::with_base), `url` is relative to the base, even with a leading
    /// slash. A URL that is invalid or refused is an error of [`send`](RequestBuilder::send).
    pub fn request(&self, method: Method, url: impl AsRef<str>) -> RequestBuilder {
        let text = url.as_ref();
        let url = match &self.base {
            Some(base) => base.join(text),
            None => parse_url(text, None),
        };
        let request = match url {
            Ok(url) if url.has_host() => Ok(self.pool().request(method, url)),
            Ok(_) => Err((text.into(), Refusal::Scheme)),
            Err(refusal) => Err((text.into(), refusal)),
        };
        RequestBuilder::new(self.clone(), request)
    }

    /// Waits until the decisions so far are stored. Dropping the last clone does the same.
    pub fn flush(&self) -> Result<(), Lost> {
        self.shared.recorder.as_ref().map_or(Ok(()), Recorder::flush)
    }

    fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    fn pool(&self) -> &reqwest::Client {
        self.tool().and_then(|tool| self.shared.tool_pools.get(tool)).unwrap_or(&self.shared.pool)
    }

    /// Records the refusal, and makes its error.
    fn refuse(&self, url: &str, refusal: Refusal) -> Error {
        if let Some(recorder) = &self.shared.recorder {
            recorder.record(Attempt {
                tool: self.tool(),
                url,
                destination: Destination::parse(url).ok().as_ref(),
                ip: None,
                verdict: &Verdict::Refused(refusal.clone()),
            });
        }
        Error::refused(refusal).at(&self.shared.redactor, url)
    }
}

impl Base {
    fn join(&self, path: &str) -> Result<Url, Refusal> {
        let url = parse_url(path.strip_prefix('/').unwrap_or(path), Some(&self.url))?;
        // Some servers decode a slash before they resolve dots.
        let lower = url.path().to_ascii_lowercase();
        let decoded = lower.replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
        let climbs = decoded.split(['/', ';']).any(|segment| segment == "..");
        let is_under = url[..Position::AfterPath].starts_with(&self.url[..Position::AfterPath]);
        (is_under && !climbs).then_some(url).ok_or(Refusal::OutsideBase)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Client").field("limits", &self.shared.limits).finish_non_exhaustive()
    }
}
