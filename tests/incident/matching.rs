use serde_json::{Value, json};

use crate::office::{Office, ansi, assert_has, utf16};

const LIST: &str = "Código;Cliente;Doc. do titular;Contato;Obs\n\
                    1;João;529.982.247-25;;\n\
                    2;Inês;390.533.447-05;ines@exemplo.com.br;\n\
                    3;Caio;012.345.678-90;;novo\n\
                    4;Ravi;;Ravi.Dias@Exemplo.com.br;\n";

/// João is in two records. One more person is in no list.
fn office() -> Office {
    let office = Office::new();
    office.register(
        "2026-001",
        &[(
            "home/token.key",
            &[
                ("possibly_exposed", &[("cpf", "52998224725"), ("email", "joao@exemplo.com.br")]),
                ("exposed", &[("email", "joao@exemplo.com.br")]),
                ("possibly_exposed", &[("cpf", "01234567890"), ("ssn", "078-05-1121")]),
                ("exposed", &[("email", "ravi.dias@exemplo.com.br")]),
                ("exposed", &[("cpf", "11144477735")]),
            ],
        )],
    );
    office
}

fn search(office: &Office, code: i32, list: impl AsRef<[u8]>) -> (Vec<Value>, Value) {
    office.0.write("clientes.csv", list);
    let mut lines = office.json(code, "subjects last --match clientes.csv");
    let summary = lines.pop().unwrap_or_default();
    (lines.iter().map(|line| line["row"].clone()).collect(), summary)
}

#[test]
fn every_way_of_saving_the_list_finds_the_same_people() {
    let office = office();
    let numbers = |first: &str, second: &str| {
        LIST.replace("529.982.247-25", first).replace("012.345.678-90", second)
    };
    let lists: [(Vec<u8>, [u64; 3]); 15] = [
        (LIST.into(), [2, 4, 5]),
        (ansi(&LIST.replace('\n', "\r\n")), [2, 4, 5]),
        (utf16(&LIST.replace(';', "\t").replace('\n', "\r\n")), [2, 4, 5]),
        (format!("\u{feff}{}", LIST.replace(';', ",").trim_end()).into(), [2, 4, 5]),
        (format!("sep=|\r\n{}", LIST.replace(';', "|")).into(), [2, 4, 5]),
        (LIST.replace('\n', "\r").into(), [2, 4, 5]),
        (numbers("52998224725", "1234567890").into(), [2, 4, 5]),
        (numbers("52998224725,00", "1234567890,00").into(), [2, 4, 5]),
        (numbers("=\"52998224725\"", "\"=\"\"01234567890\"\"\"").into(), [2, 4, 5]),
        (numbers("5,2998224725E+10", "1,23456789E+09").into(), [2, 4, 5]),
        (numbers(" 529 982 247 25\u{a0}", "CPF 012.345.678-90.").into(), [2, 4, 5]),
        (
            format!("Clientes, abril de 2026\n\n;;;;\n{}", LIST.replace("\n3", "\n\n3")).into(),
            [5, 8, 9],
        ),
        (LIST.split_once('\n').unwrap().1.into(), [1, 3, 4]),
        (LIST.replace("25;;", "25;;\"ligar; depois\r\ndas 14h\"").into(), [2, 4, 5]),
        (
            b"CPF\n52998224725,00\n39053344705,00\n1234567890,00\nravi.dias@exemplo.com.br\n"
                .into(),
            [2, 4, 5],
        ),
    ];
    for (list, expected) in lists {
        let (rows, summary) = search(&office, 1, &list);
        let counts = ["rows", "exposed", "possibly_exposed", "not_listed"]
            .map(|field| summary[field].clone());
        assert_eq!(
            json!([rows, counts]),
            json!([expected, [4, 2, 1, 1]]),
            "{}",
            String::from_utf8_lossy(&list)
        );
    }
}

