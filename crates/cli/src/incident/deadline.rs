//! `sigilo incident deadline`: the legal terms that follow from a date of awareness.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::ensure;
use jiff::civil::Date;
use sigilo_lgpd::answers::BadAnswer;
use sigilo_lgpd::deadline::{Calendar, Duty, parse_date, today};
use sigilo_lgpd::words;
use sigilo_lgpd::{Answers, Language, Terms};

use crate::Context;
use crate::output::{json_line, note, table};

#[derive(clap::Args)]
pub struct Args {
    /// When the controller learned that personal data was affected: 31/01/2027, 2027-01-31T23:30Z
    #[arg(value_name = "DATE", required = true)]
    aware: Vec<String>,
    /// The day on which the ANPD was told, from which the complement runs
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    notified: Option<Date>,
    /// Double the terms: the controller declares itself an agente de tratamento de pequeno porte
    #[arg(long)]
    small_agent: bool,
    /// A day on which the ANPD is closed, besides weekends and national holidays; may be repeated
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    closed: Vec<Date>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    wording: Wording,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Wording {
    /// The language of what is printed: pt or en
    #[arg(long = "lang", value_name = "LANGUAGE", default_value = "pt")]
    pub language: Language,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (language, config) = (args.wording.language, context.config.lgpd());
    // Unquoted, a date and its time are two arguments.
    let aware = parse_date(&args.aware.join(" "))
        .map_err(|error| anyhow::anyhow!(words::date_error(language, error)))?;
    let is_in_order = args.notified.is_none_or(|day| day >= aware);
    ensure!(is_in_order, "--notified: {}", words::bad_answer(language, BadAnswer::BeforeAwareness));
    let calendar = Calendar::closed_on(config.closed_days.iter().copied().chain(args.closed));
    let terms = Terms::new(aware, calendar, args.small_agent || config.small_agent, args.notified);

    let out = &mut io::stdout().lock();
    if args.json {
        json_line(out, "deadline", &terms)?;
        return Ok(ExitCode::SUCCESS);
    }
    if aware > today() {
        note(language.pick(
            "essa data ainda não chegou; lembre que o dia vem antes do mês",
            "that day has not come yet; mind that the day comes before the month",
        ));
    }
    print(
        out,
        &terms,
        &Answers { anpd_notified_on: args.notified, ..Answers::default() },
        language,
    )?;
    Ok(ExitCode::SUCCESS)
}

/// The date of awareness, each duty with its last day and the time left, and how they were counted.
pub fn print(
    out: &mut impl Write,
    terms: &Terms,
    answers: &Answers,
    language: Language,
) -> io::Result<()> {
    let aware = format!("{}, {}", language.weekday(terms.aware), language.long_date(terms.aware));
    writeln!(out, "{}: {aware}\n", language.pick("Ciência do incidente", "Awareness"))?;
    let heading = language.pick(
        ["DEVER", "ATÉ", "SITUAÇÃO", "RES. 15/2024"],
        ["DUTY", "BY", "STANDING", "RES. 15/2024"],
    );
    let rows = Duty::ALL.map(|duty| {
        let standing = words::standing(language, terms.standing(duty, answers, today()));
        [
            words::duty(language, duty).into(),
            language.day(terms.due(duty)),
            standing,
            words::duty_article(language, duty).into(),
        ]
    });
    table(out, heading, rows)?;
    if !answers.is_unreported() {
        writeln!(out, "\n{}", words::term_notes(language, terms).join("\n"))?;
    }
    Ok(())
}
