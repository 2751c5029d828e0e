use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::common::SIGILO;
use crate::office::{Office, ansi, assert_has, utf16};

const CONTROLLER: &str = "Aurora Pagamentos Ltda.\n11.222.333/0001-81\n\nnão\nHelena Prado\nhelena.prado@aurora.com.br\n\
                          (11) 98765-4321\nprivacidade@aurora.com.br ou (11) 3456-7890\n";

fn office() -> Office {
    let office = Office::new();
    office.register("2026-001", &[]);
    office
}

fn answers(office: &Office) -> Value {
    office.json(0, "show last")[0]["answers"].take()
}

fn answer(office: &Office, code: i32, form: impl AsRef<[u8]>) -> String {
    office.0.write("respostas.txt", form);
    office.incident(code, "edit last --answers respostas.txt").1
}

#[test]
fn the_interview_asks_again_after_a_bad_answer_and_keeps_what_came_before_the_end() {
    let office = office();
    let typed =
        format!("{CONTROLLER}talvez\nSim\nUm log foi publicado.\nA TI avisou.\n\nSem revisão");
    let (summary, asked) = office.typing(0, "incident edit 2026-001", &typed);
    assert_has(&asked, &["responda sim ou não"]);
    assert_has(&summary, &["10 respostas gravadas", "Falta informar", "Motivos da demora"]);
    let given = answers(&office);
    assert_eq!(given["description"], "Um log foi publicado.\nA TI avisou.");
    assert_eq!([&given["dpo_name"], &given["root_cause"]], ["Helena Prado", "Sem revisão"]);

    // Enter keeps, a hyphen erases, and the controller is not asked about again.
    office.typing(0, "incident edit last", "\n\n-\n");
    let kept = answers(&office);
    assert_eq!([&kept["description"], &kept["root_cause"]], [&given["description"], &Value::Null]);
    let last =
        office.json(0, "show last")[0]["changes"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(last["detail"]["changed"], json!(["root_cause"]));
    assert!(last["actor"]["by"].is_string());
    office.typing(0, "verify", "");
}

#[test]
fn a_killed_interview_has_lost_no_line() {
    let office = office();
    let mut child = office.0.program(SIGILO, ["incident", "edit", "last"]).spawn().unwrap();
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(format!("{CONTROLLER}s\nPrimeira linha\n").as_bytes())
        .unwrap();
    let mut prompts = BufReader::new(child.stderr.take().unwrap()).split(b'>');
    assert!(prompts.any(|prompt| String::from_utf8_lossy(&prompt.unwrap()).contains("Enter para terminar")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(answers(&office)["description"], "Primeira linha");
}

#[test]
fn the_controllers_details_pass_to_other_incidents_and_nothing_else_does() {
    let office = office();
    office.register("2026-002", &[]);
    office.typing(0, "incident edit last", &format!("{}s\n", CONTROLLER.replace("não", "sim")));
    office.register("2026-003", &[]);
    let listed = office.json(0, "list");
    assert!(listed.iter().all(|line| line["answers"]["dpo_email"] == "helena.prado@aurora.com.br"));
    let of = |part: &str, field: &str| {
        Value::from_iter(listed.iter().map(|line| line[part][field].clone()))
    };
    assert_eq!(of("answers", "confirmed"), json!([null, true, null]));
    assert_eq!(of("deadline", "anpd"), json!(["2026-04-07", "2026-04-10", "2026-04-10"]));
}

#[test]
fn a_subjects_data_stays_out_of_the_ledger_and_the_dpos_own_stays_in() {
    let office = office();
    office.typing(0, "incident edit last --controller", CONTROLLER);
    let own = "Helena Prado (helena.prado@aurora.com.br) trocou a senha do banco em 02/04/2026 e abriu o chamado #4512.";
    let form = format!(
        "[description]\nO cliente 529.982.247-25 (rui.matos@gmail.com) reclamou, e também 11144477735.\n\
         [mitigation]\n{own}\n[processor]\nNuvem Sul S.A., 529.982.247-25\n"
    );
    assert_has(&answer(&office, 0, form), &["Descrição do incidente", "CPF e e-mail", "máscara"]);
    let given = answers(&office);
    assert_eq!(given["description"], "O cliente [CPF] ([EMAIL]) reclamou, e também [CPF].");
    assert_eq!(given["mitigation"], own);
    for entry in std::fs::read_dir(office.0.path("home")).unwrap() {
        let stored =
            String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap_or_default())
                .into_owned();
        assert!(
            ["529.982", "11144477735", "rui.matos"].iter().all(|value| !stored.contains(value))
        );
    }
}

#[test]
fn the_template_is_read_however_notepad_saved_it() {
    let text = "Publicação de \"logs\" em C:\\temp\n\n#12 ainda aberto";
    let encodings: [fn(&str) -> Vec<u8>; 3] =
        [|form| format!("\u{feff}{form}").into(), utf16, ansi];
    for encode in encodings {
        let office = office();
        let form = (office.incident(0, "edit last --template").0)
            .replace("\n[root_cause]", &format!("{text}\n[root_cause]"))
            .replace("[total_subjects]", "[total_subjects] 12.500")
            .replace("[confirmed]", "[confirmed]\n  NÃO ");
        answer(&office, 0, encode(&form.replace('\n', "\r\n")));
        let expected = json!({"description": text, "total_subjects": 12500, "confirmed": false});
        assert_eq!(answers(&office), expected);
        answer(&office, 0, office.incident(0, "edit last --template --lang en").0);
        assert_eq!(office.json(0, "show last")[0]["changes"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_file_with_a_mistake_changes_nothing_and_names_each_line() {
    let office = office();
    let form = "[confirmed]\nsim\n[anpd_notified_on]\n31/03/2026\n[total_subjects]\n12,5\n";
    assert_has(&answer(&office, 2, form), &["linha 3", "anterior à ciência", "linha 5", "inteiro"]);
    assert_has(
        &answer(&office, 2, "[confirmed]\nsim\n[risk]\nfraude"),
        &["linha 3", "não há pergunta"],
    );
    assert_has(&answer(&office, 2, "confirmed = true"), &["--template"]);
    assert_eq!(answers(&office), json!({}));
    assert_has(&office.incident(2, "show 2026-009").1, &["incident list"]);
}

#[test]
fn show_follows_the_notices_and_a_corrected_awareness() {
    let office = office();
    let shown = office.incident(0, "show last").0;
    assert_has(
        &shown,
        &["ainda não confirmada", "pelo menos 1.250", "identificação: CPF", "vencido há"],
    );
    answer(&office, 0, "[anpd_notified_on]\n02/04/2026\n[subjects_notified_on]\n8/4/2026");
    let shown = office.incident(0, "show last").0;
    assert_has(&shown, &["05/05/2026", "feito em 08/04/2026, fora do prazo", "Motivos da demora"]);
    office.incident(2, "edit last --aware 06/04/2026");
    office.incident(0, "edit last --aware 02/04/2026");
    assert!(!office.incident(0, "show last").0.contains("demora"));
}

#[test]
fn the_register_keeps_an_unreported_incident_with_its_reasons() {
    let office = office();
    answer(
        &office,
        0,
        "[confirmed] sim\n[relevant_risk] não\n[description] =1+1\x1b\n[risks] Baixos.\n[mitigation] Log apagado.\n[risk_reasons] Acesso interno.",
    );
    assert_eq!(
        office.json(0, "list")[0]["missing"],
        json!(["controller_name", "not_reported_reasons"])
    );
    answer(&office, 0, "[not_reported_reasons]\nSó a equipe viu; nada saiu.");
    let line = &office.json(0, "list")[0];
    assert_eq!(
        [&line["status"], &line["register"]["not_reported"]],
        ["not_reported", "Só a equipe viu; nada saiu."]
    );
    let listed = office.incident(0, "list").0;
    assert_has(
        &listed,
        &["I. Data da ciência: 01/04/2026", "VIII. Motivos para não comunicar: Só a equipe"],
    );
    assert!(!listed.contains("vencido"));
    assert_has(
        &office.incident(0, "list --csv").0,
        &["\u{feff}\"Incidente\";", ";\"'=1+1\";", ";\"Só a equipe viu; nada saiu.\"\r\n"],
    );
}

#[test]
fn a_sentence_after_a_colon_is_not_taken_for_a_secret_or_a_name() {
    let office = office();
    let prose = "Senhas: trocadas no mesmo dia. Token: Revogado pela equipe.\nContato: central de atendimento.";
    answer(
        &office,
        0,
        format!("[mitigation]\n{prose}\n[risks]\nsenha: Xk29!pq7\nNome: Rui de Matos"),
    );
    let given = answers(&office);
    assert_eq!([&given["mitigation"], &given["risks"]], [prose, "senha: [SECRET]\nNome: [NAME]"]);
}
