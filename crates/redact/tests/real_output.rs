//! Output at the sizes that programs print it, with pauses and noise.

use fastrand::Rng;
use sigilo_redact::{Field, Finding, Redactor};

const LOG: &str = "2027-02-01 08:00:00,512 INFO batch done\nworker stopped\n";

/// Also checks that pieces give what the whole does.
fn masked(text: &str) -> String {
    let (mut stream, mut out) = (Redactor::default().stream(), Vec::new());
    for piece in text.as_bytes().chunks(7001) {
        stream.push(piece, &mut out, &mut ());
    }
    stream.finish(&mut out, &mut ());
    let out = String::from_utf8(out).unwrap();
    assert!(out == Redactor::default().redact(text));
    out
}

/// As a pipe that pauses after every line.
fn masked_with_pauses(text: &str) -> String {
    let (mut stream, mut out) = (Redactor::default().stream(), Vec::new());
    for line in text.split_inclusive('\n') {
        stream.push(line.as_bytes(), &mut out, &mut ());
        stream.flush(&mut out, &mut ());
    }
    stream.finish(&mut out, &mut ());
    String::from_utf8(out).unwrap()
}

fn base64(bytes: &[u8]) -> String {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let groups = bytes.as_chunks().0.iter().map(|&[a, b, c]| u32::from_be_bytes([0, a, b, c]));
    let sextets = groups.flat_map(|group| [18, 12, 6, 0].map(|shift| group >> shift & 63));
    sextets.map(|sextet| char::from(ALPHABET[sextet as usize])).collect()
}

