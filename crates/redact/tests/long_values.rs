//! Values longer than anything that the stream holds at once.

use sigilo_redact::Redactor;

fn streamed(text: &str) -> String {
    let (mut stream, mut out) = (Redactor::default().stream(), Vec::new());
    text.as_bytes().chunks(50_000).for_each(|piece| stream.push(piece, &mut out, &mut ()));
    stream.finish(&mut out, &mut ());
    assert!(out == *Redactor::default().redact_bytes(text.as_bytes()));
    String::from_utf8(out).unwrap()
}

#[test]
fn a_long_value_becomes_one_mask() {
    let long = "x".repeat(900_000);
    assert_eq!(streamed(&format!("senha={long} ok")), "senha=[SECRET] ok");
    assert_eq!(
        streamed(&format!(r#"{{\"senha\":\"{long} {long}\",\"n\":1}}"#)),
        r#"{\"senha\":\"[SECRET]\",\"n\":1}"#
    );
    assert_eq!(
        streamed(&format!(r#"{{"endereco":["{long}","b"],"n":1}}"#)),
        r#"{"endereco":["[ADDRESS]","[ADDRESS]"],"n":1}"#
    );
}

#[test]
fn a_value_deep_inside_a_long_run_of_base64_is_masked() {
    // "the end of  " over and over, then "doc 529.982.247-25".
    let (filler, value) = ("dGhlIGVuZCBvZiAg".repeat(30_000), "ZG9jIDUyOS45ODIuMjQ3LTI1");
    let masked = streamed(&format!("body={filler}{value}IG9r{filler} ok"));
    assert!(masked.ends_with("[CPF] ok") && !masked.contains(value));
    assert!(streamed(&filler) == filler);
}

#[test]
fn a_private_key_under_a_key_is_masked_on_every_line() {
    let body: String = std::iter::repeat_with(fastrand::alphanumeric).take(64).collect();
    let text = format!(
        "SIGNING_KEY=\"-----BEGIN {0} KEY-----\n{body}\n{body}\n-----END {0} KEY-----\"\nPORT=80\n",
        "PRIVATE"
    );
    assert_eq!(
        streamed(&text),
        "SIGNING_KEY=\"[SECRET]\n[SECRET]\n[SECRET]\n-----END PRIVATE KEY-----\"\nPORT=80\n"
    );
}

#[test]
fn a_long_token_is_masked_past_its_padding() {
    let token = format!("{0}hbGciOiJub25lIn0.{0}{1}==.abcdefghijk", "eyJ", "x".repeat(30_000));
    assert_eq!(streamed(&format!("using {token} ok")), "using [SECRET] ok");
}

#[test]
fn a_long_table_outlasts_any_number_of_other_lines_between_its_rows() {
    let row = |number| format!("{number},tigre{number},sul\n");
    let mut text = "id,senha,setor\n".to_owned() + &(0..20_000).map(row).collect::<String>();
    for number in 0..90 {
        text += &("2027-01-02T10:00:00Z INFO ok\n".repeat(900) + &row(number));
    }
    assert!(!streamed(&text).contains("tigre"));
}
