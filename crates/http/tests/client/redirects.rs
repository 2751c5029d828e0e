use sigilo_http::ErrorKind;

use crate::site::{Forbidden, Site, response};
use crate::{builder, client, lists, refusal, text};

#[tokio::test]
async fn every_redirect_is_judged() {
    let (site, client) = (Site::echo(), client());
    let forbidden = Forbidden::beside(&site);
    for status in [301, 302, 303, 307, 308] {
        for (to, expected) in [
            (site.url("inner.test", "/"), "not_public"),
            (site.url("2130706435", "/"), "not_public"),
            (format!("//127.0.0.3:{}/", site.port), "not_public"),
            ("file:///nothing".into(), "scheme"),
            ("http://[".into(), "invalid"),
        ] {
            let url = site.url("site.test", &format!("/302?/{status}?{to}"));
            assert_eq!(refusal(client.get(&url)).await, expected, "{url}");
        }
    }
    forbidden.assert_untouched();
}

#[tokio::test]
async fn nothing_of_the_callers_reaches_another_origin() {
    let (site, other, client) = (Site::echo(), Site::echo(), client());
    let via = |to: &str| {
        let url = site.url("ana:tigre@site.test", &format!("/302?{to}"));
        client.post(url).header("X-Api-Key", "k").header("Cookie", "c").body("payload")
    };
    let seen = text(via("/next")).await;
    assert!(seen.contains("x-api-key: k") && seen.contains("authorization: Basic"), "{seen}");

    let and_back = format!("/302?{}", site.url("site.test", "/"));
    for to in [
        other.url("site.test", "/"),
        site.url("eve:x@other.test", "/"),
        other.url("other.test", &and_back),
    ] {
        let seen = text(via(&to)).await;
        let mut names: Vec<_> = seen.lines().filter_map(|line| line.split_once(": ")).collect();
        names.sort();
        let names: Vec<_> = names.into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["accept", "accept-encoding", "host", "user-agent"]);
        assert!(seen.starts_with("GET / ") && seen.ends_with("\r\n\r\n"), "{seen}");
    }
}

#[tokio::test]
async fn a_body_is_replayed_only_to_its_own_origin() {
    let (site, other, client) = (Site::echo(), Site::echo(), client());
    let url = |status: u16, to: &str| site.url("site.test", &format!("/{status}?{to}"));
    let away = other.url("site.test", "/");
    for status in [307, 308] {
        assert!(text(client.post(url(status, "/next")).body("payload")).await.ends_with("payload"));
        assert_eq!(refusal(client.post(url(status, &away)).body("payload")).await, "body_replay");
    }
    assert_eq!(refusal(client.put(url(302, &away)).body("payload")).await, "body_replay");
    assert_eq!(refusal(client.delete(url(301, &away))).await, "body_replay");
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn https_is_verified_and_never_downgraded() {
    let ((secure, certificate), plain) = (Site::secure(), Site::echo());
    let client = builder(lists()).tls_certs_only([certificate]).build().unwrap();
    let url = |host: &str, path: &str| secure.url(host, path).replacen("http", "https", 1);
    assert!(text(client.get(url("site.test", "/302?/next"))).await.starts_with("GET /next "));

    let down = format!("/302?{}", plain.url("site.test", "/"));
    assert_eq!(refusal(client.get(url("site.test", &down))).await, "downgrade");
    assert_eq!(plain.connections(), 0);

    let error = client.get(url("52998224725.site.test", "/")).send().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connect);
    let shown = error.to_string();
    assert!(shown.contains("certificate") && !shown.contains("52998224725"), "{shown}");
}

#[tokio::test]
async fn redirects_end() {
    let url = Site::start(|_| response(302, "location: /\r\n", "")).url("site.test", "/");
    assert_eq!(client().get(&url).send().await.unwrap_err().kind(), ErrorKind::Redirect);
    let staying = builder(lists()).max_redirects(0).build().unwrap();
    assert_eq!(staying.get(&url).send().await.unwrap().status(), 302);
}
