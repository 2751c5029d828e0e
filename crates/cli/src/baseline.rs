//! `sigilo baseline`.

use std::process::ExitCode;

use crate::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this build has no monitor")
}
