use sigilo_lgpd::Language::{English, Portuguese};
use sigilo_report::notice;

use crate::{assert_in_order, samples};

#[test]
fn the_notice_has_the_seven_items_of_article_9() {
    let mut sample = samples::full();
    assert!(!notice(&sample.dossier(), Portuguese).contains("Por que não avisamos"));
    sample.now = samples::at(900_000);
    sample.incident.answers.delay_reasons = Some("Faltavam os endereços.".into());
    let text = notice(&sample.dossier(), Portuguese);
    let items = [
        "24 de março de 2027",
        "dados pessoais gerais",
        "- Dados de identificação: CPF, nome e data de nascimento",
        "Fraudes em nome",
        "Controle de acesso",
        "Desligamos a ferramenta",
        "Faltavam os endereços.",
        "privacidade@example.com",
        "encarregado@example.com",
    ];
    assert_in_order(&text, &items);
    for absent in ["PREENCHER", "AWS", "coleta.example.net"] {
        assert!(!text.contains(absent), "{absent}");
    }
}

#[test]
fn what_nobody_knows_is_a_blank() {
    let text = notice(&samples::unobserved().dossier(), English);
    assert_in_order(
        &text,
        &["[DRAFT", "[FILL IN: Kinds of data", "[FILL IN: Risks", "[FILL IN: Controller]"],
    );
}

#[test]
fn advice_fits_the_data() {
    let advice = |sample: samples::Sample| {
        let text = notice(&sample.dossier(), Portuguese);
        [
            "Desconfie",
            "Registrato",
            "extratos",
            "emissor do seu cartão",
            "discriminar",
            "pessoa idosa",
        ]
        .map(|it| text.contains(it))
    };
    assert_eq!(advice(samples::full()), [true, true, true, false, false, true]);
    assert_eq!(advice(samples::logs()), [true, false, true, true, true, false]);
    assert_eq!(advice(samples::unobserved()), [true, false, false, false, false, false]);
}

#[test]
fn only_a_subjects_own_password_is_to_be_changed() {
    for (rule, is_theirs) in [("password", true), ("password", false), ("secret", false)] {
        let mut sample = samples::logs();
        let count = sample.incident.assessment.affected.as_mut().unwrap();
        let found = serde_json::json!({"rule": rule, "category": "authentication", "count": 1});
        count.findings.push(serde_json::from_value(found).unwrap());
        count.categories.extend(is_theirs.then_some(sigilo_redact::Category::Authentication));
        let text = notice(&sample.dossier(), English);
        assert_eq!(text.contains("Change the password"), is_theirs, "{rule}");
    }
}
