//! The custody record: who handled an incident, where, when, and where its evidence came from.

use jiff::Timestamp;
use sigilo_core::event::{Actor, Code, IncidentAction};

use super::{Exported, Request};
use crate::Language;
use crate::evidence::Source;

/// `machine` and `ledger` are those of this export.
pub(super) fn text(request: &Request<'_>, machine: &str, ledger: &str) -> String {
    let (incident, language) = (request.incident, request.language);
    let mut lines = vec![
        format!("{} {}", language.pick("CADEIA DE CUSTÓDIA DO INCIDENTE", "CUSTODY OF INCIDENT"), incident.id),
        language.pick(
            "Horários em UTC, pelo relógio de cada máquina. A prova de cada evento está em register.extract.",
            "Times are in UTC, by each machine's clock. Each event's proof is in register.extract.",
        ).into(),
    ];
    let heading = language.pick("Registro", "Ledger");
    lines.push(field(heading, ledger));
    let mut gatherings = incident.gatherings.iter();
    for change in &incident.changes {
        let (action, release) = (&change.action, change.release.as_str());
        lines.extend(act(language, change.time, action, &change.actor, &change.machine, release));
        lines.push(field(language.pick("Evento", "Event"), &change.position.to_string()));
        if matches!(action.known(), Some(IncidentAction::Opened | IncidentAction::Gathered)) {
            let sources = gatherings.next().into_iter().flat_map(|gathering| &gathering.sources);
            lines.extend(sources.flat_map(|found| source(language, found)));
        } else if *action == IncidentAction::Exported
            && let Ok(Exported { files, .. }) = serde_json::from_value(change.detail.clone())
        {
            lines.extend(
                files.iter().map(|it| field("SHA-256", &format!("{}  {}", it.sha256, it.name))),
            );
        }
    }
    let release = env!("CARGO_PKG_VERSION");
    lines.extend(act(
        language,
        request.time,
        &IncidentAction::Exported.into(),
        &request.actor,
        machine,
        release,
    ));
    lines.push(
        language
            .pick(
                "  É este pacote. O evento, com o SHA-256 dos arquivos, é gravado em seguida.\n",
                "  This bundle. Its event, with the files' SHA-256, is recorded next.\n",
            )
            .into(),
    );
    lines.join("\n")
}

fn act(
    language: Language,
    time: Timestamp,
    action: &Code<IncidentAction>,
    actor: &Actor,
    machine: &str,
    release: &str,
) -> [String; 4] {
    let what = action.words(language);
    let ids = [("uid", actor.uid), ("login uid", actor.login_uid)];
    let ids = ids.into_iter().filter_map(|(name, id)| Some(format!("{name} {}", id?)));
    let account: Vec<_> = actor.by.iter().cloned().chain(ids).collect();
    [
        format!("\n{time:.0}  {}", what.escape_debug()),
        field(language.pick("Conta", "Account"), &account.join(", ")),
        field(language.pick("Máquina", "Machine"), machine),
        field("Sigilo", release),
    ]
}

fn source(language: Language, source: &Source) -> Vec<String> {
    let (copied, head) = (language.number(source.copied), language.number(source.head));
    let counts = language.pick(
        format!("registro {}; eventos copiados: {copied} de {head}", source.ledger),
        format!("ledger {}; events copied: {copied} of {head}", source.ledger),
    );
    let mut lines =
        vec![field(language.pick("Fonte", "Source"), &source.place), field("", &counts)];
    lines.extend(source.file.iter().map(|file| field("", &format!("evidence/{file}"))));
    lines.extend(source.fault.iter().map(|why| field(language.pick("SEM PROVA", "UNPROVED"), why)));
    lines
}

/// The value is outside text, and must not start a line of its own.
fn field(label: &str, value: &str) -> String {
    format!("  {label:<10} {}", value.escape_debug())
}
