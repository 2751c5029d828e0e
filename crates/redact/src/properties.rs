//! Seeded properties of the whole engine, over texts spliced from the rules' own examples.

use fastrand::Rng;

use crate::Redactor;
use crate::examples::expand;

const GLUE: [&str; 30] = [
    " ",
    " ",
    " ",
    "\n",
    "\n",
    "\r\n",
    "\n  ",
    "\n- ",
    ",",
    ": ",
    "=",
    "\"",
    "\\\"",
    "\\n",
    "{",
    "}",
    "[",
    "]",
    "-",
    ".",
    "%20",
    "\x1b[0m",
    "é",
    "—",
    "<a>",
    "</a>",
    "\"name\":",
    "endereco:",
    "@",
    "\\",
];

/// The tables are model-labelled and invented. `«…»` marks what must go, `⏎` is a line feed, `⇥` a tab
/// and `␛` an escape.
fn marked_cases() -> impl Iterator<Item = String> {
    let tables = [
        include_str!("../tests/cases/carriers.txt"),
        include_str!("../tests/cases/prose.txt"),
        include_str!("../tests/cases/harmless.txt"),
        include_str!("../tests/cases/source.txt"),
        include_str!("../tests/cases/tables.txt"),
        include_str!("../tests/cases/line-breaks.txt"),
        include_str!("../tests/cases/positions.txt"),
    ];
    let lines = tables.into_iter().flat_map(str::lines);
    lines
        .filter(|line| !line.is_empty() && !line.starts_with("# "))
        .map(|line| line.replace('⏎', "\n").replace('⇥', "\t").replace('␛', "\x1b"))
}

fn cases(redactor: &Redactor) -> Vec<String> {
    let specs = redactor.rules().iter().map(|rule| rule.spec());
    // The vendors' tokens are many and alike.
    let specs =
        specs.enumerate().filter(|(index, spec)| spec.prefixes.is_empty() || index % 8 == 0);
    specs
        .flat_map(|(_, spec)| spec.examples.iter().chain(&spec.near_misses))
        .cloned()
        .chain(marked_cases())
        .map(|case| case.replace(['«', '»'], ""))
        .collect()
}

/// Whole and cut examples with punctuation between them.
fn jumble(cases: &[String], random: &mut Rng, length: usize, glue: &[&str]) -> Vec<u8> {
    let mut text = Vec::new();
    while text.len() < length {
        let case = expand(&cases[random.usize(..cases.len())], random).into_bytes();
        let start = if random.u8(..4) == 0 { random.usize(..case.len()) } else { 0 };
        let end = if random.u8(..4) == 0 { random.usize(start..case.len()) } else { case.len() };
        text.extend_from_slice(&case[start..end]);
        (0..random.u8(..3))
            .for_each(|_| text.extend_from_slice(glue[random.usize(..glue.len())].as_bytes()));
    }
    text
}

fn in_pieces(
    redactor: &Redactor,
    text: &[u8],
    random: &mut Rng,
    longest: usize,
    use_reference: bool,
) -> Vec<u8> {
    let (mut stream, mut out, mut rest) = (redactor.stream(), Vec::new(), text);
    stream.scanner.use_reference = use_reference;
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(random.usize(1..=longest.min(rest.len())));
        stream.push(piece, &mut out, &mut ());
    }
    stream.finish(&mut out, &mut ());
    out
}

#[track_caller]
fn assert_same(seed: u64, text: &[u8], a: &[u8], b: &[u8]) {
    let at = a.iter().zip(b).position(|(a, b)| a != b).unwrap_or(a.len().min(b.len()));
    let around = |text: &[u8]| {
        text[at.saturating_sub(160)..text.len().min(at + 100)].escape_ascii().to_string()
    };
    assert!(
        a == b,
        "seed {seed}:\n{}\n{}\nfrom {}",
        around(a),
        around(b),
        text[..text.len().min(12_000)].escape_ascii()
    );
}

fn seeds(count: u64) -> impl Iterator<Item = (u64, Rng)> {
    let factor = std::env::var("SIGILO_TEST_ROUNDS").map_or(1, |factor| factor.parse().unwrap());
    (0..count * factor).map(|seed| (seed, Rng::with_seed(seed)))
}

