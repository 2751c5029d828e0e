//! Who is counted, and which data is theirs, from a log to an incident.

use serde_json::json;

use super::*;

const COUNTS: [&str; 3] = ["subjects", "subjects_upper", "doubtful_identifiers"];

fn bare(index: u32) -> String {
    cpf(index).replace(['.', '-'], "")
}

#[test]
fn order_numbers_that_pass_for_a_cpf_are_nobody() {
    let line = |order: u64| {
        format!("GET /pedidos/{} for {}\n", 40_000_000_000 + order, cpf(order as u32 % 10))
    };
    let folder = Folder::with([("log", (0..5000).map(line).collect::<String>())]);
    assert_eq!(columns(&[folder.scan(1, "log").1], &COUNTS), ["10 10 50"]);
    let incident = folder.incident("log");
    assert_eq!([&incident["subjects"], &incident["subjects_upper"]], [10, 10]);
    assert_eq!(incident["assessment"]["affected"]["doubtful_identifiers"], 50);
    let shown = folder.run(0, "incident show last --lang en").stdout;
    assert!(text(&shown).contains("Not counted: 50 values with no clear label"));

    // One of those numbers is somebody's CPF after all, and a list still finds them.
    let list: String = (0..10).map(|index| cpf(index) + "\n").collect();
    fs::write(folder.path("list.csv"), format!("cpf\n{list}{}\n", cpf_of(400_000_007))).unwrap();
    let matched = folder.run(1, "incident subjects last --match list.csv --lang en");
    let said = [text(&matched.stdout), text(&matched.stderr)].concat();
    assert!(said.contains("; exposed: 11;") && said.contains("not found in the list: 0"), "{said}");
}

#[test]
fn a_file_whose_bare_numbers_are_mostly_cpfs_has_people() {
    let log: String = (0..300).map(|index| format!("GET /clientes/{}\n", bare(index))).collect();
    let folder = Folder::with([("log", log)]);
    assert_eq!(columns(&[folder.scan(1, "log").1], &COUNTS), ["0 300 0"]);
    assert_eq!(folder.incident("log")["subjects_upper"], 300);
}

#[test]
fn a_vague_key_or_a_name_in_prose_counts_nobody_by_itself() {
    let log = "nota emitida documento=88123456\nfalei com Maria Aparecida da Silva\n\
               {\"prontuario\":\"77123456\",\"nome_completo\":\"Xkq Wvz\"}\n";
    let (findings, summary) = Folder::with([("log", log)]).scan(1, "log");
    assert_eq!(findings.len(), 4);
    assert_eq!(columns(&[summary], &COUNTS), ["0 1 1"]);
}

#[test]
fn only_a_persons_own_secret_makes_an_incident_one_of_authentication_data() {
    let (person, random) = (format!("cpf={}", cpf(1)), "q7Zk2Lw9".repeat(5));
    for (log, support) in [
        (format!("{person} ghp_{}", &random[..36]), "not_seen"),
        (
            format!("{person} db=postgres://app:{random}@db/rh Authorization: Bearer {random}"),
            "not_seen",
        ),
        (format!("{person} DB_PASSWORD=tigre42"), "not_seen"),
        (format!("{person}\nsenha=tigre42"), "unknown"),
        (format!("{person} senha=tigre42 api_key={random}"), "supported"),
        (format!("{person} cvv=482"), "supported"),
        (r#"{"nome_completo":"Xkq Wvz","senha":"tigre42"}"#.into(), "supported"),
    ] {
        let folder = Folder::with([("log", &log)]);
        let incident = folder.incident("log");
        let (assessment, is_theirs) = (&incident["assessment"], support == "supported");
        let categories = incident["categories"].as_array().unwrap();
        assert_eq!(categories.contains(&json!("authentication")), is_theirs, "{log}");
        assert_eq!(assessment["criteria"][3]["support"], support, "{log}");
        assert_ne!(assessment["credentials"], json!([]), "whoever's it is, it must be rotated");
        let shown = folder.run(0, "incident show last --lang en").stdout;
        assert_eq!(text(&shown).contains("  authentication data:"), is_theirs, "{log}");
    }
}
