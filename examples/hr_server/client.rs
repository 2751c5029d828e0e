//! A plain HTTP client for the back end.

use std::net::SocketAddr;

use anyhow::Result;
use axum::body::{Body, to_bytes};
use axum::http::StatusCode;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct BackendClient {
    http: Client<HttpConnector, Body>,
    address: SocketAddr,
}

impl BackendClient {
    pub fn new(address: SocketAddr) -> Self {
        Self { http: Client::builder(TokioExecutor::new()).build_http(), address }
    }

    pub async fn get(&self, path: &str) -> Result<(StatusCode, String)> {
        let response = self.http.get(format!("http://{}{path}", self.address).parse()?).await?;
        let status = response.status();
        let body = to_bytes(Body::new(response.into_body()), MAX_BODY_BYTES).await?;
        Ok((status, String::from_utf8_lossy(&body).into_owned()))
    }
}
