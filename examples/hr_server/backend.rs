//! Stands in for the HR system. Like many, it echoes the whole record in an error. It trusts no
//! gateway: every request must carry the token of a caller who may see what it asks for.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::extract::Path;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::staff;

/// A real system would ask its identity provider whose a token is.
pub const OFFICER_TOKEN: &str = "demo-officer";
const CALLERS: [(&str, Caller); 2] =
    [(OFFICER_TOKEN, Caller::Officer), ("demo-employee-1001", Caller::Employee(1001))];

#[derive(Clone, Copy)]
enum Caller {
    Officer,
    Employee(u32),
}

type Answer = Result<Json<Value>, (StatusCode, Json<Value>)>;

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

async fn employees(headers: HeaderMap) -> Answer {
    authorise(&headers, None)?;
    Ok(Json(staff::IDS.map(staff::employee).collect()))
}

async fn benefits(Path(id): Path<u32>, headers: HeaderMap) -> Answer {
    authorise(&headers, Some(id))?;
    if !staff::IDS.contains(&id) {
        return Err(refusal(StatusCode::NOT_FOUND, "NO_SUCH_EMPLOYEE"));
    }
    if id % 400 == 202 {
        let locked = json!({"code": "ENROLMENT_LOCKED", "employee": staff::employee(id)});
        return Err((StatusCode::UNPROCESSABLE_ENTITY, Json(locked)));
    }
    Ok(Json(json!({"plans": ["health", "dental", "meal voucher"]})))
}

/// An officer may read about anybody, and an employee only about themselves.
fn authorise(headers: &HeaderMap, about: Option<u32>) -> Result<(), (StatusCode, Json<Value>)> {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = token.and_then(|value| value.strip_prefix("Bearer "));
    match CALLERS.into_iter().find(|&(known, _)| Some(known) == token) {
        Some((_, Caller::Officer)) => Ok(()),
        Some((_, Caller::Employee(id))) if about == Some(id) => Ok(()),
        Some(_) => Err(refusal(StatusCode::FORBIDDEN, "NOT_YOUR_RECORD")),
        None => Err(refusal(StatusCode::UNAUTHORIZED, "UNKNOWN_CALLER")),
    }
}

fn refusal(status: StatusCode, code: &str) -> (StatusCode, Json<Value>) {
    (status, Json(json!({"code": code})))
}
