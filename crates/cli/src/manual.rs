//! `sigilo man` and `sigilo completions`, both made from the definition of the command line.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

/// What the first page says beyond the options, in roff.
const GENERAL: &str = include_str!("manual.roff");

#[derive(clap::Args)]
pub struct ManArgs {
    /// Where to write them, such as ~/.local/share/man/man1
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell that will load the script
    shell: Shell,
}

pub fn print_completions(args: &CompletionsArgs, mut root: Command) -> anyhow::Result<ExitCode> {
    // The generator panics if a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut root, "sigilo", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn write_pages(args: &ManArgs, root: Command) -> anyhow::Result<ExitCode> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    fs::create_dir_all(&args.out)
        .and_then(|()| write_family(&root, None, &args.out))
        .with_context(|| format!("cannot write the pages in {}", args.out.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write_family(command: &Command, parent: Option<&str>, folder: &Path) -> io::Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    // The generator's own synopsis leaves out the options' values.
    let usage = command.clone().render_usage().to_string();
    let man = Man::new(command.clone().override_usage(usage.replacen("Usage:", "", 1)))
        .title(name.to_uppercase())
        // A version in the date's place keeps the pages the same from one day to the next.
        .date(env!("CARGO_PKG_VERSION"))
        .source("Sigilo")
        .manual("Sigilo manual");
    let mut page = Vec::new();
    man.render(&mut page)?;
    match parent {
        Some(parent) => Roff::new()
            .control("SH", ["SEE ALSO"])
            .text([bold(parent), roman("(1)")])
            .to_writer(&mut page)?,
        None => page.extend(GENERAL.as_bytes()),
    }
    // Hyphenation would split flags and paths.
    let page = String::from_utf8_lossy(&page)
        .replacen(".SH NAME\n", ".nh\n.ad l\n.SH NAME\n", 1)
        .replacen(".SH EXTRA\n", ".SH NOTES\n", 1);
    fs::write(folder.join(man.get_filename()), page)?;
    let mut shown = command.get_subcommands().filter(|child| !child.is_hide_set());
    shown.try_for_each(|child| write_family(child, Some(name), folder))
}
