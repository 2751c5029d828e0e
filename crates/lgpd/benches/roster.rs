//! Finds 100,000 affected people in a customer list of a million rows.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::time::Instant;

use sigilo_core::event::{Pseudonym, SubjectRecord};
use sigilo_lgpd::evidence::{Affected, Exposure};
use sigilo_lgpd::roster::{Roster, Sheet, Wanted};
use sigilo_redact::TokenKey;

const ROWS: u64 = 1_000_000;
const ONE_IN: u64 = 10;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = tempfile::NamedTempFile::new()?;
    let mut list = BufWriter::new(file.as_file());
    let (cpf, address) =
        (|row| format!("{:011}", row * 99_991), |row| format!("cliente{row}@exemplo.com.br"));
    writeln!(list, "Código;Nome;CPF;E-mail;Celular;Endereço")?;
    for row in 1..=ROWS {
        writeln!(
            list,
            "{row};João Araújo;{};{};119{row:08};Rua das Acácias, 12",
            cpf(row),
            address(row)
        )?;
    }
    list.flush()?;

    let key = TokenKey::new(&[7; 32]);
    let pseudonym = |kind: &'static str, value: String| Pseudonym {
        kind: kind.into(),
        token: key.token(kind, value.as_bytes()),
    };
    let affected = (1..=ROWS / ONE_IN).map(|person| Affected {
        exposure: Exposure::Exposed,
        key_id: key.id().to_string(),
        subject: SubjectRecord {
            confirmed: vec![pseudonym("CPF", cpf(person * ONE_IN))],
            others: vec![pseudonym("EMAIL", address(person * ONE_IN))],
            categories: Vec::new(),
            band: None,
        },
    });
    let start = Instant::now();
    let mut roster =
        Roster::open(File::open(&file)?, Wanted::new(affected, std::slice::from_ref(&key)))?;
    let mut sheet = Sheet::new(io::sink())?;
    while let Some(found) = roster.next_match()? {
        sheet.row(found.cells)?;
    }
    let (summary, elapsed) = (roster.summary(), start.elapsed());
    assert_eq!((summary.rows, summary.not_listed), (ROWS, 0));
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim();
    let megabytes = file.as_file().metadata()?.len() / 1_000_000;
    println!(
        "{ROWS} rows ({megabytes} MB), {} matched: {elapsed:.2?}, peak memory {peak}",
        summary.exposed
    );
    Ok(())
}
