//! A response whose body is decompressed and counted, however it is read.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::{fmt, mem};

use bytes::{Buf, Bytes};
use encoding_rs::{Encoding, UTF_8};
use flate2::write::MultiGzDecoder;
use futures_util::{Stream, stream};
use reqwest::StatusCode;
use reqwest::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap};
use serde::de::DeserializeOwned;
use sigilo_redact::Redactor;
use url::Url;

use super::{Error, ErrorKind};
use crate::mask::masked_body;

/// How much of a failed status's body is read, to mask its start.
const ERROR_BODY_BYTES: usize = 64 << 10;
/// A server's word on a body's length is believed up to here.
const MOST_RESERVED: u64 = 16 << 20;

/// A response whose body is still to be read. However it is read, gzip is undone and the size limit applies. Its
/// headers and body are not masked.
pub struct Response {
    inner: reqwest::Response,
    redactor: Redactor,
    gzip: Option<Box<Gzip>>,
    limit: u64,
    /// As it came, and as it was handed on. Both are held to the limit, since gzip can also expand to nothing.
    received: u64,
    delivered: u64,
}

struct Gzip {
    decoder: MultiGzDecoder<Vec<u8>>,
    input: Bytes,
}

impl Response {
    pub(super) fn new(mut inner: reqwest::Response, redactor: Redactor, limit: u64) -> Self {
        let coding = inner.headers().get(CONTENT_ENCODING);
        let is_gzip = coding.is_some_and(|coding| coding.as_bytes().eq_ignore_ascii_case(b"gzip"));
        let gzip = is_gzip.then(|| {
            inner.headers_mut().remove(CONTENT_ENCODING);
            inner.headers_mut().remove(CONTENT_LENGTH);
            Box::new(Gzip { decoder: MultiGzDecoder::new(Vec::new()), input: Bytes::new() })
        });
        Self { inner, redactor, gzip, limit, received: 0, delivered: 0 }
    }

    /// That of the last response, after redirects. See [`error_for_status`](Self::error_for_status) for 4xx and 5xx.
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    /// As they came, but a gzip body's Content-Encoding and Content-Length are removed.
    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    /// After redirects, and not masked.
    pub fn url(&self) -> &Url {
        self.inner.url()
    }

    /// The address that answered the last request, if the connection reported one.
    pub fn remote_addr(&self) -> Option<SocketAddr> {
        self.inner.remote_addr()
    }

    /// `None` if the server did not say, or the body is compressed.
    pub fn content_length(&self) -> Option<u64> {
        self.inner.content_length().filter(|_| self.gzip.is_none())
    }