#[test]
fn the_sheet_opens_in_excel_and_holds_no_formula() {
    let office = office();
    let list = LIST
        .replace("João", "=1+1")
        .replace("novo", "\t@A1\x1b")
        .replace("012.345.678-90", "1234567890");
    office.0.write("clientes.csv", ansi(&list.replace("Cliente", "+Cliente")));
    let (_, said) = office.incident(1, "subjects last --match clientes.csv --out avisar.csv");
    assert_has(&said, &["afetados não encontrados na lista: 1", "lacunas"]);
    let sheet = std::fs::read_to_string(office.0.path("avisar.csv")).unwrap();
    assert_eq!(
        sheet.replace('"', ""),
        "\u{feff}Situação;Linha na lista;Identificado por;Código;'+Cliente;Doc. do titular;Contato;Obs\r\n\
         exposto;2;CPF;1;'=1+1;529.982.247-25;;\r\n\
         possivelmente exposto;4;CPF;3;Caio;012.345.678-90;;'@A1 \r\n\
         exposto;5;e-mail;4;Ravi;;Ravi.Dias@Exemplo.com.br;\r\n"
    );
    assert_eq!(office.incident(1, "subjects last --match clientes.csv").0, sheet);
    assert_has(
        &office.incident(2, "subjects last --match clientes.csv --out ./clientes.csv").1,
        &["própria lista"],
    );
}

#[test]
fn an_ssn_matches_and_a_customers_code_does_not() {
    let office = office();
    assert_eq!(
        search(&office, 1, "id,ssn\n78051121,219-09-9998\n2,78051121\n3,078-05-1121\n").0,
        [3, 4]
    );
    assert_eq!(search(&office, 0, "cep;cpf\n78051121;390.533.447-05\n").1["not_listed"], 4);
}

#[test]
fn rounded_numbers_are_reported_by_row() {
    let office = office();
    let list = LIST.replace("529.982.247-25", "5,29982E+10").replace("390.533.447-05", "3.91E+10");
    let (rows, summary) = search(&office, 2, list);
    assert_eq!(json!([rows, summary["rounded_rows"]]), json!([[4, 5], [[2, 3]]]));
    assert_has(
        &office.incident(2, "subjects last --match clientes.csv").1,
        &["(2-3)", "notação científica"],
    );
    assert_eq!(search(&office, 2, "5,29982E+10\n").1["rounded"], 1);
    assert_eq!(search(&office, 0, "CPF;Celular\n390.533.447-05;1,19877E+10\n").1["rounded"], 0);
}

#[test]
fn what_cannot_be_searched_is_never_a_clean_result() {
    let office = office();
    for (list, message) in [
        ("PK\x03\x04\x14\0".to_owned(), ".xlsx"),
        ("Nome;Celular\nJoão;81987654321\n".into(), "CPF, SSN e e-mail"),
        (String::new(), "CPF, SSN e e-mail"),
        (LIST.replace("Inês", "\"Inês"), "linha 3"),
        (format!("{LIST}\"{}", "sem fim\n".repeat(200_000)), "linha 6"),
    ] {
        office.0.write("clientes.csv", list);
        assert_has(
            &office.incident(2, "subjects last --match clientes.csv --out avisar.csv").1,
            &[message],
        );
        assert!(!office.0.path("avisar.csv").exists());
    }
}

#[test]
fn a_missing_key_is_named() {
    let office = Office::new();
    office.register("2026-001", &[("guard.key", &[("exposed", &[("cpf", "52998224725")])])]);
    office.0.write("clientes.csv", LIST);
    let key =
        sigilo_redact::TokenKey::new(&sigilo_core::secret(&office.0.path("guard.key")).unwrap())
            .unwrap();
    assert_has(
        &office.incident(2, "subjects last --match clientes.csv").1,
        &[&key.id().to_string(), "--key"],
    );
    assert_has(
        &office.incident(1, "subjects last --match clientes.csv --key guard.key").0,
        &["João"],
    );
}
