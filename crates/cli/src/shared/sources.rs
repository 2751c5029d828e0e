//! The flags that say which ledgers a reader looks at.

use std::path::PathBuf;

use sigilo_query::{Error, Places, Source};

use crate::Context;

#[derive(clap::Args)]
pub struct Sources {
    /// Also read this home, or the fleet's store at this postgres:// URL; may be repeated
    #[arg(long, value_name = "HOME|URL")]
    from: Vec<PathBuf>,
    /// Read only what --from names, and not your own home or the system service's
    #[arg(long, requires = "from")]
    pub only: bool,
}

impl Sources {
    pub fn places(&self, context: &Context) -> Result<Places, Error> {
        Places::find(&self.from, !self.only, context)
    }

    pub fn ledgers(&self, context: &Context) -> Result<Vec<Source>, Error> {
        self.places(context)?.ledgers()
    }
}
