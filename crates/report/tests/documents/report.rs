use jiff::civil::date;
use sigilo_lgpd::Language::{English, Portuguese};

use crate::{LANGUAGES, assert_in_order, pages, poppler, samples};

#[test]
fn the_first_page_tells_the_story() {
    let story = [
        "Cooperativa Exemplo de Crédito",
        "250",
        "24/03/2027",
        "30/03/2027",
        "O servidor rh alterou a definição de buscar",
        "Titulares possivelmente expostos: 250",
        "3 adolescentes e 14 idosos",
        "CPF; nome",
        "coleta.example.net:443",
        "24/03/2027 14:01:02",
        "Comunicar à ANPD",
        "faltam 2 dias úteis",
        "Não substitui o formulário",
    ];
    assert_in_order(&pages(&samples::full(), Portuguese)[0], &story);
}

#[test]
fn every_report_has_a_one_page_summary_twelve_items_and_numbered_pages() {
    let items = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]
        .map(|item| format!(" {item}. "));
    for (name, sample) in samples::all() {
        for language in LANGUAGES {
            let pages = pages(&sample, language);
            assert!(
                pages[0].contains("15/2024") && pages.len() < 25,
                "{name}: {} pages, {}",
                pages.len(),
                pages[0]
            );
            assert!(
                pages[1].contains(language.pick("1. Informações para", "1. Information for")),
                "{name}"
            );
            for (index, page) in pages.iter().enumerate() {
                assert!(page.contains(&format!(
                    "{} {} {}",
                    index + 1,
                    language.pick("de", "of"),
                    pages.len()
                )));
            }
            let text = pages[1..].join(" ");
            assert_in_order(
                text.split(language.pick("2. Elementos", "2. Evidence")).next().unwrap(),
                &items.each_ref().map(String::as_str),
            );
            assert_in_order(
                &text,
                &language
                    .pick(["pseudonimizados", "Anexo. Minuta"], ["pseudonymised", "Annex. Draft"]),
            );
            assert!(!text.contains("anonimiz") && !text.contains("anonymi"));
            assert_eq!(text.contains("titulares"), language == Portuguese || name == "full");
        }
    }
}

#[test]
fn blanks_are_marked_and_make_every_page_preliminary() {
    let blank = pages(&samples::blank(), Portuguese);
    assert!(blank.iter().all(|page| page.contains("PRELIMINAR")));
    assert_in_order(&blank[0], &["Relatório preliminar", "Controlador;", "Operador;"]);
    assert_in_order(
        &blank.join(" "),
        &["Titulares afetados 250 Medido", "Operador [não informado] Pendente"],
    );

    let mut sample = samples::full();
    let full = pages(&sample, Portuguese).join(" ");
    assert!(
        !full.contains("PRELIMINAR")
            && !full.contains("não informado")
            && !full.contains("PREENCHER")
    );
    assert!(full.contains("Operador Não há. Declarado"));

    sample.incident.answers.anpd_notified_on = Some(date(2027, 3, 31));
    let late = pages(&sample, Portuguese).join(" ");
    assert_in_order(
        &late,
        &[
            "PRELIMINAR",
            "fora do prazo",
            "Motivos da demora [não informado]",
            "31/03/2027 Declarado",
        ],
    );
}

#[test]
fn what_was_not_observed_is_unknown_and_left_to_the_controller() {
    let mut sample = samples::unobserved();
    sample.incident.answers = samples::full().incident.answers;
    let text = pages(&sample, Portuguese).join(" ");
    assert_in_order(
        &text,
        &["PRELIMINAR", "Titulares afetados Não é possível saber", "Expostos Não é possível saber"],
    );
    assert!(!text.split(' ').any(|word| word.trim_end_matches('.') == "0"), "{text}");

    (sample.incident.answers.affected_subjects, sample.incident.answers.other_data) =
        (Some(31), Some("Nome e CPF".into()));
    let text = pages(&sample, Portuguese).join(" ");
    assert!(text.contains("31 Declarado") && !text.contains("PRELIMINAR"));
}

