//! A withheld definition as a person reviews it.

use std::io::{self, Write};

use sigilo_core::text::abridged;
use sigilo_core::text::visible;
use sigilo_mcp::pins::{Pending, Pin, Verdict, Withheld};
use sigilo_mcp::review::Finding;
use sigilo_model::definition::diff::{Change, Field, diff};

/// Characters of unchanged text on each side of a change.
const CONTEXT: usize = 60;

/// `forms` are all those approved under the item's name.
pub fn write_pending(
    out: &mut impl Write,
    pending: &Pending,
    forms: &[Pin],
    findings: &[Finding],
) -> io::Result<()> {
    let Withheld { item, verdict, since, version, .. } = &pending.withheld;
    let state = match verdict {
        Verdict::Duplicate => "shares its name with another, so neither can be approved",
        Verdict::Held => "was held back at first use",
        _ if pending.before.is_some() => "changed",
        _ => "is new",
    };
    let release = match (pending.before.as_ref().and_then(|pin| pin.version.as_ref()), version) {
        (Some(old), Some(new)) if old == new => format!(", with no new version ({new})"),
        (Some(old), Some(new)) => format!(", from version {old} to {new}"),
        _ => String::new(),
    };
    writeln!(out, "{} {} {state}{}", item.kind, visible(&item.name), visible(&release))?;
    writeln!(out, "  {:.23}, first seen {since:.0}", item.hash)?;
    for field in diff(pending.before.as_ref().map(|pin| &pin.item), item) {
        write_field(out, &field)?;
    }
    for Finding { severity, rule, message, excerpt, .. } in findings {
        writeln!(out, "  ! {} {rule}: it {message}: {}", severity.as_str(), visible(excerpt))?;
    }
    for pin in forms
        .iter()
        .filter(|pin| pin.item.hash != item.hash && !pending.replaces.contains(&pin.item.hash))
    {
        let client = visible(pin.client.as_deref().unwrap_or_default());
        writeln!(
            out,
            "  The form approved for the client \"{client}\" stays; --replace withdraws it."
        )?;
    }
    writeln!(out)
}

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
