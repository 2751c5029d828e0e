#![allow(dead_code, reason = "each test binary uses a part")]

pub mod child;

use std::error::Error;
use std::sync::{Arc, LazyLock, Mutex};
use std::{fmt, io};

use sigilo_tracing::{Builder, Format, Redactor};
use tracing_subscriber::fmt::MakeWriter;

pub const CPF: &str = "529.982.247-25";
pub const CPF_NUMBER: u64 = 52998224725;

/// The default rules, whatever `sigilo.toml` the person running the tests has.
pub fn redactor() -> Redactor {
    static REDACTOR: LazyLock<Redactor> = LazyLock::new(Redactor::default);
    REDACTOR.clone()
}

pub fn formatter(format: Format, output: &Output) -> Builder<Output> {
    sigilo_tracing::builder().redactor(redactor()).format(format).writer(output.clone())
}

#[track_caller]
pub fn assert_no_cpf(text: &str) {
    assert!(!text.contains(CPF) && !text.contains(&CPF_NUMBER.to_string()), "leaked: {text}");
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in: {text}");
}

#[derive(Clone, Debug, Default)]
pub struct Output(Arc<Mutex<Vec<u8>>>);

impl Output {
    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl MakeWriter<'_> for Output {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        self.clone()
    }
}

#[derive(Debug)]
pub struct Failure(String, Option<Box<Failure>>);

/// An error with the first message, caused by one with the second, and so on.
pub fn failure(messages: &[&str]) -> Box<dyn Error> {
    let chain = messages
        .iter()
        .rev()
        .fold(None, |source, message| Some(Box::new(Failure(message.to_string(), source))));
    chain.unwrap()
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.1.as_deref().map(|source| source as _)
    }
}
