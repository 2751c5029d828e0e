//! `sigilo events`.

use std::io::{self, BufRead, BufWriter, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, bail};
use clap::builder::PossibleValuesParser;
use jiff::tz::TimeZone;
use sigilo_core::Home;
use sigilo_core::event::EventType;
use sigilo_core::event::describe;
use sigilo_ledger::{Error, Filter, Stored, Unreadable};
use sigilo_query::{Follower, SubjectSearch};

use crate::output::{Escaped, counted, note};
use crate::shared::flags::Period;
use crate::shared::sources::Sources;
use crate::{Context, FAILED};

/// Of stdin, in which the first line that is not blank is the identifier.
const MOST_BYTES: u64 = 64 << 10;
const FOLLOW_PAUSE: Duration = Duration::from_millis(200);
const FLEET_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only these types
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = PossibleValuesParser::new(EventType::ALL.map(EventType::as_str)))]
    types: Vec<String>,
    /// Only this agent's events
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this server's events
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only where one person's data passed; `-` reads the CPF from stdin
    #[arg(long, value_name = "-")]
    subject: Option<String>,
    /// Keep printing events as they are stored
    #[arg(long, short)]
    follow: bool,
    /// Print the events as stored, as JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

struct Printer<W> {
    out: W,
    json: bool,
    search: Option<SubjectSearch>,
    zone: Option<TimeZone>,
    printed: u64,
    unreadable: Unreadable,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    if args.subject.as_ref().is_some_and(|subject| subject != "-") {
        bail!(
            "--subject takes only `-`: give the CPF on stdin, so that it stays out of your shell's history"
        );
    }
    let places = args.sources.places(context)?;
    let search = args.subject.map(|_| search_from_stdin(&places.homes)).transpose()?;
    let mut printer = Printer {
        out: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
        json: args.json,
        search,
        zone: None,
        printed: 0,
        unreadable: Unreadable::default(),
    };
    let filter = Filter {
        since: args.period.since,
        until: args.period.until,
        types: args.types.iter().filter_map(|name| EventType::named(name)).collect(),
        agent: args.agent,
        server: args.server,
    };
    let pause = if places.fleets.is_empty() { FOLLOW_PAUSE } else { FLEET_PAUSE };
    let mut follower = Follower::new(places, context.warn);
    let own_home = (!args.sources.only).then(Home::locate).transpose()?;
    let mut chained = Vec::new();
    loop {
        let ledgers = follower.read_on(&filter, |stored| printer.print(stored))?;
        printer.out.flush()?;
        let unreadable = std::mem::take(&mut printer.unreadable);
        if unreadable.0 > 0 {
            note(unreadable);
        }
        let unsearched =
            printer.search.as_mut().map(SubjectSearch::take_unsearched).unwrap_or_default();
        for (key, &count) in &unsearched {
            note(format_args!(
                "{} could not be searched without the key {key}; name its file in SIGILO_KEY_FILE",
                counted(count, "event")
            ));
        }
        let lacks_keys = !unsearched.is_empty();
        if !args.follow {
            if printer.printed == 0 && !lacks_keys {
                note(if ledgers == 0 {
                    "nothing has been recorded yet"
                } else {
                    "no event matches"
                });
            }
            return Ok(ExitCode::from(
                if lacks_keys || unreadable.0 > 0 || context.spool_is_stuck() { FAILED } else { 0 },
            ));
        }
        thread::sleep(pause);
        // Chaining opens the ledger for writing and reads every spool file again.
        let spooled = own_home.as_ref().map(spool_sizes).unwrap_or_default();
        if spooled != chained || context.spool_is_stuck() {
            context.home()?;
            chained = spooled;
        }
    }
}

/// The identifier comes from stdin, so that it stays out of the shell's history and the process list.
fn search_from_stdin(homes: &[Home]) -> anyhow::Result<SubjectSearch> {
    if io::stdin().is_terminal() {
        write!(io::stderr(), "CPF, SSN or e-mail: ")?;
    }
    let mut lines = io::stdin().lock().take(MOST_BYTES).lines().map_while(Result::ok);
    let line = lines.find(|line| !line.trim().is_empty());
    let line = line.context("--subject - reads a CPF from stdin, and there was no text there")?;
    Ok(SubjectSearch::new(&line, homes)?)
}

fn spool_sizes(home: &Home) -> Vec<(u64, PathBuf)> {
    let files = sigilo_core::spool_files(home).unwrap_or_default();
    files.into_iter().map(|path| (path.metadata().map_or(0, |file| file.len()), path)).collect()
}

impl<W: Write> Printer<W> {
    /// Columns have fixed widths, since rows are printed before the last is known.
    fn print(&mut self, stored: Result<Stored, Error>) -> anyhow::Result<()> {
        let is_parsed = !self.json || self.search.is_some();
        let read =
            stored.and_then(|stored| Ok((is_parsed.then(|| stored.event()).transpose()?, stored)));
        let Some((event, stored)) = self.unreadable.pass_over(read)? else { return Ok(()) };
        if self
            .search
            .as_mut()
            .zip(event.as_ref())
            .is_some_and(|(search, event)| !search.matches(event))
        {
            return Ok(());
        }
        self.printed += 1;
        let Some(event) = event.filter(|_| !self.json) else {
            return Ok(writeln!(self.out, "{}", stored.json)?);
        };
        if self.printed == 1 {
            writeln!(
                self.out,
                "{:<25}  {:<11}  {:<32}  DETAIL",
                "TIME", "TYPE", "MACHINE AGENT SERVER"
            )?;
        }
        let zone = self.zone.get_or_insert_with(TimeZone::system).clone();
        let time = event.time.to_zoned_datetime(zone).strftime("%F %T%:z");
        let names = [
            Some(&event.origin.machine),
            event.origin.agent.as_ref(),
            event.origin.server.as_ref(),
        ];
        let who =
            Escaped(&names.map(|name| name.map_or("-", |name| &**name)).join(" ")).to_string();
        let alert = event.alert_id().map(|id| format!("; alert {id}")).unwrap_or_default();
        Ok(writeln!(
            self.out,
            "{time}  {:<11}  {who:<32}  {}{alert}",
            Escaped(stored.kind()).to_string(),
            Escaped(&describe(&event.body))
        )?)
    }
}
