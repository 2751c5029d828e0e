//! An MCP server for an HR back end, on stdio. It logs the back end's whole error body, as real
//! servers do, and one line of set-up keeps the employee's data out of that log. The audit records
//! those few employees, and the thousands that `list_employees` returns without logging them.
//!
//! ```sh
//! cargo run -q --example hr_server < examples/hr_server/requests.jsonl > /dev/null
//! sigilo events --server hr
//! ```

mod backend;
mod client;
mod staff;

use anyhow::Result;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};
use serde::Deserialize;
use tracing::{error, info, instrument};

use crate::client::BackendClient;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    sigilo_tracing::builder().audit("hr").init();

    let server = HrServer { backend: BackendClient::new(backend::start().await?) };
    server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

#[derive(Clone)]
struct HrServer {
    backend: BackendClient,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct BenefitsRequest {
    /// The employee's number in the HR system.
    employee_id: u32,
}

#[tool_router(server_handler)]
impl HrServer {
    #[tool(description = "Lists the benefit plans that an employee is enrolled in")]
    #[instrument(name = "call", skip_all, fields(tool = "get_benefits"))]
    async fn get_benefits(
        &self,
        Parameters(BenefitsRequest { employee_id }): Parameters<BenefitsRequest>,
    ) -> Result<String, String> {
        self.fetch(&format!("/employees/{employee_id}/benefits")).await
    }

    #[tool(description = "Lists every employee")]
    #[instrument(name = "call", skip_all, fields(tool = "list_employees"))]
    async fn list_employees(&self) -> Result<String, String> {
        self.fetch("/employees").await
    }

    async fn fetch(&self, path: &str) -> Result<String, String> {
        let (status, body) = self.backend.get(path).await.map_err(|error| {
            error!(error = &*error, "the back end is unreachable");
            "The HR system is unreachable.".to_owned()
        })?;
        if !status.is_success() {
            error!(status = status.as_u16(), %body, "the back end refused");
            return Err(format!("The HR system answered {status}."));
        }
        info!(status = status.as_u16(), "the back end answered");
        sigilo_tracing::observe(&body);
        Ok(body)
    }
}
