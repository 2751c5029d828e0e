//! The incident report. Each section has a file; this one has their order and what they share.

mod annex;
mod chart;
mod definitions;
mod items;
mod method;
mod risk;
mod story;
mod summary;
mod timeline;

use jiff::Timestamp;
use sigilo_core::text::abridged;
use sigilo_core::text::visible;
use sigilo_lgpd::Assessment;
use sigilo_lgpd::Language;
use sigilo_lgpd::answers::Question;
use sigilo_lgpd::assessment::Destination;
use sigilo_lgpd::words;

use crate::Dossier;
use crate::layout::{AMBER, Cover, Face, PALE_AMBER, Sheet, Style, Text};

/// Rows of one table. The bundle has the rest.
const MOST_ROWS: usize = 40;
/// Room for the longest host name and its port.
const LONGEST_NAME: usize = 300;
const BLANK: Style = Style::new(Face::Regular, AMBER).on(PALE_AMBER);

#[derive(Debug, thiserror::Error)]
#[error("could not write the report as PDF/A: {0}")]
pub struct PdfError(String);

/// The report as a tagged PDF/A-2a file, with the draft notice to subjects as its annex.
pub fn pdf(dossier: &Dossier, language: Language) -> Result<Vec<u8>, PdfError> {
    let report =
        Report { dossier, found: &dossier.incident.assessment, language, blanks: dossier.blanks() };
    let mut sheet = Sheet::default();
    report.summary(&mut sheet);
    sheet.new_page();
    report.items(&mut sheet);
    report.risk(&mut sheet);
    report.credentials(&mut sheet);
    report.timeline(&mut sheet);
    report.definitions(&mut sheet);
    report.method(&mut sheet);
    sheet.new_page();
    report.annex(&mut sheet);

    let id = &dossier.incident.id;
    let cover = Cover {
        title: language
            .pick(format!("Relatório do incidente {id}"), format!("Report on incident {id}")),
        language: language.tag(),
        created: dossier.now,
        stamp: match report.blanks.is_empty() {
            true => (language.pick("CONFIDENCIAL", "CONFIDENTIAL"), Style::MUTED),
            false => (
                language.pick("PRELIMINAR · CONFIDENCIAL", "PRELIMINARY · CONFIDENTIAL"),
                Style::new(Face::Bold, AMBER),
            ),
        },
        footer: language.pick(
            "Documento de apoio e anexo. Não substitui o formulário da ANPD.",
            "A worksheet and annex. It does not replace the ANPD's form.",
        ),
        numbering: &|page, pages| {
            language.pick(format!("Página {page} de {pages}"), format!("Page {page} of {pages}"))
        },
    };
    sheet.finish(&cover).map_err(|error| PdfError(error.to_string()))
}

struct Report<'a> {
    dossier: &'a Dossier<'a>,
    found: &'a Assessment,
    language: Language,
    blanks: Vec<Question>,
}

impl Report<'_> {
    fn pick(&self, portuguese: &'static str, english: &'static str) -> &'static str {
        self.language.pick(portuguese, english)
    }

    fn answer(&self, question: Question) -> Text {
        match self.dossier.incident.answers.get(question) {
            Some(value) => words::answer(self.language, &value).into(),
            None => Text::new(BLANK, format!("[{}]", self.language.unanswered())),
        }
    }

    fn unknown(&self) -> String {
        capitalised(self.language.unknown()) + "."
    }

    /// The first few names, and how many more there are.
    fn names(&self, all: &[impl AsRef<str>], most: usize, omitted: u64) -> Text {
        let shown = Text::join(all.iter().take(most).map(name), ", ");
        match all.len().saturating_sub(most) as u64 + omitted {
            0 => shown,
            more => shown.then(Text::filled(
                self.pick(" e mais {}", " and {} more"),
                [self.language.number(more).into()],
            )),
        }
    }

    fn period(&self, from: Option<Timestamp>, until: Option<Timestamp>) -> String {
        let language = self.language;
        match (
            from.map(|time| words::time(language, time)),
            until.map(|time| words::time(language, time)),
        ) {
            (Some(from), Some(until)) if from == until => from,
            (Some(from), Some(until)) => {
                language.pick(format!("{from} a {until}"), format!("{from} to {until}"))
            }
            (Some(from), None) => language.pick(format!("Desde {from}"), format!("Since {from}")),
            (None, Some(until)) => language.pick(format!("Até {until}"), format!("Until {until}")),
            (None, None) => self.unknown(),
        }
    }

    /// Says so, if a list of `listed` entries that already lacked `omitted` was cut at `most`.
    fn rest(&self, sheet: &mut Sheet, listed: usize, most: usize, omitted: u64) {
        let more = listed.saturating_sub(most) as u64 + omitted;
        if more > 0 {
            let more = self.language.counted(more, ["item", "itens"], ["entry", "entries"]);
            sheet.footnote(&self.language.pick(
                format!("Lista abreviada: há mais {more} no pacote de evidências."),
                format!("The list is cut short: the evidence bundle has {more} more."),
            ));
        }
    }
}

/// Text that a machine or a stranger chose, set apart from the report's own words.
fn name(text: impl AsRef<str>) -> Text {
    Text::new(Style::MONO, abridged(&visible(text.as_ref()), LONGEST_NAME))
}

fn endpoint(destination: &Destination) -> String {
    match (&destination.host, destination.port) {
        (host, Some(port)) if host.contains(':') => format!("[{host}]:{port}"),
        (host, Some(port)) => format!("{host}:{port}"),
        (host, None) => host.clone(),
    }
}

fn bold(text: impl AsRef<str>) -> Text {
    Text::new(Style::BOLD, text)
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
