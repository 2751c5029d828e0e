//! What a redirect may make of a request. Nothing of the caller's goes to another origin.

use reqwest::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Method, Request, StatusCode};
use url::Url;

use crate::Refusal;
use crate::policy::parse_url;

/// What is kept of a request while it is under way.
pub(super) struct Sent {
    request: Request,
    /// Its body was a stream, which cannot be sent twice.
    lost_body: bool,
}

impl Sent {
    pub fn copy(original: &Request) -> Self {
        // reqwest's own clone allocates more, and is needed only for a body.
        if let Some(request) = original.body().and_then(|_| original.try_clone()) {
            return Self { request, lost_body: false };
        }
        let mut request = Request::new(original.method().clone(), original.url().clone());
        *request.headers_mut() = original.headers().clone();
        Self { request, lost_body: original.body().is_some() }
    }

    pub fn url(&self) -> &Url {
        self.request.url()
    }

    /// The next request, if the response asks for one that can be made. An error comes with the URL that it is about.
    pub fn redirected(
        self,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Result<Option<Request>, (String, Refusal)> {
        let Self { mut request, mut lost_body } = self;
        let becomes_get = match status.as_u16() {
            301 | 302 => request.method() == Method::POST,
            303 => request.method() != Method::HEAD,
            307 | 308 => false,
            _ => return Ok(None),
        };
        let Some(location) = headers.get(LOCATION) else { return Ok(None) };
        let location = String::from_utf8_lossy(location.as_bytes());
        let mut url = parse_url(&location, Some(request.url()))
            .map_err(|refusal| (location.into_owned(), refusal))?;
        // These fail only for a URL with no host, which the policy refuses.
        let _ = (url.set_username(""), url.set_password(None));

        if request.url().scheme() == "https" && url.scheme() == "http" {
            return Err((url.into(), Refusal::Downgrade));
        }
        if becomes_get {
            (*request.method_mut(), *request.body_mut(), lost_body) = (Method::GET, None, false);
            for name in [CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE] {
                request.headers_mut().remove(name);
            }
        }
        if url.origin() != request.url().origin() {
            if lost_body || request.body().is_some() || !request.method().is_safe() {
                return Err((url.into(), Refusal::BodyReplay));
            }
            request.headers_mut().clear();
        }
        *request.url_mut() = url;
        Ok((!lost_body).then_some(request))
    }
}
