//! Deadlines, holidays, and what is wrong with a typed answer.

use super::Language;
use crate::answers::{BadAnswer, Kind};
use crate::deadline::{DateError, Duty, Holiday, Standing, Terms};
use crate::words;

pub fn duty(language: Language, duty: Duty) -> &'static str {
    match duty {
        Duty::Anpd => language.pick("Comunicar à ANPD", "Notify the ANPD"),
        Duty::Subjects => language.pick("Comunicar aos titulares", "Notify the subjects"),
        Duty::Declaration => language
            .pick("Declarar à ANPD o aviso aos titulares", "Declare that subjects were told"),
        Duty::Complement => language.pick("Complementar a comunicação", "Complement the notice"),
    }
}

pub fn duty_article(language: Language, duty: Duty) -> &'static str {
    match duty {
        Duty::Anpd => language.pick("art. 6º", "art. 6"),
        Duty::Subjects => language.pick("art. 9º", "art. 9"),
        Duty::Declaration => language.pick("art. 9º, § 4º", "art. 9 §4"),
        Duty::Complement => language.pick("art. 6º, § 3º", "art. 6 §3"),
    }
}

/// `faltam 2 dias úteis`, `vencido há 3 dias`.
pub fn standing(language: Language, standing: Standing) -> String {
    match standing {
        Standing::Open { business_days: 0 } => language.pick("vence hoje", "due today").into(),
        Standing::Open { business_days: 1 } => {
            language.pick("falta 1 dia útil", "1 business day left").into()
        }
        Standing::Open { business_days: days } => {
            language.pick(format!("faltam {days} dias úteis"), format!("{days} business days left"))
        }
        Standing::Overdue { days } => {
            let days = language.counted(days.into(), ["dia", "dias"], ["day", "days"]);
            language.pick(format!("vencido há {days}"), format!("{days} overdue"))
        }
        Standing::Done { on, late } => {
            let remark = if late { language.pick(", fora do prazo", ", late") } else { "" };
            format!("{} {}{remark}", language.pick("feito em", "done on"), language.date(on))
        }
        Standing::NotDue => language.pick("não se aplica", "does not apply").into(),
    }
}

/// How the dates were counted, a sentence each.
pub fn term_notes(language: Language, terms: &Terms) -> Vec<String> {
    let mut notes = Vec::new();
    if terms.small_agent {
        let day = language.day(terms.undoubled);
        notes.push(language.pick(
            format!("Prazos em dobro, de agente de pequeno porte (menos o da declaração). Sem esse benefício, as duas comunicações vencem em {day}."),
            format!("Terms are doubled for a small agent (all but the declaration's). Without that benefit, both notices are due on {day}."),
        ));
    }
    notes.push(match terms.notified.map(|day| language.date(day)) {
        Some(day) => language.pick(
            format!("O prazo para complementar conta da comunicação à ANPD, feita em {day}."),
            format!("The complement runs from the notice to the ANPD, given on {day}."),
        ),
        None => language.pick(
            "O prazo para complementar supõe a comunicação no último dia; se ela sair antes, ele também vence antes.",
            "The complement assumes a notice on the last day; an earlier notice brings it forward.",
        ).into(),
    });
    let skipped = terms.calendar.skipped(terms.aware, terms.complement.max(terms.declaration));
    let skipped = skipped
        .map(|(day, why)| format!("{} ({})", language.date(day), words::holiday(language, why)));
    let weekends =
        language.pick(["sábados", "domingos"], ["Saturdays", "Sundays"]).map(String::from);
    let skipped = language.list(weekends.into_iter().chain(skipped));
    notes.push(language.pick(
        format!("Ficam fora da contagem: {skipped}. Os demais dias contam, mesmo que sejam ponto facultativo."),
        format!("Not counted: {skipped}. Every other day counts, optional days off included."),
    ));
    notes
}

pub fn holiday(language: Language, holiday: Holiday) -> &'static str {
    match holiday {
        Holiday::NewYear => language.pick("Confraternização Universal", "New Year's Day"),
        Holiday::GoodFriday => language.pick("Sexta-feira Santa", "Good Friday"),
        Holiday::Tiradentes => "Tiradentes",
        Holiday::Labour => language.pick("Dia do Trabalho", "Labour Day"),
        Holiday::Independence => language.pick("Independência", "Independence Day"),
        Holiday::Aparecida => language.pick("Nossa Senhora Aparecida", "Our Lady of Aparecida"),
        Holiday::AllSouls => language.pick("Finados", "All Souls' Day"),
        Holiday::Republic => language.pick("Proclamação da República", "Republic Day"),
        Holiday::BlackConsciousness => {
            language.pick("Consciência Negra", "Black Consciousness Day")
        }
        Holiday::Christmas => language.pick("Natal", "Christmas"),
        Holiday::Closure => language.pick("informado como sem expediente", "given as a closure"),
    }
}

pub fn date_error(language: Language, error: DateError) -> &'static str {
    match error {
        DateError::Unreadable => language.pick(
            "não é uma data; escreva como 31/01/2027 ou 2027-01-31",
            "not a date; write it like 31/01/2027 or 2027-01-31",
        ),
        DateError::ShortYear => language.pick(
            "a data é ambígua sem o ano com quatro dígitos; escreva como 31/01/2027",
            "the date is ambiguous without a four-digit year; write it like 31/01/2027",
        ),
        DateError::MonthFirst => language.pick(
            "a data parece ter o mês antes do dia; escreva dia/mês/ano, sem AM ou PM, como 31/01/2027",
            "the date seems to have the month first; write day/month/year, with no AM or PM, like 31/01/2027",
        ),
        DateError::NoSuchDay => language.pick(
            "esse dia não existe no calendário; confira o dia e o mês",
            "there is no such day; check the day and the month",
        ),
        DateError::BadTime => language.pick(
            "a hora ou o fuso não é válido; escreva como 14:30 ou 14:30-03:00, ou informe só a data",
            "the time or its zone is not valid; write it like 14:30 or 14:30-03:00, or give the date alone",
        ),
        DateError::OutOfRange => language.pick(
            "o ano deve estar entre 2018 e 2199; confira os dígitos",
            "the year must be from 2018 to 2199; check its digits",
        ),
    }
}

pub fn bad_answer(language: Language, problem: BadAnswer) -> String {
    let most = language.number(Kind::MOST_CHARACTERS as u64);
    match problem {
        BadAnswer::NotYesOrNo => language.pick("responda sim ou não", "answer yes or no"),
        BadAnswer::NotANumber => language
            .pick("escreva um número inteiro, como 12.500", "write a whole number, like 12,500"),
        BadAnswer::Date(error) => words::date_error(language, error),
        BadAnswer::InTheFuture => language.pick(
            "essa data ainda não chegou; registre apenas o que já aconteceu",
            "that day has not come yet; record only what has happened",
        ),
        BadAnswer::BeforeAwareness => language.pick(
            "essa data é anterior à ciência do incidente; confira as duas",
            "that is before the controller became aware; check both dates",
        ),
        BadAnswer::AfterAwareness => language.pick(
            "essa data é posterior à ciência do incidente; confira as duas",
            "that is after the controller became aware; check both dates",
        ),
        BadAnswer::TooLong => {
            return language.pick(
                format!(
                    "a resposta passa de {most} caracteres; resuma e envie o restante como anexo"
                ),
                format!(
                    "the answer is over {most} characters; shorten it and send the rest as an annex"
                ),
            );
        }
    }
    .to_owned()
}
