use crate::office::{Office, assert_has};

/// Awareness, the notices, the same for a small agent, the complement, and the notices with the bank holidays closed.
const WORKED: [[&str; 5]; 10] = [
    ["2026-02-13", "2026-02-18", "2026-02-23", "2026-03-18", "2026-02-20"],
    ["2026-04-01", "2026-04-07", "2026-04-10", "2026-05-07", "2026-04-07"],
    ["2026-06-02", "2026-06-05", "2026-06-10", "2026-07-03", "2026-06-08"],
    ["2026-09-05", "2026-09-10", "2026-09-15", "2026-10-08", "2026-09-10"],
    ["2026-11-18", "2026-11-24", "2026-11-27", "2026-12-22", "2026-11-24"],
    ["2026-12-30", "2027-01-05", "2027-01-08", "2027-02-02", "2027-01-05"],
    ["2027-01-02", "2027-01-06", "2027-01-11", "2027-02-03", "2027-01-06"],
    ["2027-02-05", "2027-02-10", "2027-02-15", "2027-03-10", "2027-02-12"],
    ["2027-03-24", "2027-03-30", "2027-04-02", "2027-04-28", "2027-03-30"],
    ["2027-11-12", "2027-11-18", "2027-11-23", "2027-12-16", "2027-11-18"],
];

#[test]
fn the_worked_cases_hold_in_every_column() {
    let office = Office::new();
    office.0.write("small.toml", "[lgpd]\nsmall_agent = true\n");
    let closed = "2026-02-16, 2026-02-17, '2026-06-04', 2027-02-08, 2027-02-09, 2027-05-27";
    office.0.write("banks.toml", format!("[lgpd]\nclosed_days = [{closed}]\n"));
    for [aware, three, six, complement, with_closures] in WORKED {
        let terms = |options: &str, fields: [&str; 4]| {
            let line = office.json(0, &format!("deadline {aware}{options}")).remove(0);
            fields.map(|field| line[field].as_str().unwrap().to_owned())
        };
        assert_eq!(
            terms("", ["anpd", "subjects", "declaration", "complement"]),
            [three, three, six, complement]
        );
        let notices = ["type", "anpd", "subjects", "undoubled"];
        assert_eq!(terms(" --config small.toml", notices), ["deadline", six, six, three]);
        assert_eq!(terms(" --config banks.toml", notices)[1], with_closures);
    }
}

#[test]
fn a_small_agents_declaration_is_not_doubled_and_the_complement_runs_from_the_notice() {
    let office = Office::new();
    let line = &office.json(0, "deadline 2/1/2027 --small-agent --notified 05/01/2027")[0];
    assert_eq!([&line["declaration"], &line["complement"]], ["2027-01-14", "2027-03-02"]);
    let (text, _) =
        office.incident(0, "deadline 30/12/2026 às 18h --small-agent --closed 31/12/2026");
    assert_has(
        &text,
        &["11/01/2027 (segunda-feira)", "vencem em 06/01/2027", "01/01/2027 (Confraternização"],
    );
}

#[test]
fn a_time_is_taken_in_sao_paulo_whatever_the_machines_zone() {
    let office = Office::new();
    assert_eq!(office.json(0, "deadline 2027-01-05T01:30:00Z")[0]["anpd"], "2027-01-07");
    assert_eq!(office.json(0, "deadline 2027-01-05T01:30")[0]["anpd"], "2027-01-08");
    assert!(!office.0.path("home").exists());
}

#[test]
fn a_date_that_cannot_be_trusted_is_refused() {
    let office = Office::new();
    assert_has(&office.incident(2, "deadline 31/02/2027").1, &["não existe"]);
    assert_has(&office.incident(2, "deadline 02/01/27 --lang en").1, &["ambiguous"]);
    assert_has(
        &office.incident(2, "deadline 02/01/2027 --notified 01/01/2027").1,
        &["anterior à ciência"],
    );
    office.0.write("bad.toml", "[lgpd]\nclosed_days = ['08/02/2027']\n");
    assert_has(
        &office.incident(2, "deadline 2027-01-02 --config bad.toml").1,
        &["bad.toml", "year-month-day"],
    );
}
