//! `sigilo url check`: the destination policy's verdict, without connecting.

use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::net::IpAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;
use sigilo_http::{Destination, Policy, Refusal, SystemResolver, Verdict, masked_url};
use sigilo_redact::Redactor;
use tokio::runtime;

use crate::Context;
use crate::output::{Escaped, json_line, note};
use crate::{FAILED, FOUND};

const LONGEST_LOOKUP: Duration = Duration::from_secs(10);
const LONGEST_LINE: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say whether the policy allows each URL. Names are resolved, and nothing is dialled
    Check(Check),
}

#[derive(clap::Args)]
struct Check {
    /// URLs, or - for one on each line of stdin [default: -]
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// Judge by this tool's lists as well as the shared ones
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Resolve no names. One that the lists do not refuse is then unknown
    #[arg(long)]
    offline: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line {
    url: String,
    allowed: bool,
    verdict: &'static str,
    reason: String,
    code: Option<&'static str>,
    addresses: Vec<IpAddr>,
}

struct Checker<'a> {
    args: &'a Check,
    policy: Policy,
    redactor: Redactor,
    runtime: &'a runtime::Runtime,
    /// That of the worst line so far.
    exit_code: Option<u8>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let Command::Check(args) = &args.command;
    let policy = Policy::from_config(&context.config)?;
    if args.tool.as_ref().is_some_and(|tool| {
        !policy.is_misspelt(tool) && policy.tools().all(|listed| listed != tool)
    }) {
        note("this tool has no lists of its own, so the shared ones apply");
    }
    let runtime = runtime::Builder::new_current_thread().enable_time().build()?;
    let redactor = context.config.clone().without_tokens().redactor()?;
    let outcome = Checker { args, policy, redactor, runtime: &runtime, exit_code: None }.all();
    // A look-up that timed out still holds its thread.
    runtime.shutdown_background();
    outcome
}

impl Checker<'_> {
    fn all(mut self) -> anyhow::Result<ExitCode> {
        if self.args.urls.is_empty() && !io::stdin().is_terminal() {
            self.stdin()?;
        }
        for url in &self.args.urls {
            if url == "-" { self.stdin()? } else { self.one(url)? }
        }
        let code = self.exit_code.context("there is no URL to check: name one, or pipe them in")?;
        Ok(code.into())
    }

    fn stdin(&mut self) -> anyhow::Result<()> {
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(io::stdin().lock());
        let mut input = BufReader::new(text);
        loop {
            let mut line = Vec::new();
            let length = input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
            ensure!(length < LONGEST_LINE, "a line of stdin is over 1 MiB; give one URL a line");
            if length == 0 {
                return Ok(());
            }
            let line = String::from_utf8_lossy(&line);
            let urls = line.split('\r').map(str::trim);
            for url in urls.filter(|url| !url.is_empty() && !url.starts_with('#')) {
                self.one(url)?;
            }
        }
    }

    fn one(&mut self, url: &str) -> io::Result<()> {
        let (verdict, addresses) =
            self.judge(url).unwrap_or_else(|refusal| (Verdict::Refused(refusal), Vec::new()));
        let (word, exit_code) = match verdict {
            Verdict::Allowed => ("allowed", 0),
            Verdict::Reported(_) => ("reported", FOUND),
            Verdict::Refused(Refusal::Unresolved) => ("unknown", FAILED),
            Verdict::Refused(_) => ("denied", FOUND),
        };
        let reason = match verdict.refusal() {
            None => "the policy allows the host, its addresses and the port".into(),
            Some(Refusal::Unresolved) if self.args.offline => {
                "the lists do not refuse the name, but --offline leaves its addresses unknown"
                    .into()
            }
            Some(refusal) => refusal.to_string(),
        };
        let line = Line {
            url: masked_url(&self.redactor, url),
            allowed: !verdict.is_refused(),
            verdict: word,
            reason,
            code: verdict.refusal().map(Refusal::code),
            addresses: verdict.refusal().and_then(Refusal::address).map_or(addresses, |a| vec![a]),
        };
        self.exit_code = self.exit_code.max(Some(exit_code));
        // A closed pipe must not turn a denial into success.
        match self.print(line) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.exit_code > Some(0) => {
                Ok(())
            }
            printed => printed,
        }
    }

    fn judge(&self, url: &str) -> Result<(Verdict, Vec<IpAddr>), Refusal> {
        let (destination, tool) = (Destination::parse(url)?, self.args.tool.as_deref());
        let route = self.runtime.block_on(async {
            let route = match self.args.offline {
                true => self.policy.resolve(&destination, tool, &no_answer),
                false => self.policy.resolve(&destination, tool, &SystemResolver),
            };
            tokio::time::timeout(LONGEST_LOOKUP, route).await.unwrap_or(Err(Refusal::Unresolved))
        })?;
        Ok((route.verdict, route.addresses.iter().map(|address| address.ip()).collect()))
    }

    fn print(&self, mut line: Line) -> io::Result<()> {
        let mut out = io::stdout().lock();
        if self.args.json {
            let is_unmasked = |text: String| self.redactor.redact(&text) == text;
            line.addresses.retain(|address| is_unmasked(address.to_string()));
            return json_line(&mut out, "url", &line);
        }
        let reason = line.code.map(|_| format!("  {}", line.reason)).unwrap_or_default();
        writeln!(out, "{:8}  {}{reason}", line.verdict, Escaped(&line.url))
    }
}

fn no_answer(_: &str) -> io::Result<Vec<IpAddr>> {
    Ok(Vec::new())
}
