//! `sigilo incident subjects`: which rows of the controller's own list were affected.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, ensure};
use sigilo_core::Home;
use sigilo_core::disk::Draft;
use sigilo_lgpd::Language;
use sigilo_lgpd::evidence::Exposure;
use sigilo_lgpd::roster::{Identifier, ListError, ReadError, Roster, Sheet, Summary, Wanted};
use sigilo_lgpd::words;

use super::deadline::Wording;
use super::edit::open_input;
use super::show;
use crate::output::{json_line, masked_path, note};
use crate::{Context, FAILED, FOUND};

#[derive(clap::Args)]
pub struct Args {
    /// The incident's id, or `last`
    id: String,
    /// The controller's list, as CSV, with a CPF, an SSN or an e-mail address in any column
    #[arg(long = "match", value_name = "FILE")]
    list: PathBuf,
    /// Write the affected rows to this file, for its owner only, and not to stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The token.key of another home that recorded the evidence; may be repeated
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
    /// Print JSON Lines, with the rows' numbers and none of their cells
    #[arg(long, conflicts_with = "out")]
    json: bool,
    #[command(flatten)]
    wording: Wording,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (home, language) = (context.home()?, args.wording.language);
    let incident = show::load(&home, &args.id, language)?;
    let mut keys = sigilo_core::known_token_keys([&home, &Home::system()]);
    for path in &args.key {
        keys.push(sigilo_core::token_key_in(path)?);
    }
    let wanted = Wanted::new(incident.subjects(&home)?.collect::<Result<Vec<_>, _>>()?, &keys);
    let missing_keys: Vec<_> =
        wanted.missing_keys.iter().map(|(key, &count)| missing_key(key, count, language)).collect();
    ensure!(!wanted.is_empty() || missing_keys.is_empty(), missing_keys.join("\n"));
    ensure!(!wanted.is_empty(), language.pick(
        "as evidências deste incidente não têm CPF, SSN nem e-mail, e por isso não é possível saber quem foi afetado",
        "this incident's evidence has no CPF, SSN or e-mail address, so who was affected cannot be known",
    ));

    let (unmatchable, name) = (wanted.unmatchable, masked_path(&context.redactor()?, &args.list));
    let kinds = Identifier::ALL.into_iter().filter(|&kind| wanted.has(kind));
    let kinds = language.list(kinds.map(|kind| identifier(kind, language)));
    let unreadable = |error| {
        list_error(error, language).context(
            language.pick(format!("não foi possível ler {name}"), format!("cannot read {name}")),
        )
    };
    let list = open_input(&args.list).map_err(|error| unreadable(error.into()))?;
    let mut roster = Roster::open(list, wanted).map_err(unreadable)?;
    let mut file = args.out.as_deref().map(|path| draft(path, &args.list, language)).transpose()?;
    let out: Box<dyn Write> = match &mut file {
        Some(file) => Box::new(file),
        None => Box::new(io::stdout().lock()),
    };
    let summary = if args.json {
        let mut out = BufWriter::new(out);
        while let Some(found) = roster.next_match().map_err(unreadable)? {
            json_line(&mut out, "match", &found)?;
        }
        let summary = roster.summary();
        json_line(&mut out, "summary", &summary)?;
        out.flush()?;
        summary
    } else {
        let mut sheet = Sheet::new(out)?;
        let added = language.pick(
            ["Situação", "Linha na lista", "Identificado por"],
            ["Exposure", "Row in the list", "Matched by"],
        );
        sheet.row(added.into_iter().chain(roster.header().iter().map(String::as_str)))?;
        while let Some(found) = roster.next_match().map_err(unreadable)? {
            let by = identifier(found.by, language);
            let added = [exposure(found.exposure, language).into(), found.row.to_string(), by];
            sheet.row(added.into_iter().chain(found.cells))?;
        }
        sheet.finish()?;
        roster.summary()
    };
    ensure!(summary.has_identifiers, language.pick(
        format!("{name} não tem nada que se possa comparar com as evidências, que trazem {kinds}; exporte a lista com uma coluna dessas"),
        format!("{name} has nothing to compare with the evidence, which holds {kinds}; export the list with such a column"),
    ));
    if let Some((file, path)) = file.zip(args.out) {
        file.finish().and_then(|file| file.replace(&path)).context("--out")?;
    }

    let may_be_more = incident.assessment.affected.is_some_and(|count| !count.at_least.is_empty());
    report(&summary, unmatchable, may_be_more, language);
    missing_keys.iter().for_each(note);
    Ok(match summary.exposed + summary.possibly_exposed {
        _ if summary.rounded > 0 || !missing_keys.is_empty() => ExitCode::from(FAILED),
        0 => ExitCode::SUCCESS,
        _ => ExitCode::from(FOUND),
    })
}

