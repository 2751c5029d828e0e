//! `sigilo events`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::bail;
use clap::builder::PossibleValuesParser;
use jiff::tz::TimeZone;
use sigilo_core::Home;
use sigilo_core::event::EventType;
use sigilo_core::event::describe;
use sigilo_ledger::{Error, Filter, Stored, Unreadable};

use super::reader::Reader;
use super::subject::Search;
use super::{Period, Sources};
use crate::output::{Escaped, note};
use crate::{Context, FAILED};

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
    search: Option<Search>,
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
    let homes = args.sources.homes(context)?;
    let search = args.subject.map(|_| Search::from_stdin(&homes)).transpose()?;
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
    let fleets = args.sources.fleets()?;
    let pause = if fleets.is_empty() { FOLLOW_PAUSE } else { FLEET_PAUSE };
    let mut reader = Reader::new(homes, fleets);
    let own_home = (!args.sources.only).then(Home::locate).transpose()?;
    let mut chained = Vec::new();
    loop {
        let ledgers = reader.read_on(&filter, |stored| printer.print(stored))?;
        printer.out.flush()?;
        let unreadable = std::mem::take(&mut printer.unreadable);
        if unreadable.0 > 0 {
            note(unreadable);
        }
        let lacks_keys = printer.search.as_mut().is_some_and(Search::report_missing_keys);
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
