//! A change to a tool's definition, for a person to read.

use std::io::{self, Write};

use sigilo_core::text::{abridged, visible};
use sigilo_model::definition::diff::{Change, Field};

/// Characters of unchanged text on each side of a change.
const CONTEXT: usize = 60;

/// Old and new get a line each, so that text which imitates the marks cannot pass for removed.
pub fn write_field(out: &mut impl Write, field: &Field) -> io::Result<()> {
    if !field.at.is_empty() {
        writeln!(out, "  {}", visible(&field.at))?;
    }
    for (sign, own, open, close) in
        [('-', Change::Removed, "[-", "-]"), ('+', Change::Added, "{+", "+}")]
    {
        let parts = field.spans.iter().filter_map(|span| match span.change {
            Change::Same => Some(visible(&abridged(&span.text, 2 * CONTEXT))),
            change => (change == own).then(|| format!("{open}{}{close}", visible(&span.text))),
        });
        let line: String = parts.collect();
        if !line.is_empty() {
            writeln!(out, "    {sign} {line}")?;
        }
    }
    Ok(())
}
