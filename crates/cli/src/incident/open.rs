//! `sigilo incident open` and `gather`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, bail, ensure};
use serde_json::json;
use sigilo_core::Origin;
use sigilo_ledger::Ledger;
use sigilo_lgpd::answers::BadAnswer;
use sigilo_lgpd::assessment::Shortfall;
use sigilo_lgpd::deadline::{date_of, parse_date};
use sigilo_lgpd::gather::{self, Searched};
use sigilo_lgpd::words;
use sigilo_lgpd::{Awareness, Incident, Language, Trigger, Window};
use sigilo_process::account::actor;
use sigilo_query::Source;
use sigilo_redact::Redactor;

use super::deadline::Wording;
use super::show;
use crate::output::{json_line, masked_path, note};
use crate::shared::flags::Period;
use crate::shared::scanning;
use crate::shared::sources::Sources;
use crate::shared::times::Times;
use crate::{Context, FOUND};

const EXIT_STATUS: &str = "Exit status: 0 if it is in the register, 1 if it is but a log was unreadable or a ledger \
                           did not verify, 2 if nothing was entered.";

#[derive(clap::Args)]
#[command(after_help = EXIT_STATUS)]
#[command(group(clap::ArgGroup::new("start").required(true).multiple(true).args(["alert", "destination", "logs", "server", "agent"])))]
#[command(mut_group("times", |times| times.requires("logs")))]
pub struct Args {
    /// Start from this alert, as `sigilo events` names it, or from the `last`
    #[arg(long, value_name = "ID", conflicts_with_all = ["destination", "logs", "server", "agent", "since", "until"])]
    alert: Option<String>,
    /// Start from whoever reached this host or address, with or without a port
    #[arg(long, value_name = "HOST")]
    destination: Option<String>,
    /// Start from these leaked files or folders
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["destination", "since", "until", "from"])]
    logs: Vec<PathBuf>,
    /// Start from this server; with --destination, only its connections; with --logs, who wrote them
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// The same for an agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    times: Times,
    /// The day on which the controller learned that personal data was affected; it starts the legal clock
    #[arg(long, value_name = "DATE")]
    aware: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(after_help = EXIT_STATUS)]
pub struct GatherArgs {
    /// The incident's id, or `last`
    id: String,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    sources: Sources,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    wording: Wording,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let language = args.common.wording.language;
    let awareness = match &args.aware {
        Some(typed) => awareness(typed, language).context("--aware")?,
        None => ask_awareness(language)?,
    };
    let redactor = context.redactor()?;
    let masked = |text: &str| redactor.redact(text).into_owned();
    let (agent, server) = (args.agent.as_deref().map(masked), args.server.as_deref().map(masked));
    let window = Window { agent, server, since: args.period.since, until: args.period.until };
    let is_backwards = window.since.zip(window.until).is_some_and(|(since, until)| since >= until);
    ensure!(!is_backwards, "--since must come before --until");
    let scanned = (!args.logs.is_empty()).then(|| scan_logs(&args, &window, &redactor, context));
    let scanned = scanned.transpose()?;
    let ledgers = match scanned {
        Some(_) => Vec::from_iter(Ledger::read(&context.home()?)?.map(Source::from)),
        None => args.common.sources.ledgers(context)?,
    };
    let sources = searched(&ledgers, &redactor, context)?;
    let mut trigger = match (scanned, &args.alert, &args.destination) {
        (Some(logs), ..) => logs,
        (_, Some(id), _) => Trigger::alert(&sources, id)?,
        (_, _, Some(destination)) => Trigger::destination(destination, window)?,
        _ => Trigger::Window(window),
    };
    if let Trigger::Destination { destination, .. } = &mut trigger {
        *destination = masked(destination);
    }
    let mut ledger = Ledger::open(&context.home()?)?;
    let incident = gather::open(&mut ledger, &sources, trigger, awareness, actor(&redactor))?;
    report(&incident, &args.common, context)
}

pub fn gather(args: GatherArgs, context: &Context) -> anyhow::Result<ExitCode> {
    let (home, redactor) = (context.home()?, context.redactor()?);
    let incident = show::load(&home, &args.id, args.common.wording.language)?;
    let ledgers = args.common.sources.ledgers(context)?;
    let earlier = incident.gatherings.last().into_iter().flat_map(|gathering| &gathering.sources);
    for source in
        earlier.filter(|source| !ledgers.iter().any(|it| it.chain().ledger_id() == source.ledger))
    {
        note(format_args!("{} is not searched this time; --from adds it", source.place));
    }
    let sources = searched(&ledgers, &redactor, context)?;
    let incident = gather::again(&mut Ledger::open(&home)?, &sources, &incident, actor(&redactor))?;
    report(&incident, &args.common, context)
}

