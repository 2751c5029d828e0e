//! Where the example's tools may connect, and whom its back end answers.

use std::fs::{self, File};
use std::net::TcpListener;

use axum::Router;
use axum::http::HeaderMap;
use axum::response::Redirect;
use axum::routing::get;
use serde_json::{Value, json};

use crate::audit::events;
use crate::{Client, call, connect, server};

/// What the tool said, as an `Err` if it failed.
async fn ask(client: &Client, tool: &'static str, arguments: Value) -> Result<String, String> {
    let result = call(client, tool, arguments).await;
    let text = result.content[0].as_text().unwrap().text.clone();
    if result.is_error == Some(true) { Err(text) } else { Ok(text) }
}

#[tokio::test]
async fn both_fetching_tools_obey_one_list_and_leave_their_decisions() {
    let site = tokio::net::TcpListener::bind("127.0.0.2:0").await.unwrap();
    let (forbidden, allowed) =
        (TcpListener::bind("127.0.0.3:0").unwrap(), site.local_addr().unwrap());
    let secret = format!("http://{}/?cpf=529.982.247-25", forbidden.local_addr().unwrap());
    let away = Redirect::temporary(&secret);
    let page = |headers: HeaderMap| async move { format!("{:?}", headers.get("authorization")) };
    let routes = Router::new().route("/", get(page)).route("/away", get(|| async { away }));
    tokio::spawn(axum::serve(site, routes).into_future());

    let home = tempfile::tempdir().unwrap();
    let (home, log) = (home.path(), File::create(home.path().join("stderr")).unwrap());
    let policy = "[http]\nallow_private = ['127.0.0.2']\nports = ['1024-65535']";
    fs::write(home.join("sigilo.toml"), policy).unwrap();
    let (mut child, client) = connect(server(home, "", ""), log).await;
    for (tool, answer) in [("read_page", "None"), ("test_link", "200 OK")] {
        let fetch = async |url: &str| ask(&client, tool, json!({"url": url})).await;
        assert_eq!(fetch(&format!("http://{allowed}/")).await.unwrap(), answer);
        for url in [&secret, &format!("http://{allowed}/away")] {
            let refusal = fetch(url).await.unwrap_err();
            assert!(refusal.contains("loopback") && refusal.contains("cpf=[CPF]"), "{refusal}");
        }
    }
    client.cancel().await.unwrap();
    assert!(child.wait().await.unwrap().success());
    forbidden.set_nonblocking(true).unwrap();
    assert!(forbidden.accept().is_err(), "the forbidden server was reached");

    let events = events(home);
    for (tool, decision) in [("read_page", "allowed"), ("test_link", "refused")] {
        let sums = events.iter().filter(|sum| sum["tool"] == tool && sum["decision"] == decision);
        assert_eq!(sums.map(|sum| sum["count"].as_u64().unwrap()).sum::<u64>(), 2);
    }
    assert!(!json!(events).to_string().contains("529.982"));
}

#[tokio::test]
async fn the_back_end_checks_the_callers_own_permission() {
    for (token, own, others) in
        [("demo-employee-1001", "dental", "403"), ("stranger", "401", "401")]
    {
        let home = tempfile::tempdir().unwrap();
        let mut command = server(home.path(), "", "");
        command.env("HR_TOKEN", token);
        let (_child, client) = connect(command, tempfile::tempfile().unwrap()).await;
        let benefits =
            async |id: u32| ask(&client, "get_benefits", json!({"employee_id": id})).await;
        assert!(benefits(1001).await.unwrap_or_else(|refusal| refusal).contains(own));
        assert!(benefits(1003).await.unwrap_err().contains(others));
        assert!(ask(&client, "list_employees", json!({})).await.unwrap_err().contains(others));
    }
}
