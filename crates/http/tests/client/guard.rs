use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process};

use sigilo_http::header::{HeaderMap, HeaderValue};
use sigilo_http::{Client, ErrorKind, Lists};

use crate::site::{Forbidden, Site, response};
use crate::{OPEN, SHUT, builder, client, lists, refusal, text};

#[tokio::test]
async fn a_url_is_judged_by_where_it_resolves_and_not_by_its_text() {
    let (site, client) = (Site::echo(), client());
    let forbidden = Forbidden::beside(&site);
    for host in ["inner.test", "mixed.test", "127.0.0.3", "0x7f.3", "[::ffff:127.0.0.3]"] {
        assert_eq!(refusal(client.get(site.url(host, "/"))).await, "not_public", "{host}");
    }
    assert_eq!(refusal(client.get(site.url("gone.test", "/"))).await, "unresolved");
    assert_eq!(refusal(client.get("file:///nothing")).await, "scheme");
    assert_eq!(site.connections(), 0);
    forbidden.assert_untouched();
    assert!(text(client.get(site.url("site.test", "/"))).await.starts_with("GET / "));
}

#[tokio::test]
async fn a_name_that_changes_its_answer_is_dialled_only_where_it_was_checked() {
    let site = Site::start(|_| response(200, "connection: close\r\n", "open"));
    let (forbidden, lookups) = (Forbidden::beside(&site), AtomicUsize::new(0));
    let flipping =
        move |_: &str| Ok(vec![[OPEN, SHUT][lookups.fetch_add(1, Ordering::SeqCst) % 2]]);
    let client = builder(lists()).resolver(flipping).build().unwrap();
    for _ in 0..3 {
        assert_eq!(text(client.get(site.url("flip.test", "/"))).await, "open");
        assert_eq!(refusal(client.get(site.url("flip.test", "/"))).await, "not_public");
    }
    forbidden.assert_untouched();
}

#[tokio::test]
async fn a_tool_added_later_gets_the_shared_list() {
    let site = Site::echo();
    let lists = lists().allow(["a.test", "b.test"]).tool("first", Lists::new().allow(["a.test"]));
    let client = builder(lists).build().unwrap();
    for (tool, host) in [("first", "b.test"), ("first", "c.test"), ("second", "c.test")] {
        assert_eq!(refusal(client.for_tool(tool).get(site.url(host, "/"))).await, "not_allowed");
    }
    assert_eq!(site.connections(), 0);
    text(client.for_tool("second").get(site.url("b.test", "/"))).await;
}

#[tokio::test]
async fn a_misspelt_tool_does_not_get_the_wider_list() {
    let site = Site::echo();
    let narrow = Lists::new().allow(["a.test"]);
    let lists = lists().tool("fetch_page", narrow).tool("fetch_pages", Lists::new());
    let (client, url) = (builder(lists).build().unwrap(), site.url("b.test", "/"));
    for tool in ["fetch_pgae", "fetchPage", "Fetch-Page ", "fech_pag", "etch_page", "page_fetch"] {
        assert_eq!(refusal(client.for_tool(tool).get(&url)).await, "misspelt_tool", "{tool}");
    }
    assert_eq!(site.connections(), 0);
    for tool in ["fetch_pages", "fetch_invoice", "patch_page"] {
        text(client.for_tool(tool).get(&url)).await;
    }
}

#[tokio::test]
async fn a_client_leaves_the_programs_choice_of_cryptography_open() {
    let (site, authority) = Site::secure();
    let client = builder(lists()).tls_certs_merge([authority]).build().unwrap();
    text(client.get(site.url("site.test", "/").replace("http:", "https:"))).await;
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}

#[tokio::test]
async fn one_tools_open_connection_is_not_lent_to_another() {
    let site = Site::echo();
    let client = builder(lists().tool("narrow", Lists::new().deny([OPEN]))).build().unwrap();
    let url = site.url("site.test", "/");
    for _ in 0..2 {
        text(client.for_tool("wide").get(&url)).await;
        assert_eq!(refusal(client.for_tool("narrow").get(&url)).await, "denied");
    }
    assert_eq!(site.connections(), 1);
}

#[tokio::test]
async fn a_base_url_is_checked_at_once_and_cannot_be_left() {
    let (site, client) = (Site::echo(), client());
    let error = client.with_base(site.url("inner.test", "/"), HeaderMap::new()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused);

    let key = HeaderMap::from_iter([("x-key".parse().unwrap(), HeaderValue::from_static("k"))]);
    let api = client.with_base(site.url("site.test", "/v1"), key).await.unwrap();
    let elsewhere = site.url("other.test", "/v1/");
    for path in
        ["../admin", "a/%2e%2e/%2E%2E/b", "..%2fadmin", "../v12", "///other.test/v1/", &elsewhere]
    {
        assert_eq!(refusal(api.get(path)).await, "outside_base", "{path}");
    }
    assert_eq!(site.connections(), 0);
    let seen = text(api.get("/people/7")).await;
    assert!(seen.starts_with("GET /v1/people/7 ") && seen.contains("x-key: k"), "{seen}");
}

#[tokio::test]
async fn headers_cannot_name_another_host_or_frame_another_request() {
    let (site, client) = (Site::echo(), client());
    let post = || client.post(site.url("site.test", "/")).body("12345");
    assert_eq!(refusal(post().header("Host", "inner.test")).await, "host_header");
    let seen =
        text(post().header("content-length", 1).header("transfer-encoding", "chunked")).await;
    assert!(seen.contains("content-length: 5") && !seen.contains("chunked"), "{seen}");
}

/// Runs itself again, since a test cannot safely change its own environment.
#[tokio::test]
async fn by_default_it_reads_the_configuration_ignores_proxies_and_makes_no_file() {
    if let Ok(url) = env::var("SITE_URL") {
        let client = Client::builder().tls_certs_only([]).build().unwrap();
        return assert!(text(client.get(url)).await.starts_with("GET / "));
    }
    let (site, home) = (Site::echo(), tempfile::tempdir().unwrap());
    let proxy = Forbidden::beside(&site);
    let config =
        format!("redact.tokens = true\nhttp = {{allow=['{OPEN}'], ports=[{}]}}", site.port);
    fs::write(home.path().join("sigilo.toml"), config).unwrap();
    let proxies = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    let output = process::Command::new(env::current_exe().unwrap())
        .arg("ignores_proxies")
        .env_clear()
        .env("SIGILO_HOME", home.path())
        .env("SITE_URL", site.url(&OPEN.to_string(), "/"))
        .envs(proxies.map(|name| (name, site.url(&SHUT.to_string(), ""))))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!([site.connections(), fs::read_dir(&home).unwrap().count()], [1, 1]);
    proxy.assert_untouched();
}
