//! Stands in for the HR system. Like many, it echoes the whole record in an error.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::staff;

/// Serves on a free loopback port until the process ends.
pub async fn start() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let routes = Router::new()
        .route("/employees", get(employees))
        .route("/employees/{id}/benefits", get(benefits));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}

async fn employees() -> Json<Value> {
    Json(staff::IDS.map(staff::employee).collect())
}

async fn benefits(Path(id): Path<u32>) -> (StatusCode, Json<Value>) {
    let (status, body) = if !staff::IDS.contains(&id) {
        (StatusCode::NOT_FOUND, json!({"code": "NO_SUCH_EMPLOYEE"}))
    } else if id % 400 == 202 {
        let refusal = json!({"code": "ENROLMENT_LOCKED", "employee": staff::employee(id)});
        (StatusCode::UNPROCESSABLE_ENTITY, refusal)
    } else {
        (StatusCode::OK, json!({"plans": ["health", "dental", "meal voucher"]}))
    };
    (status, Json(body))
}
