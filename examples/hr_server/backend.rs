//! Stands in for the HR system. Like many, it echoes the whole record in an error. All invented.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// Serves on a free loopback port until the process ends.
pub async fn start() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let routes = Router::new().route("/employees/{id}/benefits", get(benefits));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}

async fn benefits(Path(id): Path<u32>) -> (StatusCode, Json<Value>) {
    let (status, body) = match id {
        1001 => (StatusCode::OK, json!({"plans": ["health", "dental", "meal voucher"]})),
        1002 => (
            StatusCode::UNPROCESSABLE_ENTITY,
            json!({
                "code": "ENROLMENT_LOCKED",
                "employee": {
                    "name": "Marina Albuquerque Teles",
                    "cpf": "529.982.247-25",
                    "ssn": "536-90-4399",
                    "birth_date": "1987-04-17",
                    "address": "Rua das Acácias, 418, Campinas",
                },
            }),
        ),
        _ => (StatusCode::NOT_FOUND, json!({"code": "NO_SUCH_EMPLOYEE"})),
    };
    (status, Json(body))
}
