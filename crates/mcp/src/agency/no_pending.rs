//! Without Unix sockets no call can wait for `sigilo mcp approve`, so one that needs a person is refused.

use std::convert::Infallible;
use std::io;

use sigilo_core::Home;

use super::{Answer, Question};

#[derive(Debug)]
pub struct Pending(Infallible);

#[derive(Debug)]
pub struct Waiting {
    pub question: Question,
    never: Infallible,
}

impl Pending {
    pub fn open(_: &Home, _: &Question) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "use a client that has elicitation"))
    }

    pub fn poll(&mut self) -> Option<Answer> {
        match self.0 {}
    }
}

impl Waiting {
    pub fn all(_: &Home) -> io::Result<Vec<Self>> {
        Ok(Vec::new())
    }

    pub fn answer(self, _: &Answer) -> bool {
        match self.never {}
    }
}