#[test]
fn every_rule_does_what_its_examples_say() {
    let redactor = Redactor::builder().enable("ip-address").build().unwrap();
    let default = Redactor::default();
    let mut failures = Vec::new();
    for (rule, default_rule) in redactor.rules().iter().zip(default.rules()) {
        let spec = rule.spec();
        assert!(
            !spec.examples.is_empty()
                && !spec.near_misses.is_empty()
                && !spec.description.is_empty(),
            "{}",
            rule.id()
        );
        let redactor = if default_rule.is_enabled() { &default } else { &redactor };
        let first = seeds(8)
            .map(|(_, mut random)| redactor.test_rule_with(rule, &mut random))
            .find(|found| !found.is_empty());
        failures.extend(
            first
                .into_iter()
                .flatten()
                .map(|failure| format!("{}: {}\n   {}", rule.id(), failure.case, failure.problem)),
        );
        failures.extend(
            spec.near_misses
                .iter()
                .filter(|case| default.redact(case) != **case)
                .map(|case| format!("{case} is changed: {}", default.redact(case))),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_marked_case_is_masked_as_marked() {
    let (redactor, mut random) = (Redactor::default(), Rng::with_seed(1));
    let mut wrong = Vec::new();
    for line in marked_cases() {
        let marked = expand(&line, &mut random);
        let text = marked.replace(['«', '»'], "");
        let masked = redactor.redact(&text);
        let streamed = in_pieces(&redactor, text.as_bytes(), &mut random, 1, true);
        if !redactor.is_masked_as_marked(&marked, &masked)
            || redactor.redact(&masked) != masked
            || streamed != masked.as_bytes()
        {
            wrong.push(format!("{line}\n  gave {masked:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_number_in_a_csv_cell_gains_doubled_quotes() {
    let masked = Redactor::default().redact(r#"7,"{""cpf"":1234567890}""#);
    assert_eq!(masked, r#"7,"{""cpf"":""[CPF]""}""#);
    let row = r#""{""senha"":""tigre 42"",""cpf"":52998224725,""nomeMae"":""Xkq Wvz""}""#;
    assert_eq!(
        Redactor::default().redact(row),
        r#""{""senha"":""[SECRET]"",""cpf"":""[CPF]"",""nomeMae"":""[NAME]""}""#
    );
    let row = r#""{""seen"":[1,52998224725]}","{""endereco"":{""rua"":""Um"",""n"":12}}""#;
    assert_eq!(
        Redactor::default().redact(row),
        r#""{""seen"":[1,""[CPF]""]}","{""endereco"":{""rua"":""[ADDRESS]"",""n"":""[ADDRESS]""}}""#
    );
}

#[test]
fn a_header_without_separators_names_its_column() {
    let masked = Redactor::default().redact("id,senhaportal,cpfemissor\n7,tigre,1234567890");
    assert_eq!(masked, "id,senhaportal,cpfemissor\n7,[SECRET],[CPF]");
}

#[test]
fn damaged_text_is_masked_the_same_in_any_pieces() {
    let redactor = Redactor::default();
    let cases = cases(&redactor);
    for (seed, mut random) in seeds(3000) {
        let mut text = jumble(&cases, &mut random, 200, &GLUE);
        for _ in 0..random.u8(..8) {
            let at = random.usize(..text.len());
            text[at] = random.u8(..);
        }
        text.truncate(random.usize(1..=text.len()));
        let streamed = in_pieces(&redactor, &text, &mut random, 7, true);
        assert_same(seed, &text, &redactor.redact_bytes(&text), &streamed);
    }
}

#[test]
fn simd_in_one_piece_equals_the_reference_in_any_pieces() {
    let redactor = Redactor::default();
    let cases = cases(&redactor);
    for (seed, mut random) in seeds(300) {
        let length = random.usize(1..12_000);
        let text = jumble(&cases, &mut random, length, &GLUE);
        let whole = redactor.redact_bytes(&text);
        let longest = [1, 7, 100, 5000][random.usize(..4)];
        assert_same(
            seed,
            text.as_ref(),
            &whole,
            &in_pieces(&redactor, &text, &mut random, longest, true),
        );
        assert_same(
            seed,
            text.as_ref(),
            &whole,
            &in_pieces(&redactor, &text, &mut random, longest, false),
        );
    }
}

#[test]
fn a_line_longer_than_the_buffer_is_masked_the_same() {
    let redactor = Redactor::default();
    let cases: Vec<String> =
        cases(&redactor).into_iter().filter(|case| !case.contains('\n')).collect();
    for (seed, mut random) in seeds(3) {
        let text = jumble(&cases, &mut random, 700_000, &[" ", ", ", "\" ", "} ", "] "]);
        assert_same(
            seed,
            text.as_ref(),
            &redactor.redact_bytes(&text),
            &in_pieces(&redactor, &text, &mut random, 40_000, false),
        );
    }
}

#[test]
fn line_ends_and_valid_utf8_survive() {
    let redactor = Redactor::default();
    let cases = cases(&redactor);
    for (seed, mut random) in seeds(300) {
        let text = String::from_utf8_lossy(&jumble(&cases, &mut random, 2000, &GLUE)).into_owned();
        let masked =
            String::from_utf8(redactor.redact_bytes(text.as_bytes()).into_owned()).unwrap();
        let line_ends = |text: &str| text.matches(['\n', '\r']).collect::<String>();
        assert_eq!(line_ends(&masked), line_ends(&text), "seed {seed}");
    }
}

#[test]
fn masking_twice_changes_nothing_more() {
    let key = crate::TokenKey::from([7; 32]);
    for redactor in [Redactor::default(), Redactor::builder().tokens(key).build().unwrap()] {
        let cases = cases(&redactor);
        for (seed, mut random) in seeds(1500) {
            let parts: Vec<String> =
                (0..3).map(|_| expand(&cases[random.usize(..cases.len())], &mut random)).collect();
            let text = parts.join([" ", "\n", " | ", ", "][random.usize(..4)]);
            let once = redactor.redact_bytes(text.as_bytes());
            assert_same(seed, text.as_ref(), &once, &redactor.redact_bytes(&once));
        }
    }
}

#[test]
fn json_stays_valid_at_every_depth() {
    use serde_json::{Value, json};
    const KEYS: [&str; 12] = [
        "cpf", "senha", "endereco", "name", "number", "type", "racaCor", "n", "msg", "cliente",
        "phones", "token",
    ];

    fn invent(cases: &[String], random: &mut Rng, depth: u8) -> Value {
        match random.u8(..if depth == 0 { 5 } else { 9 }) {
            0 => json!(52_998_224_725_u64),
            1 => [json!(null), json!(true), json!(-1.5e-7), json!(""), json!(3), json!("CPF")]
                [random.usize(..6)]
            .clone(),
            2..5 => {
                json!(format!("~{}", String::from_utf8_lossy(&jumble(cases, random, 20, &GLUE))))
            }
            5 => (0..random.u8(..4)).map(|_| invent(cases, random, depth - 1)).collect(),
            6 => json!({ "embedded": object(cases, random, depth - 1).to_string() }),
            _ => object(cases, random, depth - 1),
        }
    }
    fn object(cases: &[String], random: &mut Rng, depth: u8) -> Value {
        (0..random.u8(1..5))
            .map(|_| (KEYS[random.usize(..KEYS.len())], invent(cases, random, depth)))
            .collect()
    }
    /// The structure and keys, with embedded documents opened unless they were masked whole.
    fn same_structure(before: &Value, after: &Value) -> bool {
        match (before, after) {
            (Value::Object(a), Value::Object(b)) => {
                a.keys().eq(b.keys())
                    && a.values().zip(b.values()).all(|(a, b)| same_structure(a, b))
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_structure(a, b))
            }
            (Value::String(a), Value::String(b)) if a.starts_with('{') && b.starts_with('{') => {
                serde_json::from_str(b)
                    .is_ok_and(|b| same_structure(&serde_json::from_str(a).unwrap(), &b))
            }
            _ => before == after || after.is_string(),
        }
    }

    let redactor = Redactor::default();
    let cases = cases(&redactor);
    for (seed, mut random) in seeds(3000) {
        let document = object(&cases, &mut random, 3);
        let text = if random.bool() { document.to_string() } else { format!("{document:#}") };
        let masked = redactor.redact(&text);
        let is_intact =
            serde_json::from_str(&masked).is_ok_and(|masked| same_structure(&document, &masked));
        assert!(is_intact, "seed {seed}:\n{text}\n{masked}");
    }
}

#[test]
fn narrower_instruction_sets_give_the_same_masks() {
    use fearless_simd::Level;
    let mut levels = vec![Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(
        [Level::new().as_sse4_2().map(Level::Sse4_2), Level::new().as_avx2().map(Level::Avx2)]
            .into_iter()
            .flatten(),
    );
    let redactor = Redactor::default();
    let cases = cases(&redactor);
    for (seed, mut random) in seeds(20) {
        let text = jumble(&cases, &mut random, 20_000, &GLUE);
        for &level in &levels {
            let (mut stream, mut out) = (redactor.stream(), Vec::new());
            stream.scanner.level = level;
            stream.push(&text, &mut out, &mut ());
            stream.finish(&mut out, &mut ());
            assert_same(seed, &text, &redactor.redact_bytes(&text), &out);
        }
    }
}
