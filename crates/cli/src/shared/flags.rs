//! Small groups of flags.

use std::path::PathBuf;

use jiff::Timestamp;
use sigilo_egress::{SyntaxError, Who};
use sigilo_monitor::BaselineLocation;

use super::moment;

/// Which times a reader looks at.
#[derive(clap::Args)]
pub struct Period {
    /// From this date, time or age: 2027-01-31, 2027-01-31T14:00, 30d
    #[arg(long, value_name = "WHEN", value_parser = moment::start)]
    pub since: Option<Timestamp>,
    /// Up to this time or age, or through this date
    #[arg(long, value_name = "WHEN", value_parser = moment::end)]
    pub until: Option<Timestamp>,
}

/// Which baseline a command works on.
#[derive(clap::Args)]
pub struct Location {
    /// The baseline file [default: baseline.txt in $SIGILO_HOME]
    #[arg(long, global = true, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl Location {
    pub fn chosen(&self) -> BaselineLocation {
        BaselineLocation(self.baseline.clone())
    }
}

/// Parses the name of one agent, where a wildcard would be learned as permission for all.
pub fn one_agent(text: &str) -> Result<Who, String> {
    match text.parse().map_err(|error: SyntaxError| error.to_string())? {
        agent if agent == Who::any() => Err("name one agent, not `*`".into()),
        agent => Ok(agent),
    }
}
