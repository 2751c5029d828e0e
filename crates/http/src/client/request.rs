//! reqwest's request builder, without the methods that would give its request or its client away.

use std::fmt;
use std::time::Duration;

use reqwest::Body;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;

use super::{Client, Error, Limits, Response, exchange};
use crate::Refusal;

/// With its URL, if that is refused already.
type Draft = Result<reqwest::RequestBuilder, (String, Refusal)>;

/// A request that is not sent yet. Made by [`Client::request`] and its shorthands. A header, query or body that cannot
/// be made is an error of [`send`](Self::send).
#[must_use = "nothing is sent until `send` is awaited"]
pub struct RequestBuilder {
    client: Client,
    draft: Draft,
    limits: Limits,
}

impl RequestBuilder {
    pub(super) fn new(client: Client, draft: Draft) -> Self {
        Self { limits: client.shared.limits, client, draft }
    }

    /// Adds a header, beside any of the same name. It does not follow a redirect to another origin.
    pub fn header<K, V>(self, name: K, value: V) -> Self
    where
        HeaderName: TryFrom<K, Error: Into<http::Error>>,
        HeaderValue: TryFrom<V, Error: Into<http::Error>>,
    {
        self.change(|draft| draft.header(name, value))
    }

    /// Adds these headers, replacing any of the same names. They do not follow a redirect to another origin.
    pub fn headers(self, headers: HeaderMap) -> Self {
        self.change(|draft| draft.headers(headers))
    }

    /// Adds an `Authorization: Basic` header, which does not follow a redirect to another origin.
    pub fn basic_auth(self, user: impl fmt::Display, password: Option<impl fmt::Display>) -> Self {
        self.change(|draft| draft.basic_auth(user, password))
    }

    /// Adds an `Authorization: Bearer` header, which does not follow a redirect to another origin.
    pub fn bearer_auth(self, token: impl fmt::Display) -> Self {
        self.change(|draft| draft.bearer_auth(token))
    }

    /// Appends to the URL's query.
    pub fn query(self, query: &(impl Serialize + ?Sized)) -> Self {
        self.change(|draft| draft.query(query))
    }

    /// Sets the body to this value as JSON, and the Content-Type to `application/json` unless it is set.
    pub fn json(self, json: &(impl Serialize + ?Sized)) -> Self {
        self.change(|draft| draft.json(json))
    }

    /// Sets the body to these pairs, URL-encoded, with the Content-Type of a form.
    pub fn form(self, form: &(impl Serialize + ?Sized)) -> Self {
        self.change(|draft| draft.form(form))
    }

    /// Sets the body, and no Content-Type. A redirect that would take it to another origin is refused.
    pub fn body(self, body: impl Into<Body>) -> Self {
        self.change(|draft| draft.body(body))
    }

    /// Instead of the client's.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = timeout;
        self
    }

    /// Instead of the client's.
    pub fn max_body_bytes(mut self, bytes: u64) -> Self {
        self.limits.body_bytes = bytes;
        self
    }

    /// Judges the URL and every redirect, and returns once the last response's headers are in.
    pub async fn send(self) -> Result<Response, Error> {
        let Self { client, draft, limits } = self;
        let draft = draft.map_err(|(url, refusal)| client.refuse(&url, refusal))?;
        let unmade = |error| Error::of_reqwest(&client.shared.redactor, error);
        let mut request = draft.build().map_err(unmade)?;
        if let Some(base) = &client.base {
            let own = std::mem::replace(request.headers_mut(), base.headers.clone());
            request.headers_mut().extend(own);
        }
        let response = exchange::follow(&client, request, limits).await?;
        Ok(Response::new(response, client.shared.redactor.clone(), limits.body_bytes))
    }

    fn change(self, how: impl FnOnce(reqwest::RequestBuilder) -> reqwest::RequestBuilder) -> Self {
        Self { draft: self.draft.map(how), ..self }
    }
}

impl fmt::Debug for RequestBuilder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("RequestBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
