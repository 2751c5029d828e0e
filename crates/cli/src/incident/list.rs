//! `sigilo incident list`: the register of art. 10, unreported incidents included.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;
use sigilo_ledger::Ledger;
use sigilo_lgpd::deadline::{Duty, Standing, date_of, today};
use sigilo_lgpd::roster::Sheet;
use sigilo_lgpd::words;
use sigilo_lgpd::{Incident, Language, Terms, register};

use super::deadline::Wording;
use super::show::{self, print_indented};
use crate::Context;
use crate::output::json_line;

/// The eight items' names in JSON.
const ITEMS: [&str; 8] =
    ["aware", "circumstances", "data", "subjects", "risk", "mitigation", "notices", "not_reported"];

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    /// Print CSV that Excel opens with Brazilian settings
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    wording: Wording,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (language, out) = (args.wording.language, &mut io::stdout().lock());
    let ledger = Ledger::read(&context.home()?)?;
    let incidents = ledger.map(|ledger| register::list(&ledger)).transpose()?.unwrap_or_default();
    if args.csv {
        print_sheet(out, &incidents, language)?;
        return Ok(ExitCode::SUCCESS);
    }
    if incidents.is_empty() && !args.json {
        writeln!(
            out,
            "{}",
            language.pick("Nenhum incidente registrado.", "No incident is registered.")
        )?;
    }
    for incident in &incidents {
        let terms = incident.terms(context.config.lgpd());
        if args.json {
            let mut record = show::record(incident, &terms);
            for (name, item) in ITEMS.into_iter().zip(words::register_items(language, incident)) {
                record["register"][name] = json!(item);
            }
            json_line(out, "incident", &record)?;
        } else {
            print(out, incident, &terms, language)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print(
    out: &mut impl Write,
    incident: &Incident,
    terms: &Terms,
    language: Language,
) -> io::Result<()> {
    show::print_title(out, incident, language)?;
    for (heading, item) in words::register_headings(language)
        .into_iter()
        .zip(words::register_items(language, incident))
    {
        let item = if item.contains('\n') {
            format!("\n{item}").replace('\n', "\n    ")
        } else {
            format!(" {item}")
        };
        print_indented(out, &format!("{heading}:{item}"))?;
    }
    for duty in Duty::ALL {
        let standing = terms.standing(duty, &incident.answers, today());
        if matches!(standing, Standing::Open { .. } | Standing::Overdue { .. }) {
            let (by, day) = (language.pick("até", "by"), language.date(terms.due(duty)));
            writeln!(
                out,
                "  {} {by} {day}: {}",
                words::duty(language, duty),
                words::standing(language, standing)
            )?;
        }
    }
    writeln!(out)
}

fn print_sheet(out: impl Write, incidents: &[Incident], language: Language) -> io::Result<()> {
    let mut sheet = Sheet::new(out)?;
    let first = language.pick(
        ["Incidente", "Situação", "Registrado em", "Guardar até"],
        ["Incident", "Status", "Registered on", "Keep until"],
    );
    sheet.row(first.into_iter().chain(words::register_headings(language)))?;
    for incident in incidents {
        let [opened, keep_until] =
            [incident.opened, incident.keep_until].map(|time| language.date(date_of(time)));
        // Excel would read a bare `2027-001` as a month.
        let id = format!("{} {}", language.pick("nº", "no."), incident.id);
        let first = [id, words::status(language, &incident.answers).into(), opened, keep_until];
        sheet.row(first.into_iter().chain(words::register_items(language, incident)))?;
    }
    sheet.finish()
}