fn awareness(typed: &str, language: Language) -> anyhow::Result<Awareness> {
    let date = parse_date(typed).map_err(|error| anyhow!(words::date_error(language, error)))?;
    let awareness = Awareness { date, time: typed.trim().parse().ok() };
    ensure!(awareness.check().is_ok(), words::bad_answer(language, BadAnswer::InTheFuture));
    Ok(awareness)
}

fn ask_awareness(language: Language) -> anyhow::Result<Awareness> {
    let needed = language.pick(
        "falta --aware DATA: o dia em que o controlador soube que dados pessoais foram afetados. Dele contam os \
         prazos legais, por isso nunca é presumido",
        "--aware DATE is needed: the day on which the controller learned that personal data was affected. It \
         starts the legal clock, so it is never assumed",
    );
    ensure!(io::stdin().is_terminal(), needed);
    let question = language.pick(
        "Em que dia o controlador soube que dados pessoais foram afetados? (dd/mm/aaaa)",
        "On which day did the controller learn that personal data was affected? (yyyy-mm-dd)",
    );
    loop {
        write!(io::stderr(), "{question} ")?;
        let Some(line) = io::stdin().lines().next() else { bail!(needed) };
        match awareness(&line?, language) {
            Ok(awareness) => return Ok(awareness),
            Err(error) => note(error),
        }
    }
}

fn scan_logs(
    args: &Args,
    window: &Window,
    redactor: &Redactor,
    context: &Context,
) -> anyhow::Result<Trigger> {
    // A slip in one name must not put too low a count in the register.
    for path in args.logs.iter().filter(|path| *path != "-") {
        path.metadata().with_context(|| format!("cannot read {}", masked_path(redactor, path)))?;
    }
    let (server, agent) =
        (window.server.as_deref().map(Into::into), window.agent.as_deref().map(Into::into));
    let origin = Origin { server, agent, ..Origin::this_run() };
    scanning::record(&args.logs, &args.times, &origin, context)?;
    let paths = args.logs.iter().map(|path| masked_path(redactor, path)).collect();
    Ok(Trigger::Logs { paths, run: origin.run.as_deref().unwrap_or_default().into() })
}

fn searched<'a>(
    ledgers: &'a [Source],
    redactor: &Redactor,
    context: &Context,
) -> anyhow::Result<Vec<Searched<'a>>> {
    ensure!(!context.spool_is_stuck(), "the count would lack those events; mend that first");
    let source = |ledger: &'a Source| {
        let place = redactor.redact(&ledger.place()).into_owned();
        Searched { chain: ledger.chain(), home: ledger.home(), place }
    };
    Ok(ledgers.iter().map(source).collect())
}

fn report(incident: &Incident, common: &Common, context: &Context) -> anyhow::Result<ExitCode> {
    let (assessment, out) = (&incident.assessment, &mut io::stdout().lock());
    let terms = incident.terms(context.config.lgpd());
    if common.json {
        let mut record = show::record(incident, &terms);
        (record["trigger"], record["assessment"]) = (json!(incident.trigger), json!(assessment));
        json_line(out, "incident", &record)?;
    } else {
        show::print(out, incident, &terms, common.wording.language)?;
    }
    let sources = incident.gatherings.last().into_iter().flat_map(|gathering| &gathering.sources);
    let mut is_flawed = false;
    for (source, fault) in sources.filter_map(|source| Some((source, source.fault.as_ref()?))) {
        note(format_args!("the ledger in {} does not verify: {fault}", source.place));
        is_flawed = true;
    }
    is_flawed |= assessment.gaps.iter().any(|gap| gap.kind == Shortfall::Unreadable);
    let (id, language) = (&incident.id, common.wording.language);
    if assessment.affected.is_none() && !matches!(incident.trigger, Trigger::Logs { .. }) {
        note(language.pick(
            format!("nenhum dado pessoal consta dos registros; `sigilo incident gather {id} --from PASTA` procura na pasta de outra conta ou máquina"),
            format!("no personal data is on record for it; `sigilo incident gather {id} --from HOME` searches another home"),
        ));
    }
    // In January, last year's number is easily typed, and every term would seem long past.
    if assessment.first_occurrence.is_some_and(|first| incident.awareness.date < date_of(first)) {
        note(language.pick(
            format!("a ciência é anterior à primeira ocorrência; se foi engano, corrija com `sigilo incident edit {id} --aware DATA`"),
            format!("the awareness comes before the first occurrence; if that is a slip, `sigilo incident edit {id} --aware DATE` corrects it"),
        ));
    }
    Ok(ExitCode::from(if is_flawed { FOUND } else { 0 }))
}