#[test]
fn evidence_is_given_without_a_verdict() {
    let text = pages(&samples::blank(), English).join(" ");
    let evidence = [
        "III. Financial data The evidence shows it",
        "VI. Large-scale data For the controller to judge",
        "Relevant risk or harm [not answered]",
        "AWS credential",
        "by the account operador",
        "matrícula",
        "<U+200B>",
        "before its last connection",
    ];
    assert_in_order(&text, &evidence);
    let logs = pages(&samples::logs(), Portuguese).join(" ");
    let limits = [
        "integração",
        "expostos: pelo menos 1.200",
        "inclusive sensíveis",
        "há 7 registros",
        "há 3 valores sem rótulo claro",
        "Pode haver mais",
        "America/Manaus; 03/04 é 3 de abril",
        "Não pôde ser lido",
    ];
    assert_in_order(&logs, &limits);
}

#[test]
fn odd_text_stays_text_and_long_lists_are_cut() {
    let pages = pages(&samples::crowded(), Portuguese);
    let (text, unbroken) = (pages.join(" "), pages.concat().replace(' ', ""));
    assert!(unbroken.contains(&format!("{}:443", samples::long_host())));
    assert!(
        unbroken.contains("<b>são</b>(\\)<U+202E><U+0000><U+FEFF><U+E000>.p<U+0430>ypal.example")
    );
    assert_in_order(
        &text,
        &[
            "<U+6F22><U+5B57> <U+1F600>",
            "24/03/2027 14:01:02 Alerta",
            "há mais 9.967 itens",
            "há mais 9.960 itens",
            "Texto abreviado",
        ],
    );
    let listing: Vec<_> = pages.iter().filter(|page| page.contains("bytes enviados")).collect();
    assert!(
        listing.len() > 1 && listing.iter().all(|page| page.contains("Destino Quando Tráfego"))
    );
}

#[test]
fn no_word_leaves_the_margins_or_covers_another() {
    for (name, sample) in samples::all() {
        for language in LANGUAGES {
            for page in
                poppler("pdftotext", &["-bbox"], &["-"], &sample, language).split("<page").skip(1)
            {
                let mut earlier: Vec<[f32; 4]> = Vec::new();
                for word in page.lines().filter(|line| line.contains("<word")) {
                    let mut numbers =
                        word.split('"').skip(1).step_by(2).map(|number| number.parse().unwrap());
                    let [left, top, right, bottom]: [f32; 4] =
                        std::array::from_fn(|_| numbers.next().unwrap());
                    assert!(
                        left > 57.0 && right < 538.5 && top > 30.0 && bottom < 812.0,
                        "{name}: {word}"
                    );
                    let is_covered = |it: &[f32; 4]| {
                        it[2].min(right) - it[0].max(left) > 1.0
                            && it[3].min(bottom) - it[1].max(top) > 3.0
                    };
                    assert!(!earlier.iter().any(is_covered), "{name}: {word}");
                    earlier.push([left, top, right, bottom]);
                }
            }
        }
    }
}

#[test]
fn the_file_is_tagged_titled_and_reproducible() {
    let sample = samples::full();
    assert_in_order(
        &poppler("pdfinfo", &["-isodates"], &[], &sample, Portuguese),
        &["Relatório do incidente 2027-001", "2027-03-25T18:00:00"],
    );
    let structure = poppler("pdfinfo", &["-struct-text"], &[], &sample, Portuguese);
    assert_in_order(
        &structure,
        &["H1", "Relatório de incidente", "Table", "TH", "Relato do controlador", "TD", "Figure"],
    );
    let bytes = || sigilo_report::pdf(&sample.dossier(), Portuguese).unwrap();
    assert!(bytes() == bytes());
}