#[test]
fn rows_are_masked_by_names_that_come_after_them() {
    let rows: String = (0..1000).map(|id| format!(r#"[{id},"onça","ouro"],"#)).collect();
    let result = format!(r#"{{"rows":[{rows}[]],"columns":["id","senha","plano"]}}"#);
    // The longer line is scanned in pieces.
    for line in [result.clone(), format!("[{}]", vec![result; 40].join(","))] {
        assert!(masked(&format!("{line}\n")) == line.replace("onça", "[SECRET]") + "\n");
    }
    let others = format!(r#"[{{"a":{{"grid":[{rows}[]]}}}},{{"columns":["id","senha"]}}]"#);
    assert!(masked(&others) == others);
}

#[test]
fn a_mail_with_endless_carriage_returns_passes_through() {
    let mail =
        format!("Content-Transfer-Encoding: quoted-printable\n\na={}b=C3\n", "\r".repeat(400_000));
    assert!(masked(&mail) == mail);
}

#[test]
fn every_row_of_a_long_table_is_masked_and_the_log_around_it_stays() {
    const ROWS: usize = 30_000;
    let forms = [
        ("id,senha,plano\n", "#,onça,ouro\n", ""),
        ("id,senha,plano\n\"7,,ouro\n", "#,onça,ouro\n", ""),
        ("id;senha;plano\r\n", "#;onça;ouro\r\nretrying\n", ""),
        (" id | senha | plano\n----+-------+------\n", " # | onça | ouro\n", "(9 rows)\n"),
        ("COPY t (id, senha, plano) FROM stdin;\n", "#\tonça\touro\n", "\\.\n"),
        ("INSERT INTO t (id, senha, plano) VALUES ", "(#,'onça','ouro'),", "(0,NULL,NULL);\n"),
        ("INSERT INTO t (id, senha, plano) VALUES\n", " (#, 'onça', 'ouro'),\n", " (0, '', '');\n"),
        (r#"{"text":"id,senha,plano\n"#, r"#,onça,ouro\n", "\"}\n"),
        (r#"{"columns":["id","senha","plano"],"rows":["#, r#"[#,"onça","ouro"],"#, "[]]}\n"),
        ("<tr><th>id</th><th>senha</th></tr>", "<tr><td>#</td><td>onça</td></tr>", "</table>\n"),
    ];
    for (header, row, footer) in forms {
        let rows: String = (0..ROWS).map(|id| row.replace('#', &id.to_string())).collect();
        let text = format!("{0}{header}{rows}{footer}{0}", LOG.repeat(40));
        assert!(masked(&text) == text.replace("onça", "[SECRET]"), "{header}");
    }
}

#[test]
fn a_cell_longer_than_the_buffer_keeps_its_row_in_step() {
    let long = "x, ".repeat(100_000);
    let text = format!("id,nota,senha\n1,a,onça\n2,\"{long}\",onça\n3,b,onça\n");
    assert!(masked(&text) == text.replace("onça", "[SECRET]"));
    let text = format!("INSERT INTO t (nota, senha) VALUES ('{long}', 'onça'), ('b', 'onça');");
    assert!(masked(&text) == text.replace("onça", "[SECRET]"));
}

#[test]
fn a_dump_is_read_by_definitions_far_above_its_rows() {
    let text = format!(
        "CREATE TABLE a (id int, senha text);\nCREATE TABLE b (id int, nota text);\n{}\
         INSERT INTO b VALUES (1, 'ouro');\nINSERT INTO a VALUES (1, 'onça');\n",
        LOG.repeat(10_000)
    );
    assert!(masked(&text) == text.replace("onça", "[SECRET]"));
}

#[test]
fn a_value_that_was_cut_short_does_not_take_the_log_with_it() {
    let log = "[worker] ready 12 ok\n".repeat(2000);
    for cut in [
        "INSERT INTO t (id, senha) VALUES (1, 'abc...",
        "INSERT INTO t (id, senha) VALUES (1, ",
        "[SQL: UPDATE t SET senha=?]\n[parameters: ('abc...",
        "<tr><th>senha</th></tr><tr><td>abc...",
        "id,senha\n1,\"abc...",
    ] {
        let output = masked(&format!("{cut}\n{log}"));
        assert!(output.matches("[worker] ready 12 ok").count() >= 1960, "{cut}");
    }
}

#[test]
fn a_line_that_only_names_a_key_changes_no_later_line() {
    let firsts =
        ["Endereço", "Diagnóstico", "Nome completo", "Senha", "Token de acesso", "rua,cep"];
    let rests = [LOG, "Escolha o estilo\n16\nExemplo\n", "api-1 | up\n", "Feito, reinicie\n"];
    for (first, rest) in firsts.iter().flat_map(|first| rests.map(|rest| (first, rest))) {
        let text = format!("{first}\n{}", rest.repeat(200));
        assert!(masked(&text) == text, "{first} before {rest}");
    }
}

/// Folds as `rich` does: at blanks, and inside a word only if that is wider than the column.
fn folded(message: &str, width: usize) -> String {
    let mut lines = vec![String::new()];
    for word in message.split(' ') {
        let last = lines.last_mut().unwrap();
        if last.len() + usize::from(!last.is_empty()) + word.len() <= width {
            *last = format!("{last} {word}").trim_start().to_owned();
        } else {
            let pieces = word.as_bytes().chunks(width);
            lines.extend(pieces.map(|piece| String::from_utf8_lossy(piece).into_owned()));
        }
    }
    let margins = [("[02/01/27 08:00:01] ERROR", "app.py:12")].into_iter();
    let margins = margins.chain(std::iter::repeat(("", "")));
    let pad = |(line, (left, right))| format!("{left:29}{line:width$} {right:9}\n");
    lines.iter().zip(margins).map(pad).collect()
}

#[test]
fn a_folded_record_is_masked_wherever_its_lines_break() {
    let person = r#"{"nome": "Zzzz Qqqq", "senha": "QqZz99Qz", "salario": 99999.99, "diagnostico": "zz qq zzq", "erro": "#;
    for width in 20..60 {
        for record in [person.to_owned(), person.replace("\": ", "\":").replace(", ", ",")] {
            let text = folded(&format!("falha: [{}]", format!("{record}5}}, ").repeat(12)), width);
            for output in [masked(&text), masked_with_pauses(&text)] {
                assert_eq!(output.matches('5').count(), 12, "{output}");
                assert!(
                    output.contains("app.py:12\n")
                        && output.lines().count() == text.lines().count()
                );
            }
            assert!(!masked(&text).contains(['Z', 'z', 'Q', 'q', '9']), "{}", masked(&text));
        }
    }
}

#[test]
fn a_name_in_a_cell_is_masked_with_its_emphasis() {
    let table =
        "id,nome,salario\n1,**Zorvath Quill**,5100.50\n2,<b>Wq Zz</b>,7200.00\n3,****,900.10\n";
    assert_eq!(
        Redactor::default().redact(table),
        "id,nome,salario\n1,[NAME],[INCOME]\n2,[NAME],[INCOME]\n3,****,[INCOME]\n"
    );
}

#[test]
fn a_pause_on_a_pipe_loses_no_context() {
    for text in [
        "{\"senha\":\n\"Zorvath\", \"plano\": \"ouro\"}\n",
        "{\"senha\": \"a\n  Zorvath\n  b\", \"plano\": \"ouro\"}\n",
        "id,senha,plano\n7,Zorvath,ouro\n",
        "INSERT INTO t (senha, plano)\nVALUES\n('Zorvath', 'ouro');\n",
    ] {
        let output = masked_with_pauses(text);
        assert!(!output.contains("Zorvath") && output.contains("ouro"), "{output}");
    }
}

#[test]
fn another_writers_lines_do_not_end_a_private_key() {
    let mut random = Rng::with_seed(1);
    let mut line = |bytes| base64(&(0..bytes).map(|_| random.u8(..)).collect::<Vec<_>>());
    let body = [line(48), line(48), line(48), line(15)];
    let stray = LOG.repeat(10) + "commit 0123456789abcdef0123456789abcdef01234567\n";
    let lines: String = body.iter().map(|line| format!("{line}\n{stray}")).collect();
    let text = format!("-----BEGIN {0} KEY-----\n{lines}-----END {0} KEY-----\n", "PRIVATE");
    let expected = body.iter().fold(text.clone(), |text, line| text.replace(line, "[SECRET]"));
    assert_eq!(masked(&text), expected);
}

#[test]
fn pictures_in_base64_stay_however_they_are_wrapped() {
    let mut random = Rng::with_seed(2);
    for header in [&b"\x89PNG\r\n\x1a\n"[..], b"%PDF-1.7\n1 0 obj\n<< /Length 9 >>\nstream\n"] {
        let noise = std::iter::repeat_with(|| random.u8(..)).take(3_000_000);
        let data = base64(&header.iter().copied().chain(noise).collect::<Vec<_>>());
        let lines = || data.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap());
        for joint in ["", "\n", "\\r\\n"] {
            let text = format!("{{\"data\":\"{}\"}}\n", lines().collect::<Vec<_>>().join(joint));
            assert!(masked(&text) == text, "{joint:?}");
        }
        let text = data.replace('/', "\\/");
        assert!(masked(&text) == text);
    }
}

#[test]
fn a_padded_enrolment_number_is_never_taken_for_a_cpf() {
    for key in ["matricula", "documento"] {
        let text: String = (10_000..12_000).map(|number| format!("{key}={number:06}\n")).collect();
        let mut labels = Vec::new();
        Redactor::default().redact_observed(Field::PLAIN, &text, &mut |finding: &Finding<'_>| {
            labels.push(finding.rule.label().to_owned());
        });
        assert_eq!(labels, vec!["DOCUMENT"; 2000]);
    }
}

#[test]
fn a_fields_name_in_brackets_is_no_value() {
    let redactor = Redactor::default();
    for text in [
        "AccessToken: vals.Get(\"access_token\"),",
        "REFRESH_TOKEN = \"refresh_token\"",
        "'date_of_birth' => \"Date of Birth\",",
        "client_secret=kwargs.get(\"client_secret\"),",
        "{\"billing_address\": [\"postal_code\", \"first_name\"]}",
        "/** Codes. */\nconst a = f();\nconst b = g();\n  CreditCard: {\n    Conflict: \"91701\",\n  },\n",
    ] {
        assert_eq!(redactor.redact(text), text);
    }
    assert_eq!(redactor.redact("api_key=SecretStr('my_secret')"), "api_key=SecretStr('[SECRET]')");
}

#[test]
fn a_value_is_not_mistaken_for_its_key_or_a_label() {
    for (text, expected) in [
        ("  \"full_name\": \"Иван Петров\",\n", "  \"full_name\": \"[NAME]\",\n"),
        ("password: \"мой пароль\"\n", "password: \"[SECRET]\"\n"),
        ("id,senha\n7,total\n", "id,senha\n7,[SECRET]\n"),
    ] {
        assert_eq!(masked(text), expected);
    }
}
