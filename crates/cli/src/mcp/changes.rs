//! A withheld definition as a person reviews it.

use std::io::{self, Write};

use sigilo_core::text::visible;
use sigilo_mcp::pins::{Pending, Pin, Verdict, Withheld};
use sigilo_mcp::review::Finding;
use sigilo_model::definition::diff::diff;

use crate::shared::definitions::write_field;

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