    /// Turns a 4xx or 5xx into an error that carries the start of the body, masked. Unlike reqwest's, it is awaited.
    pub async fn error_for_status(mut self) -> Result<Self, Error> {
        let status = self.status();
        if !status.is_client_error() && !status.is_server_error() {
            return Ok(self);
        }
        self.limit = u64::MAX;
        let mut body = Vec::new();
        let is_whole = loop {
            match self.chunk().await {
                Ok(Some(chunk)) if body.len() < ERROR_BODY_BYTES => body.extend_from_slice(&chunk),
                last => break matches!(last, Ok(None)),
            }
        };
        let masked = masked_body(&self.redactor, &self.decoded(&body), is_whole);
        Err(self.locate(Error::failed_status(status, masked)))
    }

    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let chunk = self.next_decoded().await.map_err(|error| self.locate(error))?;
        self.delivered += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        self.admit(self.delivered).map_err(|error| self.locate(error))?;
        Ok(chunk)
    }

    /// It ends after its first error.
    pub fn bytes_stream(self) -> impl Stream<Item = Result<Bytes, Error>> + Send + Unpin {
        Box::pin(stream::try_unfold(self, |mut response| async move {
            Ok(response.chunk().await?.map(|chunk| (chunk, response)))
        }))
    }

    /// Reads the rest of the body, decompressed. Past the size limit it fails with [`ErrorKind::TooLarge`].
    pub async fn bytes(mut self) -> Result<Bytes, Error> {
        self.whole().await
    }

    /// Decoded by the `charset` of its Content-Type, or else as UTF-8.
    pub async fn text(mut self) -> Result<String, Error> {
        let body = self.whole().await?;
        Ok(self.decoded(&body))
    }

    /// Reads the body as JSON, whatever its Content-Type. If it is not a `T`, this fails with [`ErrorKind::Decode`],
    /// and quotes no value.
    pub async fn json<T: DeserializeOwned>(mut self) -> Result<T, Error> {
        let body = self.whole().await?;
        serde_json::from_slice(&body).map_err(|error| self.locate(Error::of_json(&error)))
    }

    async fn whole(&mut self) -> Result<Bytes, Error> {
        self.admit(self.content_length().unwrap_or(0)).map_err(|error| self.locate(error))?;
        let Some(first) = self.chunk().await? else { return Ok(Bytes::new()) };
        let Some(second) = self.chunk().await? else { return Ok(first) };
        let expected = self.content_length().unwrap_or(0).min(MOST_RESERVED) as usize;
        let mut body = Vec::with_capacity(expected + first.len() + second.len());
        body.extend_from_slice(&first);
        body.extend_from_slice(&second);
        while let Some(chunk) = self.chunk().await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body.into())
    }

    async fn next_decoded(&mut self) -> Result<Option<Bytes>, Error> {
        let corrupt = |_| Error::new(ErrorKind::Decode, "the body is not valid gzip".into());
        loop {
            if let Some(gzip) = &mut self.gzip
                && let Some(output) = gzip.step().map_err(corrupt)?
            {
                return Ok(Some(output));
            }
            let chunk = self.inner.chunk().await;
            let chunk = chunk.map_err(|error| Error::of_reqwest(&self.redactor, error))?;
            self.received += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
            self.admit(self.received)?;
            match (&mut self.gzip, chunk) {
                (Some(gzip), Some(chunk)) => gzip.input = chunk,
                (Some(gzip), None) if self.received > 0 => {
                    gzip.decoder.try_finish().map_err(corrupt)?;
                    return Ok(gzip.take_output());
                }
                (_, chunk) => return Ok(chunk),
            }
        }
    }

    fn admit(&self, bytes: u64) -> Result<(), Error> {
        if bytes <= self.limit {
            return Ok(());
        }
        let message = format!("the body is over {} bytes; see `max_body_bytes`", self.limit);
        Err(Error::new(ErrorKind::TooLarge, message))
    }

    fn decoded(&self, body: &[u8]) -> String {
        let charset = || {
            let kind: mime::Mime = self.headers().get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
            Encoding::for_label(kind.get_param(mime::CHARSET)?.as_str().as_bytes())
        };
        charset().unwrap_or(UTF_8).decode(body).0.into_owned()
    }

    fn locate(&self, error: Error) -> Error {
        error.at(&self.redactor, self.url().as_str())
    }
}

impl Gzip {
    /// Each write fills at most the decoder's own small buffer, so a bomb is never expanded ahead of the count.
    fn step(&mut self) -> io::Result<Option<Bytes>> {
        while !self.input.is_empty() {
            match self.decoder.write(&self.input)? {
                0 => return Err(io::ErrorKind::InvalidData.into()),
                taken => self.input.advance(taken),
            }
            if self.input.is_empty() {
                self.decoder.flush()?;
            }
            if let Some(output) = self.take_output() {
                return Ok(Some(output));
            }
        }
        Ok(None)
    }

    fn take_output(&mut self) -> Option<Bytes> {
        Some(mem::take(self.decoder.get_mut()).into()).filter(|output: &Bytes| !output.is_empty())
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Response").field("status", &self.status()).finish_non_exhaustive()
    }
}
