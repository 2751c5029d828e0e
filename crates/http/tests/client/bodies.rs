use std::error::Error as _;
use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::StreamExt;
use serde_json::json;
use sigilo_http::{Error, ErrorKind, RequestBuilder};

use crate::site::{Site, response};
use crate::{client, text};

const GZIP: &str = "content-encoding: gzip\r\n";
const RECORD: &str = r#"{"code":"LOCKED","name":"Marina Teles","cpf":"529.982.247-25"}"#;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn answered(answer: Vec<u8>) -> RequestBuilder {
    let site = Site::start(move |_| answer.clone());
    client().get(site.url("ana:tigre@site.test", "/people/529.982.247-25?email=ana%40example.com"))
}

#[track_caller]
fn assert_safe(error: &Error) {
    let shown = format!("{error} {error:?} {error:#?}");
    for value in ["tigre", "529.982", "Marina", "ana%40", "\n", "\x1b"] {
        assert!(!shown.contains(value), "{shown}");
    }
    assert!(shown.contains("site.test") && error.source().is_none(), "{shown}");
}

#[tokio::test]
async fn requests_are_made_as_with_reqwest() {
    let post = || client().post(Site::echo().url("site.test", "/?a=1"));
    let seen = text(post().query(&[("b", "x y")]).bearer_auth("t").json(&json!({"n": 1}))).await;
    for part in ["POST /?a=1&b=x+y ", "Bearer t", "application/json", r#"{"n":1}"#] {
        assert!(seen.contains(part), "{seen}");
    }
    assert!(text(post().form(&[("q", "é")])).await.ends_with("q=%C3%A9"));
    let error = post().header("x", "a\nb").send().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Request);

    let latin = response(200, "content-type: text/plain; charset=ISO-8859-1\r\n", b"a\xe7\xe3o");
    assert_eq!(text(answered(latin)).await, "ação");
}

#[tokio::test]
async fn a_body_is_whole_up_to_the_limit_and_an_error_past_it() {
    let mut random = fastrand::Rng::with_seed(3);
    for length in [0, 1, 40_000, 900_000] {
        let body: String = (0..length).map(|_| random.char('a'..='d')).collect();
        let (first, second) = body.as_bytes().split_at(length / 2);
        let members = [gzip(first), gzip(second)].concat();
        for answer in [response(200, "", &body), response(200, GZIP, members)] {
            let limited = |limit: usize| answered(answer.clone()).max_body_bytes(limit as u64);
            assert!(text(limited(length.max(100))).await == body);
            if length > 0 {
                let error = limited(length - 1).send().await.unwrap().bytes().await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::TooLarge);
            }
        }
    }
}

#[tokio::test]
async fn a_decompression_bomb_is_stopped_as_it_expands() {
    let bomb = response(200, GZIP, gzip(&[0; 1 << 20]).repeat(1000));
    let pieces = answered(bomb).send().await.unwrap().bytes_stream();
    let mut sizes: Vec<_> = pieces.map(|piece| piece.map(|piece| piece.len())).collect().await;
    assert_eq!(sizes.pop().unwrap().unwrap_err().kind(), ErrorKind::TooLarge);
    assert!(sizes.into_iter().map(Result::unwrap).sum::<usize>() <= 10 << 20);
}

#[tokio::test]
async fn a_cut_or_stalled_body_is_an_error() {
    let packed = gzip(RECORD.as_bytes());
    let cut = response(200, GZIP, &packed[..packed.len() - 12]);
    let error = answered(cut).send().await.unwrap().text().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Decode);

    let whole = response(200, "", RECORD);
    for stalled in [&whole[..5], &whole[..whole.len() - 1]] {
        let request = answered(stalled.to_vec()).timeout(Duration::from_millis(100));
        let error = async { request.send().await?.text().await }.await.unwrap_err();
        assert!(error.is_timeout(), "{error}");
        assert_safe(&error);
    }
}

#[tokio::test]
async fn errors_hold_no_unmasked_url_or_body() {
    let wide: Vec<u8> = RECORD.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (answer, kept) in [
        (response(422, "", format!("{RECORD}\n\x1b[2J")), r#""cpf":"[CPF]""#),
        (response(422, GZIP, gzip(RECORD.repeat(9000).as_bytes())), "LOCKED"),
        (response(422, "", wide), "not text"),
    ] {
        let error = answered(answer).send().await.unwrap().error_for_status().await.unwrap_err();
        assert_safe(&error);
        assert_eq!(error.status().unwrap(), 422);
        assert!(error.to_string().contains(kept) && error.body().unwrap().len() < 2100, "{error}");
    }
    let name = answered(response(200, "", r#""Marina""#)).send().await.unwrap();
    assert!(!format!("{name:?}").contains("529"));
    assert_safe(&name.json::<u32>().await.unwrap_err());
    assert_safe(&answered(RECORD.into()).send().await.unwrap_err());
    assert_safe(&client().get("http://ana:tigre/@site.test:x").send().await.unwrap_err());
}
