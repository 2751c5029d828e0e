//! `sigilo doctor`: checks the set-up and says how to mend it. It changes nothing and connects to nothing.

mod capture;
mod finding;
mod ledger;
mod modes;
mod servers;
mod settings;
mod shipping;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::ValueEnum;
use finding::{Finding, Status};
use serde::Serialize;
use serde_json::json;
use sigilo_core::{CommandConfig, Home};
use sigilo_redact::Redactor;

use crate::output::{Escaped, counted, json_line};
use crate::{FAILED, FOUND};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if all is well, 1 if there is a problem, 2 if something could not be checked."
)]
pub struct Args {
    /// What to check [default: everything]
    #[arg(value_name = "CHECK")]
    checks: Vec<Check>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Check {
    /// The right to capture packets
    Capture,
    /// What the eBPF hooks need of the kernel and of this process
    Ebpf,
    /// The vector instructions that masking uses
    Simd,
    /// Who owns the home and may enter it
    Home,
    /// The keys and their modes
    Keys,
    /// sigilo.toml, the baseline and the pins
    Config,
    /// The newest events and their signature
    Ledger,
    /// Events that servers wrote and nothing has chained in
    Spool,
    /// Room for the ledger to grow
    Disk,
    /// Destinations that lag, and so hold back pruning
    Shipping,
    /// MCP servers that run without the guard
    Servers,
}

/// What the checks look at. Either part may be broken.
struct Setup {
    home: Result<Home, sigilo_core::Error>,
    config: Result<CommandConfig, sigilo_core::Error>,
    redactor: Redactor,
}

pub fn run(
    args: &Args,
    config: Result<CommandConfig, sigilo_core::Error>,
) -> anyhow::Result<ExitCode> {
    // Tokens would need a key, which is made on first use.
    let config = config.map(CommandConfig::without_tokens);
    let redactor =
        config.as_ref().ok().and_then(|config| config.redactor().ok()).unwrap_or_default();
    let setup = Setup { home: Home::locate(), config, redactor };
    let invocation = setup.invocation();
    let (mut out, mut problems, mut unchecked) = (io::stdout().lock(), 0, 0);
    for check in Check::value_variants()
        .iter()
        .filter(|it| args.checks.is_empty() || args.checks.contains(it))
    {
        for finding in check.run(&setup) {
            problems += u64::from(finding.status == Status::Problem);
            unchecked += u64::from(finding.status == Status::Unknown);
            let finding = finding.invoking(&invocation).masked(&setup.redactor);
            match args.json {
                true => json_line(&mut out, "check", &Line { check: *check, finding })?,
                false => print(&mut out, *check, &finding)?,
            }
        }
    }
    match args.json {
        true => {
            json_line(&mut out, "summary", &json!({"problems": problems, "unknown": unchecked}))?
        }
        false if unchecked == 0 => writeln!(out, "\n{}.", counted(problems, "problem"))?,
        false => writeln!(out, "\n{}, and {unchecked} not checked.", counted(problems, "problem"))?,
    }
    Ok(ExitCode::from(match (unchecked, problems) {
        (0, 0) => 0,
        (0, _) => FOUND,
        _ => FAILED,
    }))
}

#[derive(Serialize)]
struct Line {
    check: Check,
    #[serde(flatten)]
    finding: Finding,
}

impl Setup {
    /// How to run `sigilo` on this home and configuration, from the shell that the doctor was started in.
    fn invocation(&self) -> String {
        let home = self.home.as_ref().ok().map(Home::path);
        let is_service = home == Some(Home::system().path()) && env::var_os("SUDO_USER").is_some();
        let config = self.config.as_ref().ok().and_then(|config| config.path());
        let config = config
            .filter(|path| path.parent() != home)
            .and_then(|path| std::path::absolute(path).ok());
        let config = config.as_deref().and_then(|path| shlex::try_quote(path.to_str()?).ok());
        let sudo = if is_service { "sudo -u sigilo " } else { "" };
        format!(
            "{sudo}sigilo {}",
            config.map(|path| format!("--config {path} ")).unwrap_or_default()
        )
    }
}

impl Check {
    fn run(self, setup: &Setup) -> Vec<Finding> {
        let findings = match (self, &setup.home) {
            (Self::Capture, _) => capture::packets().map(|finding| vec![finding]),
            (Self::Ebpf, _) => capture::ebpf().map(|finding| vec![finding]),
            (Self::Simd, _) => {
                Ok(vec![Finding::ok(format!("masking uses {}", sigilo_redact::simd_level()))])
            }
            (Self::Config, _) => Ok(settings::check(setup)),
            (_, Err(error)) => Err(anyhow::anyhow!("{error}")),
            (Self::Home, Ok(home)) => modes::home(home),
            (Self::Keys, Ok(home)) => Ok(modes::keys(home)),
            (Self::Ledger, Ok(home)) => ledger::chain(home),
            (Self::Spool, Ok(home)) => ledger::spool(home).map(|finding| vec![finding]),
            (Self::Disk, Ok(home)) => ledger::disk(home).map(|finding| vec![finding]),
            (Self::Shipping, Ok(home)) => shipping::check(home, setup),
            (Self::Servers, Ok(home)) => servers::check(home, &setup.redactor),
        };
        findings.unwrap_or_else(|error| vec![Finding::failed(&error)])
    }
}

fn print(out: &mut impl Write, check: Check, finding: &Finding) -> io::Result<()> {
    let name = check.to_possible_value().expect("no check is hidden");
    writeln!(
        out,
        "{:<9}{:<10}{}",
        finding.status.word(),
        name.get_name(),
        Escaped(&finding.message)
    )?;
    if let Some(fix) = &finding.fix {
        writeln!(out, "{:19}fix: {}", "", Escaped(fix))?;
    }
    if let Some(command) = &finding.command {
        writeln!(out, "{:21}{command}", "")?;
    }
    Ok(())
}
