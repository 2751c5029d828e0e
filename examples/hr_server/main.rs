//! An MCP server for an HR back end, on stdio. It logs the back end's whole error body, as real
//! servers do, and one line of set-up keeps the employee's data out of that log. The audit records
//! those few employees, and the thousands that `list_employees` returns without logging them.
//! Two more tools fetch URLs that the model chose. All four share one guarded client, and the back
//! end checks the token in `HR_TOKEN` on each request.
//!
//! ```sh
//! cargo run -q --example hr_server < examples/hr_server/requests.jsonl > /dev/null
//! sigilo events --server hr
//! ```

mod backend;
mod client;
mod staff;

use std::env;

use anyhow::Result;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};
use serde::Deserialize;
use tracing::{error, info, instrument, warn};

use crate::client::Clients;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    sigilo_tracing::builder().audit("hr").init();

    // A stdio server's caller is whoever started it.
    let token = env::var("HR_TOKEN").unwrap_or_else(|_| backend::OFFICER_TOKEN.into());
    let http = Clients::new(backend::start().await?, &token).await?;
    HrServer { http: http.clone() }.serve(rmcp::transport::stdio()).await?.waiting().await?;
    http.web.flush()?;
    Ok(())
}

#[derive(Clone)]
struct HrServer {
    http: Clients,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct BenefitsRequest {
    /// The employee's number in the HR system.
    employee_id: u32,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct PageRequest {
    /// The address of a web page.
    url: String,
}

#[tool_router(server_handler)]
impl HrServer {
    #[tool(description = "Lists the benefit plans that an employee is enrolled in")]
    #[instrument(name = "call", skip_all, fields(tool = "get_benefits"))]
    async fn get_benefits(
        &self,
        Parameters(BenefitsRequest { employee_id }): Parameters<BenefitsRequest>,
    ) -> Result<String, String> {
        self.ask_backend("get_benefits", &format!("/employees/{employee_id}/benefits")).await
    }

    #[tool(description = "Lists every employee")]
    #[instrument(name = "call", skip_all, fields(tool = "list_employees"))]
    async fn list_employees(&self) -> Result<String, String> {
        self.ask_backend("list_employees", "/employees").await
    }

    #[tool(description = "Reads a web page, such as a benefit plan's terms")]
    #[instrument(name = "call", skip_all, fields(tool = "read_page"))]
    async fn read_page(
        &self,
        Parameters(PageRequest { url }): Parameters<PageRequest>,
    ) -> Result<String, String> {
        let response = self.http.web.for_tool("read_page").get(url).send().await;
        let response = response.map_err(failure)?.error_for_status().await;
        response.map_err(failure)?.text().await.map_err(failure)
    }

    #[tool(description = "Says whether a link still works")]
    #[instrument(name = "call", skip_all, fields(tool = "test_link"))]
    async fn test_link(
        &self,
        Parameters(PageRequest { url }): Parameters<PageRequest>,
    ) -> Result<String, String> {
        let response = self.http.web.for_tool("test_link").head(url).send().await;
        Ok(response.map_err(failure)?.status().to_string())
    }

    async fn ask_backend(&self, tool: &str, path: &str) -> Result<String, String> {
        let answer = async {
            let response = self.http.backend.for_tool(tool).get(path).send().await?;
            Ok((response.status(), response.text().await?))
        };
        let (status, body) = answer.await.map_err(|error: sigilo_http::Error| {
            error!(%error, "the back end is unreachable");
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

/// The client's errors are masked already, so the log and the model may both have them.
fn failure(error: sigilo_http::Error) -> String {
    warn!(%error, "the page was not fetched");
    error.to_string()
}
