//! `sigilo key`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use sigilo_core::Home;
use sigilo_core::event::{Body, describe};
use sigilo_ledger::{Ledger, home_key};
use sigilo_lgpd::bundle;
use sigilo_process::account::actor;

use crate::Context;
use crate::output::{Escaped, note};

const UNUSED: &str = "this home has no key yet: nothing has been recorded in it";
const BOTH_GONE: &str = "ledger.key and ledger.pub are both missing";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Replace the signing key, be it lost or not, and record that
    Rotate {
        /// Replace the key for tokens instead
        #[arg(long)]
        tokens: bool,
    },
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let home = Home::locate()?;
    match args.command {
        Some(Command::Rotate { tokens }) => rotate(&home, tokens, context)?,
        None => {
            let is_used = Ledger::was_made_in(&home);
            let key = home_key(&home).context(if is_used { BOTH_GONE } else { UNUSED })?;
            sigilo_ledger::check_signing_key(&home)?;
            io::stdout().write_all(bundle::pem(&key).as_bytes())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn rotate(home: &Home, is_for_tokens: bool, context: &Context) -> anyhow::Result<()> {
    ensure!(is_for_tokens || Ledger::was_made_in(home), UNUSED);
    let actor = actor(&context.config.clone().without_tokens().redactor()?);
    if !is_for_tokens && Ledger::was_made_in(home) && home_key(home).is_none() {
        note(format_args!(
            "{BOTH_GONE}, so the ledger's own word is taken for which key signed it"
        ));
    }
    let mut ledger = Ledger::open(home)?;
    let (rotation, advice) = match is_for_tokens {
        true => (
            ledger.rotate_token_key(actor)?,
            "a person gets another token from now on; servers take the new key when they restart",
        ),
        false => (
            ledger.rotate_signing_key(actor)?,
            "whoever checks new bundles needs the new output of `sigilo key`",
        ),
    };
    drop(ledger);
    // Events may have waited in the spool for a key.
    context.home()?;
    writeln!(io::stdout(), "{}", Escaped(&describe(&Body::Rotation(rotation))))?;
    note(advice);
    Ok(())
}
