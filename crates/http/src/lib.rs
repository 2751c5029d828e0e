//! One destination policy for every tool that fetches a URL, and a client that cannot go round it.
//!
//! It is for authors of Rust MCP servers. Sigilo's own guard and proxy use it too.
//!
//! - [`Client`] sends requests, and judges every URL, redirect and address. Its [`Error`] is safe to log.
//! - [`Policy`], from `sigilo.toml` or from [`Lists`] in code, gives a [`Verdict`] on a [`Destination`].
//! - [`Recorder`] sends those decisions to the ledger.
//! - With the feature `proxy`, the module `proxy` applies the same policy to other programs.
//!
//! ```no_run
//! # async fn fetch(url: &str) -> Result<String, sigilo_http::Error> {
//! let client = sigilo_http::Client::new()?;
//! let response = client.for_tool("fetch_page").get(url).send().await?;
//! response.error_for_status().await?.text().await
//! # }
//! ```

#![warn(missing_docs)]

mod client;
mod mask;
mod policy;
#[cfg(feature = "proxy")]
pub mod proxy;
mod recorder;
mod resolver;
mod tls;

pub use client::{Client, ClientBuilder, Error, ErrorKind, RequestBuilder, Response};
pub use mask::masked_url;
pub use policy::{Class, Destination, Lists, Policy, PolicyError, Refusal, Route, Verdict};
pub use recorder::{Attempt, Recorder};
pub use reqwest::{Body, Method, StatusCode, header};
pub use resolver::{Resolver, Resolving, SystemResolver};
pub use sigilo_core::event::{OutboundReason, OutboundVia};
pub use tls::{Certificate, Identity, Tls, TlsError};
pub use url::{Host, Url};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/http.md")]
mod manual {}
