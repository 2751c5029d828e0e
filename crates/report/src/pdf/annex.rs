//! The draft notice to subjects, with its blanks highlighted.

use super::{BLANK, Report, bold};
use crate::layout::{Sheet, Text, Tone};
use crate::notice::{blank_opening, passages, title};

impl Report<'_> {
    pub(super) fn annex(&self, sheet: &mut Sheet) {
        sheet.section(self.pick(
            "Anexo. Minuta da comunicação aos titulares (art. 9º)",
            "Annex. Draft notice to subjects (art. 9)",
        ));
        sheet.footnote(self.pick(
            "Revise e envie a versão editável, emitida com este relatório. A comunicação deve ser direta e individual; se isso for inviável, deve ser divulgada com destaque por pelo menos três meses.",
            "Review and send the editable copy issued with this report. The notice must be direct and individual; where that cannot be done, it must be published prominently for at least three months.",
        ));
        sheet.callout(Tone::Note, bold(title(self.language)));
        for passage in passages(self.dossier, self.language) {
            sheet.subsection(passage.heading);
            passage
                .paragraphs
                .iter()
                .for_each(|paragraph| sheet.paragraph(self.with_blanks(paragraph)));
            sheet.bullets(passage.bullets.iter().map(Text::from));
        }
    }

    fn with_blanks(&self, mut rest: &str) -> Text {
        let mut text = Text::default();
        while let Some(start) = rest.find(blank_opening(self.language)) {
            let end = rest[start..].find(']').map_or(rest.len(), |length| start + length + 1);
            text = text.plain(&rest[..start]).with(BLANK, &rest[start..end]);
            rest = &rest[end..];
        }
        text.plain(rest)
    }
}