/// A private file that takes the place of `path` only once it is whole.
fn draft(path: &Path, list: &Path, language: Language) -> anyhow::Result<Draft> {
    let is_the_list =
        path.canonicalize().is_ok_and(|path| list.canonicalize().is_ok_and(|list| list == path));
    ensure!(
        !is_the_list,
        language.pick(
            "--out apagaria a própria lista; escolha outro nome",
            "--out would overwrite the list itself; choose another name"
        )
    );
    ensure!(
        !path.exists() || path.is_file(),
        language.pick(
            "--out pede o nome de um arquivo comum",
            "--out takes the name of an ordinary file"
        )
    );
    Draft::beside(path, &[]).context("--out")
}

fn identifier(kind: Identifier, language: Language) -> String {
    if kind == Identifier::Ssn { "SSN".into() } else { words::kind_of_data(language, kind.rule()) }
}

fn exposure(exposure: Exposure, language: Language) -> &'static str {
    match exposure {
        Exposure::Exposed => language.pick("exposto", "exposed"),
        Exposure::PossiblyExposed => language.pick("possivelmente exposto", "possibly exposed"),
    }
}

fn report(summary: &Summary, unmatchable: u64, may_be_more: bool, language: Language) {
    let [rows, exposed, possibly, not_listed, rounded, others] = [
        summary.rows,
        summary.exposed,
        summary.possibly_exposed,
        summary.not_listed,
        summary.rounded,
        unmatchable,
    ]
    .map(|count| language.number(count));
    note(language.pick(
        format!("linhas lidas: {rows}; expostos: {exposed}; possivelmente expostos: {possibly}; afetados não encontrados na lista: {not_listed}"),
        format!("rows read: {rows}; exposed: {exposed}; possibly exposed: {possibly}; affected but not found in the list: {not_listed}"),
    ));
    if unmatchable > 0 {
        note(language.pick(
            format!(
                "registros afetados sem CPF, SSN ou e-mail, que não há como procurar: {others}"
            ),
            format!("affected records with no CPF, SSN or e-mail address to look for: {others}"),
        ));
    }
    if may_be_more {
        note(language.pick(
            "as evidências têm lacunas, e outras pessoas podem ter sido afetadas; veja `sigilo incident show`",
            "the evidence has gaps, so others may have been affected; see `sigilo incident show`",
        ));
    }
    if summary.rounded > 0 {
        let listed: u64 = summary.rounded_rows.iter().map(|[first, last]| last - first + 1).sum();
        let runs = summary.rounded_rows.iter().map(|[first, last]| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        });
        let runs =
            language.list(runs.chain(
                (listed < summary.rounded).then(|| language.pick("outras", "others").into()),
            ));
        note(language.pick(
            format!("linhas não conferidas: {rounded} ({runs}). Nelas um número virou notação científica (como 1,23457E+10) e perdeu dígitos; na planilha original, formate a coluna como número sem casas decimais e salve o CSV de novo"),
            format!("rows not checked: {rounded} ({runs}). A number in them became scientific notation (like 1.23457E+10) and lost digits; in the original sheet, format the column as a number with no decimals and save the CSV again"),
        ));
    }
}

fn missing_key(key: &str, records: u64, language: Language) -> String {
    let records = language.counted(records, ["registro", "registros"], ["record", "records"]);
    language.pick(
        format!("falta a chave {key} para procurar {records}; indique com --key o arquivo token.key da instalação que registrou os dados"),
        format!("the key {key} is needed to look for {records}; give --key the token.key of the home that recorded the data"),
    )
}

fn list_error(error: ListError, language: Language) -> anyhow::Error {
    match error {
        ListError::OpenQuote { row } => anyhow!(language.pick(
            format!("na linha {row} há aspas que abrem e não fecham, e as linhas seguintes se misturam; corrija essa célula"),
            format!("a quote in row {row} is never closed, which runs the next rows together; mend that cell"),
        )),
        ListError::LongRow { row } => anyhow!(language.pick(
            format!("a linha {row} passa de 1 MB; procure nela aspas que abrem e não fecham"),
            format!("row {row} is over 1 MB; look in it for a quote that is never closed"),
        )),
        ListError::Read(ReadError::Container { kind, .. }) if kind.contains("Office") => anyhow!(language.pick(
            "é uma planilha (.xlsx, .xls ou .ods) ou um ZIP, e não um CSV; no Excel, use Arquivo > Salvar como > CSV UTF-8",
            "it is a workbook (.xlsx, .xls or .ods) or a ZIP, not CSV; in Excel, use File > Save As > CSV UTF-8",
        )),
        error => error.into(),
    }
}
