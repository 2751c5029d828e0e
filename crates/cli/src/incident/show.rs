//! `sigilo incident show`: what was found, what is missing and how much time is left.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context as _;
use serde_json::{Value, json};
use sigilo_core::Home;
use sigilo_ledger::Ledger;
use sigilo_lgpd::answers::Question;
use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::deadline::{Duty, today};
use sigilo_lgpd::words;
use sigilo_lgpd::{Error, Incident, Language, Terms, register};

use super::deadline::{self, Wording};
use crate::Context;
use crate::output::{Escaped, json_line};

#[derive(clap::Args)]
pub struct Args {
    /// The incident's id, or `last`
    id: String,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    wording: Wording,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (language, out) = (args.wording.language, &mut io::stdout().lock());
    let incident = load(&context.home()?, &args.id, language)?;
    let terms = incident.terms(context.config.lgpd());
    if args.json {
        let mut record = record(&incident, &terms);
        (record["assessment"], record["changes"]) =
            (json!(incident.assessment), json!(incident.changes));
        json_line(out, "incident", &record)?;
    } else {
        print(out, &incident, &terms, language)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn load(home: &Home, id: &str, language: Language) -> anyhow::Result<Incident> {
    let incident = match Ledger::read(home)?.map(|ledger| register::load(&ledger, id)) {
        None | Some(Err(Error::NoSuchIncident)) => None,
        Some(loaded) => Some(loaded?),
    };
    incident.context(language.pick(
        "não há incidente com esse número; `sigilo incident list` mostra os registrados",
        "there is no such incident; `sigilo incident list` shows the register",
    ))
}

/// The fields that `show` and `list` share. A count that cannot be known is null.
pub fn record(incident: &Incident, terms: &Terms) -> Value {
    let (answers, affected) = (&incident.answers, incident.assessment.affected.as_ref());
    let counted = affected.filter(|count| count.upper > 0);
    let duties = Duty::ALL.map(|duty| {
        let mut standing = json!(terms.standing(duty, answers, today()));
        (standing["duty"], standing["due"]) = (json!(duty), json!(terms.due(duty)));
        standing
    });
    json!({
        "id": incident.id,
        "status": answers.status(),
        "opened": incident.opened,
        "aware": incident.awareness.date,
        "subjects": counted.map(|count| count.floor),
        "subjects_upper": counted.map(|count| count.upper),
        "at_least": affected.map(|count| &count.at_least),
        "categories": affected.map(|count| &count.categories),
        "deadline": terms,
        "duties": duties,
        "answers": answers,
        "missing": incident.missing(terms, today()).into_iter().map(Question::key).collect::<Vec<_>>(),
        "keep_until": incident.keep_until,
    })
}

pub fn print(
    out: &mut impl Write,
    incident: &Incident,
    terms: &Terms,
    language: Language,
) -> io::Result<()> {
    print_title(out, incident, language)?;
    deadline::print(out, terms, &incident.answers, language)?;
    for (heading, text) in findings(incident, language) {
        print_section(out, heading, &text)?;
    }
    let answers = Question::ALL.iter().filter_map(|&question| {
        Some(format!(
            "{}: {}\n",
            question.label(language),
            words::answer(language, &incident.answers.get(question)?)
        ))
    });
    print_section(out, language.pick("Respostas", "Answers"), &answers.collect::<String>())?;
    print_missing(out, incident, terms, language)
}

pub fn print_title(
    out: &mut impl Write,
    incident: &Incident,
    language: Language,
) -> io::Result<()> {
    let status = words::status(language, &incident.answers);
    writeln!(out, "{} {}: {status}", language.pick("Incidente", "Incident"), Escaped(&incident.id))
}

pub fn print_missing(
    out: &mut impl Write,
    incident: &Incident,
    terms: &Terms,
    language: Language,
) -> io::Result<()> {
    let missing = incident.missing(terms, today());
    if missing.is_empty() {
        return writeln!(
            out,
            "\n{}",
            language.pick("Não falta nenhuma resposta.", "No answer is missing.")
        );
    }
    let lines = missing
        .iter()
        .map(|question| format!("{} ({})\n", question.label(language), question.article()));
    print_section(
        out,
        language.pick("Falta informar", "Still missing"),
        &lines.collect::<String>(),
    )?;
    writeln!(
        out,
        "\n{}: sigilo incident edit {}",
        language.pick("Para responder", "To answer"),
        Escaped(&incident.id)
    )
}

pub fn print_indented(out: &mut impl Write, text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| writeln!(out, "  {}", Escaped(line)))
}

fn print_section(out: &mut impl Write, heading: &str, text: &str) -> io::Result<()> {
    if !text.is_empty() {
        writeln!(out, "\n{heading}")?;
    }
    print_indented(out, text)
}

/// Headings, each with its lines.
fn findings(incident: &Incident, language: Language) -> [(&'static str, String); 5] {
    let found = &incident.assessment;
    let line = |portuguese, english, text: String| match text.is_empty() {
        true => text,
        false => format!("{}: {}\n", language.pick(portuguese, english), Escaped(&text)),
    };
    let with_method = |count: &Option<Count>| {
        count.as_ref().map_or(String::new(), |count| {
            let methods: Vec<_> =
                count.methods.iter().map(|&method| words::method(language, method)).collect();
            format!("{} ({})", words::count(language, Some(count)), methods.join("; "))
        })
    };
    let shortfalls = found.affected.iter().flat_map(|count| &count.at_least);
    let doubtful = found.affected.as_ref().map(|count| count.doubtful_identifiers);
    let doubtful =
        doubtful.filter(|&values| values > 0).map(|values| words::doubtful(language, values));
    let people = [
        line("Afetados", "Affected", words::count(language, found.affected.as_ref())),
        line("Expostos", "Exposed", with_method(&found.exposed)),
        line("Possivelmente expostos", "Possibly exposed", with_method(&found.possibly_exposed)),
        line("Com dados protegidos", "Safeguarded", with_method(&found.safeguarded)),
        line("Não contados", "Not counted", doubtful.unwrap_or_default()),
        line(
            "Crianças, adolescentes e idosos",
            "Children, adolescents and the elderly",
            words::ages(language, found.affected.as_ref()),
        ),
        line(
            "Pode haver mais, porque",
            "There may be more, because",
            language.list(shortfalls.map(|&why| words::shortfall(language, why))),
        ),
    ];
    let time = |time: Option<_>| {
        time.map_or(language.unknown().into(), |time| {
            format!("{} ({})", words::time(language, time), words::time_zone(language))
        })
    };
    let named = |mut names: Vec<&String>, omitted: u64| {
        const MOST: usize = 10;
        // A host stands once for each of its ports, and once more for its lookup.
        let mut listed = HashSet::new();
        names.retain(|&name| listed.insert(name));
        let more = names.len().saturating_sub(MOST) as u64 + omitted;
        let more =
            (more > 0).then(|| language.pick(format!("mais {more}"), format!("{more} more")));
        language.list(names.into_iter().take(MOST).chain(&more))
    };
    let circumstances = [
        line("Primeira ocorrência", "First occurrence", time(found.first_occurrence)),
        line("Última ocorrência", "Last occurrence", time(found.last_occurrence)),
        line(
            "Presumido nos logs",
            "Assumed of the logs",
            words::assumptions(language, &found.assumed).join("; "),
        ),
        line("Agentes", "Agents", named(found.agents.iter().collect(), 0)),
        line("Servidores", "Servers", named(found.servers.iter().collect(), 0)),
        line(
            "Definições alteradas",
            "Changed definitions",
            named(found.definitions.iter().map(|it| &it.name).collect(), found.omitted.definitions),
        ),
        line(
            "Destinos",
            "Destinations",
            named(
                found.destinations.iter().map(|it| &it.host).collect(),
                found.omitted.destinations,
            ),
        ),
        line(
            "Arquivos",
            "Files",
            named(found.files.iter().map(|it| &it.path).collect(), found.omitted.files),
        ),
    ];
    let criteria = found.criteria.iter().map(|criterion| {
        let (inciso, name) = words::criterion(language, criterion.kind);
        format!("{inciso}. {name}: {}\n", words::support(language, criterion.support))
    });
    let credentials =
        words::kinds_of_data(language, found.credentials.iter().map(|found| &found.rule));
    [
        (language.pick("Titulares", "Subjects"), people.concat()),
        (
            language.pick("Dados afetados", "Data affected"),
            words::affected_data(language, incident),
        ),
        (language.pick("Onde e quando", "Where and when"), circumstances.concat()),
        (
            language.pick("Critérios de risco do art. 5º", "Risk criteria of art. 5"),
            criteria.collect(),
        ),
        (language.pick("Credenciais a trocar", "Credentials to rotate"), credentials.join("\n")),
    ]
}
