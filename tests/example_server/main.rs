//! Drives the example MCP server as a client would, and reads what it logged.

mod audit;
mod outbound;
#[cfg(target_os = "linux")]
mod replicas;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
#[cfg(target_os = "linux")]
use sigilo_testing::postgres;
use tokio::process::{Child, Command};

/// The employee's name, CPF, SSN, birth date and address, in parts, so that half a mask fails.
const PERSONAL: [&str; 9] = [
    "Marina",
    "Albuquerque",
    "Teles",
    "529.982",
    "247-25",
    "536-90-4399",
    "1987-04-17",
    "Acácias",
    "Campinas",
];

/// Plain `cargo test` builds the example; with `--test` or `--all-targets` that is left to us.
static SERVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let name = format!("hr_server{}", env::consts::EXE_SUFFIX);
    let path = Path::new(env!("CARGO_BIN_EXE_sigilo")).with_file_name("examples").join(name);
    if !path.exists() {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--workspace", "--example", "hr_server"]);
        cargo.args((!cfg!(debug_assertions)).then_some("--release"));
        assert!(cargo.status().unwrap().success());
    }
    path
});

type Client = RunningService<RoleClient, ()>;

fn isolate(command: &mut std::process::Command, home: &Path) {
    for name in ["SIGILO_CONFIG", "SIGILO_KEY_FILE", "SIGILO_SERVER", "HR_TOKEN"] {
        command.env_remove(name);
    }
    command.env("SIGILO_HOME", home).env("SIGILO_SYSTEM_HOME", home.join("system"));
}

fn server(home: &Path, format: &str, filter: &str) -> Command {
    let mut command = Command::new(&*SERVER);
    isolate(command.as_std_mut(), home);
    command.env("SIGILO_LOG_FORMAT", format).env("RUST_LOG", filter).kill_on_drop(true);
    command
}

async fn connect(mut server: Command, log: File) -> (Child, Client) {
    let mut child =
        server.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
    (child, ().serve(pipes).await.unwrap())
}

async fn call(client: &Client, tool: &'static str, arguments: Value) -> CallToolResult {
    let mut call = CallToolRequestParams::new(tool);
    call.arguments = arguments.as_object().cloned();
    client.call_tool(call).await.unwrap()
}

/// Returns the server's stderr.
async fn pipe_demo_requests(mut server: Command) -> String {
    let requests = File::open("examples/hr_server/requests.jsonl").unwrap();
    let output = server.stdin(requests).output().await.unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

/// Asks about three employees, and returns the server's stderr.
async fn log_of_a_session(format: &str, filter: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    let log = home.path().join("stderr");
    let command = server(home.path(), format, filter);
    let (mut child, client) = connect(command, File::create(&log).unwrap()).await;

    assert_eq!(client.list_all_tools().await.unwrap()[0].name, "get_benefits");
    for (id, is_error, answer) in [(1001, false, "dental"), (1002, true, "422"), (7, true, "404")] {
        let result = call(&client, "get_benefits", json!({"employee_id": id})).await;
        assert_eq!(result.is_error, Some(is_error));
        assert!(result.content[0].as_text().unwrap().text.contains(answer), "{result:?}");
    }
    client.cancel().await.unwrap();
    assert!(child.wait().await.unwrap().success());
    fs::read_to_string(log).unwrap()
}

#[track_caller]
fn assert_masked_and_useful(log: &str) {
    for value in PERSONAL {
        assert!(!log.contains(value), "{value} leaked:\n{log}");
    }
    for kept in ["status=422", "ENROLMENT_LOCKED", "get_benefits", "[NAME]", "[CPF]", "[SSN]"] {
        assert!(log.replace("\":", "=").contains(kept), "{kept} is missing:\n{log}");
    }
}

#[tokio::test]
async fn the_text_log_holds_no_personal_data_at_any_level() {
    assert_masked_and_useful(&log_of_a_session("text", "trace").await);
}

#[tokio::test]
async fn the_json_log_is_valid_and_so_is_the_body_inside_it() {
    let log = log_of_a_session("json", "").await;
    assert_masked_and_useful(&log);
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let refusal = lines.iter().find(|line| line["fields"]["status"] == 422).unwrap();
    let body: Value = serde_json::from_str(refusal["fields"]["body"].as_str().unwrap()).unwrap();
    assert_eq!(body["code"], "ENROLMENT_LOCKED");
    assert_eq!(body["employee"]["cpf"], "[CPF]");
}

#[tokio::test]
async fn the_demo_requests_can_be_piped_in() {
    let home = tempfile::tempdir().unwrap();
    assert_masked_and_useful(&pipe_demo_requests(server(home.path(), "", "")).await);
}
