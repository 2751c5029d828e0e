//! Printing that every command shares: terminal escaping, tables and JSON Lines.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
pub use sigilo_core::text::{Escaped, counted, masked_path};
use sigilo_redact::Redactor;

/// Says what happened to a file, as in `cannot read app.log: …`.
pub fn note_file(redactor: &Redactor, what: &str, path: &Path, detail: impl Display) {
    note(format_args!("{what} {}: {detail}", Escaped(&masked_path(redactor, path))));
}

/// Writes a diagnostic to stderr. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn note(message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(|line| Escaped(line).to_string()).collect();
    let _ = writeln!(io::stderr().lock(), "sigilo: {}", lines.join("\n"));
}

/// [`note`], as the libraries take it.
pub fn warn(message: &str) {
    note(message);
}

/// Writes one JSON Lines record: `type`, then the fields of `record`.
pub fn json_line(out: &mut impl Write, kind: &str, record: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Typed<'a, T> {
        r#type: &'a str,
        #[serde(flatten)]
        record: &'a T,
    }
    serde_json::to_writer(&mut *out, &Typed { r#type: kind, record })?;
    out.write_all(b"\n")
}

/// Writes aligned columns under a heading, every cell escaped.
pub fn table<const N: usize>(
    out: &mut impl Write,
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows = rows.into_iter().map(|row| row.map(|cell| Escaped(&cell).to_string()));
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line.push_str(cell);
            line.extend(std::iter::repeat_n(' ', width + 2 - cell.chars().count()));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aligns_columns_after_escaping() {
        let mut out = Vec::new();
        table(&mut out, ["HOST", "PORT"], [["são\n".into(), "443".into()]]).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "HOST   PORT\nsão\\n  443\n");
    }

    #[test]
    fn json_lines_start_with_their_type() {
        let mut out = Vec::new();
        json_line(&mut out, "summary", &serde_json::json!({"packets": 2})).unwrap();
        assert_eq!(out, b"{\"type\":\"summary\",\"packets\":2}\n");
    }
}
