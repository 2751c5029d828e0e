//! CSV that Excel opens with Brazilian settings, and in which no cell is a formula.

use std::io::{self, Write};

#[derive(Debug)]
pub struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        // Without the mark, Excel reads the accents as Windows-1252.
        out.write_all("\u{feff}".as_bytes())?;
        let mut builder = csv::WriterBuilder::new();
        builder
            .delimiter(b';')
            .terminator(csv::Terminator::CRLF)
            .quote_style(csv::QuoteStyle::Always);
        Ok(Self(builder.flexible(true).from_writer(out)))
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        let written = self.0.write_record(cells.into_iter().map(|cell| inert(cell.as_ref())));
        written.map_err(super::io_error)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// An apostrophe goes before what would start a formula, even where a program with other settings would split the cell.
fn inert(cell: &str) -> String {
    let mut text = String::with_capacity(cell.len() + 1);
    let (mut is_at_start, mut is_after_separator) = (true, false);
    for letter in cell.trim().chars().filter(|&letter| letter != '\r') {
        // The sheet may be going to a terminal.
        let letter = if letter.is_control() && letter != '\n' { ' ' } else { letter };
        let is_sign = matches!(letter, '=' | '+' | '-' | '@');
        if is_at_start && (is_sign || matches!(letter, '＝' | '＋' | '－' | '＠'))
            || is_after_separator && is_sign
        {
            text.push('\'');
        }
        text.push(letter);
        is_at_start &= letter.is_whitespace() || letter == '\u{feff}';
        is_after_separator =
            matches!(letter, ',' | ';' | '\n') || is_after_separator && letter == '"';
    }
    text
}
