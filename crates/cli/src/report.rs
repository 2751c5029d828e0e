//! `sigilo report`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use jiff::{SignedDuration, Timestamp};
use sigilo_lgpd::Language;
use sigilo_lgpd::deadline::sao_paulo;
use sigilo_lgpd::register;
use sigilo_query::event_sources;
use sigilo_query::summary::Summary;
use sigilo_report::html::Page;

use crate::output::note;
use crate::shared::flags::Period;
use crate::shared::moment;
use crate::shared::sources::Sources;
use crate::{Context, FAILED};

const USUAL_PERIOD: SignedDuration = SignedDuration::from_hours(30 * 24);
const USUAL_FILE: &str = "sigilo-report.html";

#[derive(clap::Args)]
#[command(after_help = "Without --since, the period is 30 days long.")]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Write here; `-` is stdout [default: sigilo-report.html, or stdout if that is not a terminal]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The page's language: pt or en
    #[arg(long, value_name = "LANGUAGE", default_value = "pt")]
    lang: Language,
    #[command(flatten)]
    sources: Sources,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let ledgers = args.sources.ledgers(context)?;
    let sources = event_sources(&ledgers);
    let now = Timestamp::now();
    let until = args.period.until.map_or(now, |until| until.min(now));
    let since = args.period.since.unwrap_or_else(|| moment::before(until, USUAL_PERIOD));
    ensure!(since < until, "the period is empty: --since must be in the past, and before --until");

    let mut summary = Summary::read(&sources, since, until, sao_paulo())?;
    let page = Page {
        incidents: &register::list_all(&sources, &mut summary.unreadable)?,
        summary: &summary,
        config: context.config.lgpd(),
        language: args.lang,
        now,
    };
    let usual = io::stdout().is_terminal().then(|| USUAL_FILE.into());
    match args.out.or(usual).filter(|path| path != Path::new("-")) {
        Some(path) => {
            save(&path, &page.render())
                .with_context(|| format!("cannot write {}", path.display()))?;
            note(format_args!("wrote {}", path.display()));
        }
        None => io::stdout().write_all(page.render().as_bytes())?,
    }
    ensure!(summary.unreadable.0 == 0, summary.unreadable);
    Ok(ExitCode::from(if context.spool_is_stuck() { FAILED } else { 0 }))
}

/// A new file is its owner's alone, like the ledger that it pictures.
fn save(path: &Path, page: &str) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)?.write_all(page.as_bytes())
}
