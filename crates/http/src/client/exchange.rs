//! The one way out: each request, first or redirected, is judged, sent and recorded here.

use std::net::IpAddr;
use std::time::Instant;

use reqwest::header::{CONTENT_LENGTH, HOST, HeaderValue, TRANSFER_ENCODING};
use reqwest::{Request, Response};
use url::{Position, Url};

use super::redirect::Sent;
use super::{Client, Error, ErrorKind, Limits};
use crate::{Attempt, Destination, Refusal, Verdict};

/// Records a request when it is dropped, so that one whose caller stopped waiting counts too.
struct Underway<'a> {
    client: &'a Client,
    url: &'a Url,
    destination: Destination,
    ip: Option<IpAddr>,
    verdict: Verdict,
}

pub(super) async fn follow(
    client: &Client,
    mut request: Request,
    limits: Limits,
) -> Result<Response, Error> {
    let (started, mut redirects) = (Instant::now(), 0);
    loop {
        vet_headers(&mut request).map_err(|why| client.refuse(request.url().as_str(), why))?;
        let sent = Sent::copy(&request);
        // The pool has the usual timeout, and one on the request costs allocations.
        if redirects > 0 || limits.timeout != client.shared.limits.timeout {
            *request.timeout_mut() = Some(limits.timeout.saturating_sub(started.elapsed()));
        }
        let response = send(client, request, sent.url()).await?;
        if limits.redirects == 0 {
            return Ok(response);
        }
        request = match sent.redirected(response.status(), response.headers()) {
            Ok(Some(next)) => next,
            Ok(None) => return Ok(response),
            Err((location, refusal)) => return Err(client.refuse(&location, refusal)),
        };
        redirects += 1;
        if redirects > limits.redirects {
            let message = format!("more than {} redirects; see `max_redirects`", limits.redirects);
            let error = Error::new(ErrorKind::Redirect, message);
            return Err(error.at(&client.shared.redactor, request.url().as_str()));
        }
    }
}

async fn send(client: &Client, request: Request, url: &Url) -> Result<Response, Error> {
    let (policy, redactor) = (&client.shared.policy, &client.shared.redactor);
    let refused = |refusal| client.refuse(url.as_str(), refusal);
    // An address never reaches the resolver, so this is its only check. A name's answer is judged there.
    let destination = Destination::of(url).map_err(refused)?;
    let verdict = policy.judge(&destination, client.tool()).passed().map_err(refused)?;
    let mut underway = Underway { client, url, destination, ip: None, verdict };
    match client.pool().execute(request).await {
        Ok(response) => {
            underway.ip = response.remote_addr().map(|address| address.ip());
            if let Some(ip) = underway.ip.filter(|_| policy.is_report_only()) {
                underway.verdict = policy.judge_answer(&underway.destination, client.tool(), &[ip]);
            }
            Ok(response)
        }
        Err(error) => {
            let error = Error::of_reqwest(redactor, error);
            if let Some(refusal) = error.refusal() {
                underway.verdict = Verdict::Refused(refusal.clone());
            }
            Err(error.at(redactor, url.as_str()))
        }
    }
}

/// Another Host reaches another site behind the same front end, and a false length a second request.
fn vet_headers(request: &mut Request) -> Result<(), Refusal> {
    let framing = [HOST, CONTENT_LENGTH, TRANSFER_ENCODING];
    if !request.headers().keys().any(|name| framing.contains(name)) {
        return Ok(());
    }
    let own = request.url()[Position::BeforeHost..Position::AfterPort].as_bytes();
    let is_own = |host: &HeaderValue| host.as_bytes().eq_ignore_ascii_case(own);
    if !request.headers().get_all(HOST).iter().all(is_own) {
        return Err(Refusal::HostHeader);
    }
    let length = request.body().map_or(Some(0), |body| body.as_bytes().map(<[u8]>::len));
    let headers = request.headers_mut();
    headers.remove(TRANSFER_ENCODING);
    if let Some(length) = length.filter(|_| headers.contains_key(CONTENT_LENGTH)) {
        headers.insert(CONTENT_LENGTH, length.into());
    }
    Ok(())
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        if let Some(recorder) = &self.client.shared.recorder {
            recorder.record(Attempt {
                tool: self.client.tool(),
                url: self.url.as_str(),
                destination: Some(&self.destination),
                ip: self.ip,
                verdict: &self.verdict,
            });
        }
    }
}
