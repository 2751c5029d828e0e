//! `sigilo incident export`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use jiff::Timestamp;
use serde_json::json;
use sigilo_core::text::visible;
use sigilo_ledger::Ledger;
use sigilo_lgpd::Language;
use sigilo_lgpd::assessment::{ChangedDefinition, Form};
use sigilo_lgpd::bundle::{self, Documents, Request};
use sigilo_mcp::pins::Item;
use sigilo_model::definition::diff::diff;
use sigilo_report::Dossier;

use super::deadline::Wording;
use super::show;
use crate::Context;
use crate::output::{self, Escaped};
use crate::shared::definitions::write_field;

#[derive(clap::Args)]
pub struct Args {
    /// The incident's id, or `last`
    id: String,
    /// The folder for the report, the draft notice and the bundle
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The largest ZIP to write [default: max_bundle_mb under [lgpd], else 200]
    #[arg(long, value_name = "MB")]
    max_mb: Option<f64>,
    #[command(flatten)]
    wording: Wording,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (home, config, language) = (context.home()?, context.config.lgpd(), args.wording.language);
    let incident = &show::load(&home, &args.id, language)?;
    let (terms, time) = (&incident.terms(config), Timestamp::now());
    let dossier = Dossier { incident, terms, now: time };
    let diffs = incident.assessment.definitions.iter().map(|it| describe(it, language));
    let documents = Documents {
        report: sigilo_report::pdf(&dossier, language)?,
        notice: sigilo_report::notice(&dossier, language),
        diffs: diffs.collect::<io::Result<_>>()?,
    };
    let request = Request {
        incident,
        terms,
        documents,
        language,
        actor: sigilo_process::account::actor(&context.redactor()?),
        time,
        folder: &args.out,
        max_mb: args.max_mb.or(config.max_bundle_mb).unwrap_or(bundle::MAX_MB),
    };
    let exported = bundle::export(&mut Ledger::open(&home)?, &request)
        .with_context(|| format!("cannot export the incident {}", incident.id))?;

    let out = &mut io::stdout().lock();
    let paths = exported.files.iter().map(|file| args.out.join(&file.name).display().to_string());
    let (paths, missing) = (paths.collect::<Vec<_>>(), dossier.blanks());
    if args.json {
        let line = json!({
            "id": incident.id, "report": paths[0], "notice": paths[1], "bundle": paths[2],
            "files": exported.files, "public_key": exported.public_key, "unanswered": missing.len(),
        });
        output::json_line(out, "export", &line)?;
        return Ok(ExitCode::SUCCESS);
    }
    let labels = language.pick(
        ["Relatório", "Minuta do aviso", "Evidências"],
        ["Report", "Draft notice", "Evidence"],
    );
    for (label, path) in labels.iter().zip(&paths) {
        writeln!(out, "{label:<17}{}", Escaped(path))?;
    }
    let advice = language.pick(
        "O ZIP contém dados pessoais pseudonimizados. Para que o destinatário possa conferi-lo,\n\
         envie por outro canal a chave pública que `sigilo key` mostra.",
        "The ZIP holds pseudonymised personal data. So that the recipient can check it,\n\
         send the public key that `sigilo key` prints by another channel.",
    );
    writeln!(out, "\n{advice}")?;
    if !missing.is_empty() {
        let blanks = language.pick("Perguntas ainda sem resposta", "Questions still unanswered");
        writeln!(out, "{blanks}: {} (`sigilo incident edit {}`).", missing.len(), incident.id)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The change word by word, as `mcp approve` shows it, and then both forms whole.
fn describe(changed: &ChangedDefinition, language: Language) -> io::Result<String> {
    let mut out = Vec::new();
    let server = changed.server.as_deref().unwrap_or("?");
    writeln!(out, "{}", visible(&format!("{server}: {} {}", changed.item, changed.name)))?;
    writeln!(out, "{}: {:.0}", language.pick("Mudança percebida", "Change noticed"), changed.time)?;
    if let Some(approved) = &changed.approved {
        let by = visible(approved.actor.by.as_deref().unwrap_or("?"));
        writeln!(out, "{}: {:.0}, {by}", language.pick("Aprovada", "Approved"), approved.time)?;
    }
    let item = |form: &Option<Form>| {
        Item::parse(changed.item.known()?, form.as_ref()?.json.as_ref()?).ok()
    };
    // A form that is no longer known must not look like one that never existed.
    if let (before, Some(after)) = (item(&changed.before), item(&changed.after))
        && before.is_some() == changed.before.is_some()
    {
        writeln!(
            out,
            "\n{}",
            language.pick("[-removido-] {+acrescentado+}", "[-removed-] {+added+}")
        )?;
        diff(before.as_ref(), &after).iter().try_for_each(|it| write_field(&mut out, it))?;
    }
    let labels = language.pick(["Antes", "Depois"], ["Before", "After"]);
    for (label, form) in labels.iter().zip([&changed.before, &changed.after]) {
        let Some(Form { hash, json, version }) = form else {
            writeln!(out, "\n{label}: {}", language.pick("não existia", "did not exist"))?;
            continue;
        };
        let version = version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
        let gone = language
            .pick("O texto já não constava do registro.", "The ledger no longer had the text.");
        let text = visible(json.as_deref().unwrap_or(gone));
        writeln!(out, "\n{label}: {}\n  {text}", visible(&format!("{hash}{version}")))?;
    }
    Ok(String::from_utf8_lossy(&out).into_owned())
}
