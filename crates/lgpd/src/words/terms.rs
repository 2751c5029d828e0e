//! Deadlines, holidays, and what is wrong with a typed answer.

use super::Language;
use crate::answers::{BadAnswer, Kind};
use crate::deadline::{DateError, Duty, Holiday, Standing, Terms};

impl Language {
    pub fn duty(self, duty: Duty) -> &'static str {
        match duty {
            Duty::Anpd => self.pick("Comunicar à ANPD", "Notify the ANPD"),
            Duty::Subjects => self.pick("Comunicar aos titulares", "Notify the subjects"),
            Duty::Declaration => self
                .pick("Declarar à ANPD o aviso aos titulares", "Declare that subjects were told"),
            Duty::Complement => self.pick("Complementar a comunicação", "Complement the notice"),
        }
    }

    pub fn duty_article(self, duty: Duty) -> &'static str {
        match duty {
            Duty::Anpd => self.pick("art. 6º", "art. 6"),
            Duty::Subjects => self.pick("art. 9º", "art. 9"),
            Duty::Declaration => self.pick("art. 9º, § 4º", "art. 9 §4"),
            Duty::Complement => self.pick("art. 6º, § 3º", "art. 6 §3"),
        }
    }

    /// `faltam 2 dias úteis`, `vencido há 3 dias`.
    pub fn standing(self, standing: Standing) -> String {
        match standing {
            Standing::Open { business_days: 0 } => self.pick("vence hoje", "due today").into(),
            Standing::Open { business_days: 1 } => {
                self.pick("falta 1 dia útil", "1 business day left").into()
            }
            Standing::Open { business_days: days } => {
                self.pick(format!("faltam {days} dias úteis"), format!("{days} business days left"))
            }
            Standing::Overdue { days } => {
                let days = self.counted(days.into(), ["dia", "dias"], ["day", "days"]);
                self.pick(format!("vencido há {days}"), format!("{days} overdue"))
            }
            Standing::Done { on, late } => {
                let remark = if late { self.pick(", fora do prazo", ", late") } else { "" };
                format!("{} {}{remark}", self.pick("feito em", "done on"), self.date(on))
            }
            Standing::NotDue => self.pick("não se aplica", "does not apply").into(),
        }
    }

    /// How the dates were counted, a sentence each.
    pub fn term_notes(self, terms: &Terms) -> Vec<String> {
        let mut notes = Vec::new();
        if terms.small_agent {
            let day = self.day(terms.undoubled);
            notes.push(self.pick(
                format!("Prazos em dobro, de agente de pequeno porte (menos o da declaração). Sem esse benefício, as duas comunicações vencem em {day}."),
                format!("Terms are doubled for a small agent (all but the declaration's). Without that benefit, both notices are due on {day}."),
            ));
        }
        notes.push(match terms.notified.map(|day| self.date(day)) {
            Some(day) => self.pick(
                format!("O prazo para complementar conta da comunicação à ANPD, feita em {day}."),
                format!("The complement runs from the notice to the ANPD, given on {day}."),
            ),
            None => self.pick(
                "O prazo para complementar supõe a comunicação no último dia; se ela sair antes, ele também vence antes.",
                "The complement assumes a notice on the last day; an earlier notice brings it forward.",
            ).into(),
        });
        let skipped = terms.calendar.skipped(terms.aware, terms.complement.max(terms.declaration));
        let skipped =
            skipped.map(|(day, why)| format!("{} ({})", self.date(day), self.holiday(why)));
        let weekends =
            self.pick(["sábados", "domingos"], ["Saturdays", "Sundays"]).map(String::from);
        let skipped = self.list(weekends.into_iter().chain(skipped));
        notes.push(self.pick(
            format!("Ficam fora da contagem: {skipped}. Os demais dias contam, mesmo que sejam ponto facultativo."),
            format!("Not counted: {skipped}. Every other day counts, optional days off included."),
        ));
        notes
    }

    pub fn holiday(self, holiday: Holiday) -> &'static str {
        match holiday {
            Holiday::NewYear => self.pick("Confraternização Universal", "New Year's Day"),
            Holiday::GoodFriday => self.pick("Sexta-feira Santa", "Good Friday"),
            Holiday::Tiradentes => "Tiradentes",
            Holiday::Labour => self.pick("Dia do Trabalho", "Labour Day"),
            Holiday::Independence => self.pick("Independência", "Independence Day"),
            Holiday::Aparecida => self.pick("Nossa Senhora Aparecida", "Our Lady of Aparecida"),
            Holiday::AllSouls => self.pick("Finados", "All Souls' Day"),
            Holiday::Republic => self.pick("Proclamação da República", "Republic Day"),
            Holiday::BlackConsciousness => {
                self.pick("Consciência Negra", "Black Consciousness Day")
            }
            Holiday::Christmas => self.pick("Natal", "Christmas"),
            Holiday::Closure => self.pick("informado como sem expediente", "given as a closure"),
        }
    }

    pub fn date_error(self, error: DateError) -> &'static str {
        match error {
            DateError::Unreadable => self.pick(
                "não é uma data; escreva como 31/01/2027 ou 2027-01-31",
                "not a date; write it like 31/01/2027 or 2027-01-31",
            ),
            DateError::ShortYear => self.pick(
                "a data é ambígua sem o ano com quatro dígitos; escreva como 31/01/2027",
                "the date is ambiguous without a four-digit year; write it like 31/01/2027",
            ),
            DateError::MonthFirst => self.pick(
                "a data parece ter o mês antes do dia; escreva dia/mês/ano, sem AM ou PM, como 31/01/2027",
                "the date seems to have the month first; write day/month/year, with no AM or PM, like 31/01/2027",
            ),
            DateError::NoSuchDay => self.pick(
                "esse dia não existe no calendário; confira o dia e o mês",
                "there is no such day; check the day and the month",
            ),
            DateError::BadTime => self.pick(
                "a hora ou o fuso não é válido; escreva como 14:30 ou 14:30-03:00, ou informe só a data",
                "the time or its zone is not valid; write it like 14:30 or 14:30-03:00, or give the date alone",
            ),
            DateError::OutOfRange => self.pick(
                "o ano deve estar entre 2018 e 2199; confira os dígitos",
                "the year must be from 2018 to 2199; check its digits",
            ),
        }
    }

    pub fn bad_answer(self, problem: BadAnswer) -> String {
        let most = self.number(Kind::MOST_CHARACTERS as u64);
        match problem {
            BadAnswer::NotYesOrNo => self.pick("responda sim ou não", "answer yes or no"),
            BadAnswer::NotANumber => {
                self.pick("escreva um número inteiro, como 12.500", "write a whole number, like 12,500")
            }
            BadAnswer::Date(error) => self.date_error(error),
            BadAnswer::InTheFuture => self.pick(
                "essa data ainda não chegou; registre apenas o que já aconteceu",
                "that day has not come yet; record only what has happened",
            ),
            BadAnswer::BeforeAwareness => self.pick(
                "essa data é anterior à ciência do incidente; confira as duas",
                "that is before the controller became aware; check both dates",
            ),
            BadAnswer::AfterAwareness => self.pick(
                "essa data é posterior à ciência do incidente; confira as duas",
                "that is after the controller became aware; check both dates",
            ),
            BadAnswer::TooLong => {
                return self.pick(
                    format!("a resposta passa de {most} caracteres; resuma e envie o restante como anexo"),
                    format!("the answer is over {most} characters; shorten it and send the rest as an annex"),
                );
            }
        }
        .to_owned()
    }
}
