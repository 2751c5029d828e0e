//! An incident as the register of art. 10 lists it.

use super::Language;
use crate::Incident;
use crate::answers::{Answers, Kind, Question, Status};
use crate::words;

/// The eight items of art. 10 §1.
pub fn register_headings(language: Language) -> [&'static str; 8] {
    language.pick(
        [
            "I. Data da ciência",
            "II. Circunstâncias",
            "III. Natureza e categoria dos dados",
            "IV. Titulares afetados",
            "V. Avaliação do risco e dos possíveis danos",
            "VI. Medidas de correção e mitigação",
            "VII. Forma e conteúdo das comunicações",
            "VIII. Motivos para não comunicar",
        ],
        [
            "I. Date of awareness",
            "II. Circumstances",
            "III. Nature and category of the data",
            "IV. Subjects affected",
            "V. Assessment of risk and possible harm",
            "VI. Correction and mitigation",
            "VII. Form and content of the notices",
            "VIII. Reasons for not reporting",
        ],
    )
}

/// What goes under each of the [headings](register_headings). An item may have several lines.
pub fn register_items(language: Language, incident: &Incident) -> [String; 8] {
    use Question::*;
    let answers = &incident.answers;
    let plain = |question| answers.get(question).map(|value| words::answer(language, &value));
    let labelled =
        |question: Question| Some(format!("{}: {}", question.label(language), plain(question)?));
    let item = |first: Option<String>, more: &[Question]| {
        let lines: Vec<_> =
            first.into_iter().chain(more.iter().copied().filter_map(labelled)).collect();
        if lines.is_empty() { language.unanswered().to_owned() } else { lines.join("\n") }
    };
    let notices = [
        AnpdNotifiedOn,
        AnpdNotice,
        ComplementFiledOn,
        SubjectsNotifiedOn,
        SubjectsNotice,
        DeclarationFiledOn,
        DelayReasons,
    ];
    let status = answers.status();
    let not_applicable = || words::standing(language, crate::deadline::Standing::NotDue);
    let no_notice = language.pick("nenhuma comunicação registrada", "no notice recorded");
    [
        language.date(incident.awareness.date),
        item(plain(Description), &[RootCause, OccurredOn]),
        item(Some(words::affected_data(language, incident)), &[OtherData]),
        item(
            Some(words::count(language, incident.assessment.affected.as_ref())),
            &[AffectedSubjects],
        ),
        item(None, &[RelevantRisk, RiskReasons, Risks]),
        item(plain(Mitigation), &[MeasuresAfter]),
        item((status != Status::Reported).then(|| no_notice.to_owned()), &notices),
        item(
            plain(NotReportedReasons).or_else(|| (!answers.is_unreported()).then(not_applicable)),
            &[],
        ),
    ]
}

/// The nature of the data, then each category with its kinds.
pub fn affected_data(language: Language, incident: &Incident) -> String {
    let findings =
        incident.assessment.affected.iter().flat_map(crate::assessment::Count::subjects_findings);
    let categories: std::collections::BTreeSet<_> =
        findings.clone().map(|found| found.category).collect();
    if categories.is_empty() {
        return language.unknown().to_owned();
    }
    let mut text =
        words::nature(language, categories.contains(&sigilo_redact::Category::Sensitive))
            .to_owned();
    for category in categories {
        let rules =
            findings.clone().filter(|found| found.category == category).map(|found| &found.rule);
        text += &format!(
            "\n{}: {}",
            words::category(language, category),
            language.list(words::kinds_of_data(language, rules))
        );
    }
    text
}

pub fn status(language: Language, answers: &Answers) -> &'static str {
    match answers.status() {
        Status::Suspected => {
            language.pick("suspeita, ainda não confirmada", "suspected, not yet confirmed")
        }
        Status::Dismissed => language.pick("suspeita descartada", "ruled out"),
        Status::Confirmed => {
            language.pick("confirmado, risco por avaliar", "confirmed, risk not yet judged")
        }
        Status::ToReport => language.pick("a comunicar", "to be reported"),
        Status::NotReported => language.pick(
            "não comunicado, por decisão do controlador",
            "not reported, by the controller's decision",
        ),
        Status::Reported => match (answers.anpd_notified_on, answers.subjects_notified_on) {
            (Some(_), Some(_)) => language.pick("comunicado", "reported"),
            (Some(_), None) => language.pick("comunicado só à ANPD", "reported to the ANPD only"),
            (None, _) => {
                language.pick("comunicado só aos titulares", "reported to the subjects only")
            }
        },
    }
}

/// The question, with the form of its answer and its article.
pub fn question(language: Language, question: Question) -> String {
    let form = match question.kind() {
        Kind::YesNo => language.pick("sim ou não; ", "yes or no; "),
        Kind::Date => language.pick("dd/mm/aaaa; ", "dd/mm/yyyy; "),
        Kind::Party | Kind::Text | Kind::Number => "",
    };
    let optional =
        if question.is_optional() { language.pick("opcional; ", "optional; ") } else { "" };
    format!("{} ({form}{optional}{})", question.prompt(language), question.article())
}
