//! `sigilo ship setup` and `explain`, which the store's administrator runs.

use std::io::{self, Write};

use sigilo_ship::fleet::{self, Address};

use crate::Context;
use crate::output::Escaped;

#[derive(clap::Args)]
pub struct SetupArgs {
    /// The database, as a user who may create a schema and roles
    #[arg(required_unless_present = "print")]
    url: Option<String>,
    /// Print the SQL, and connect to nothing
    #[arg(long, conflicts_with = "url")]
    print: bool,
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// The store, as its administrator
    url: String,
    /// The fork's branch, as `sigilo verify` numbers it
    branch: i32,
    /// What happened, such as "web2 was cloned from web1"
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    why: String,
}

pub fn set_up(args: &SetupArgs) -> anyhow::Result<()> {
    let out = &mut io::stdout().lock();
    let Some(url) = &args.url else { return Ok(out.write_all(fleet::SCHEMA.as_bytes())?) };
    let address: Address = url.parse()?;
    let state = if fleet::set_up(&address)? { "is set up" } else { "was set up already" };
    Ok(writeln!(
        out,
        "{} {state}. Give each host and each reader a login, as in:\n  \
         CREATE ROLE web1 LOGIN PASSWORD '…' IN ROLE sigilo_shipper;\n  \
         CREATE ROLE dpo LOGIN PASSWORD '…' IN ROLE sigilo_reader;",
        Escaped(&address.to_string())
    )?)
}

pub fn explain(args: &ExplainArgs, context: &Context) -> anyhow::Result<()> {
    Ok(fleet::explain(&args.url.parse()?, args.branch, &context.redactor()?.redact(&args.why))?)
}
