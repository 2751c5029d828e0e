//! Text, dates and numbers in Portuguese and in English.

use std::str::FromStr;

use jiff::civil::Date;

/// The months' names, in Portuguese and in English.
pub const MONTHS: [[&str; 2]; 12] = [
    ["janeiro", "January"],
    ["fevereiro", "February"],
    ["março", "March"],
    ["abril", "April"],
    ["maio", "May"],
    ["junho", "June"],
    ["julho", "July"],
    ["agosto", "August"],
    ["setembro", "September"],
    ["outubro", "October"],
    ["novembro", "November"],
    ["dezembro", "December"],
];

const WEEKDAYS: [[&str; 2]; 7] = [
    ["segunda-feira", "Monday"],
    ["terça-feira", "Tuesday"],
    ["quarta-feira", "Wednesday"],
    ["quinta-feira", "Thursday"],
    ["sexta-feira", "Friday"],
    ["sábado", "Saturday"],
    ["domingo", "Sunday"],
];

/// A language that reports are written in.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Language {
    /// Brazilian.
    #[default]
    Portuguese,
    /// With dates that nobody can read month first.
    English,
}

impl Language {
    /// The one way to write text in both languages.
    pub fn pick<T>(self, portuguese: T, english: T) -> T {
        match self {
            Self::Portuguese => portuguese,
            Self::English => english,
        }
    }

    /// As in HTML's `lang`.
    pub fn tag(self) -> &'static str {
        self.pick("pt-BR", "en")
    }

    /// `06/01/2027`. English gets `2027-01-06`, which nobody reads month first.
    pub fn date(self, date: Date) -> String {
        date.strftime(self.pick("%d/%m/%Y", "%Y-%m-%d")).to_string()
    }

    /// `6 de janeiro de 2027`.
    pub fn long_date(self, date: Date) -> String {
        let [portuguese, english] = MONTHS[date.month() as usize - 1];
        let (day, year) = (date.day(), date.year());
        let ordinal = if day == 1 { "º" } else { "" };
        self.pick(
            format!("{day}{ordinal} de {portuguese} de {year}"),
            format!("{day} {english} {year}"),
        )
    }

    /// `quarta-feira`.
    pub fn weekday(self, date: Date) -> &'static str {
        let [portuguese, english] = WEEKDAYS[date.weekday().to_monday_zero_offset() as usize];
        self.pick(portuguese, english)
    }

    /// `06/01/2027 (quarta-feira)`.
    pub fn day(self, date: Date) -> String {
        format!("{} ({})", self.date(date), self.weekday(date))
    }

    /// `1.250`.
    pub fn number(self, number: u64) -> String {
        match number {
            ..1000 => number.to_string(),
            _ => {
                format!("{}{}{:03}", self.number(number / 1000), self.pick('.', ','), number % 1000)
            }
        }
    }

    /// `1 titular`, `1.250 titulares`. Each language gives its singular and plural.
    pub fn counted(self, count: u64, portuguese: [&str; 2], english: [&str; 2]) -> String {
        format!(
            "{} {}",
            self.number(count),
            self.pick(portuguese, english)[usize::from(count != 1)]
        )
    }

    /// How many people: `250`, `entre 250 e 260`, `pelo menos 250`, `não é possível saber`. `is_complete` is whether
    /// all that happened was observed. Nobody found is never worded as nobody affected.
    pub fn headcount(self, floor: u64, upper: u64, is_complete: bool) -> String {
        let (least, most) = (self.number(floor), self.number(upper));
        match (floor, upper > floor, is_complete) {
            (0, false, _) => self.unknown().to_owned(),
            (0, true, _) => self.pick(
                format!("cerca de {most}, sem CPF ou SSN que confirme"),
                format!("about {most}, with no CPF or SSN to confirm it"),
            ),
            (_, false, true) => least,
            (_, true, true) => {
                self.pick(format!("entre {least} e {most}"), format!("between {least} and {most}"))
            }
            (_, false, false) => {
                self.pick(format!("pelo menos {least}"), format!("at least {least}"))
            }
            (_, true, false) => self.pick(
                format!("pelo menos {least} (estimativa: {most})"),
                format!("at least {least} (estimate: {most})"),
            ),
        }
    }

    /// For what the records cannot tell.
    pub fn unknown(self) -> &'static str {
        self.pick("não é possível saber", "cannot be known")
    }

    /// For a question that was left open.
    pub fn unanswered(self) -> &'static str {
        self.pick("não informado", "not answered")
    }

    /// `sim` or `não`.
    pub fn yes_no(self, is_yes: bool) -> &'static str {
        if is_yes { self.pick("sim", "yes") } else { self.pick("não", "no") }
    }

    /// `nome, CPF e endereço`.
    pub fn list(self, items: impl IntoIterator<Item: AsRef<str>>) -> String {
        let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
        match items.split_last() {
            Some((last, rest @ [_, ..])) => {
                format!("{} {} {last}", rest.join(", "), self.pick("e", "and"))
            }
            _ => items.concat(),
        }
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(tag: &str) -> Result<Self, Self::Err> {
        match tag.to_ascii_lowercase().split(['-', '_']).next() {
            Some("pt") => Ok(Self::Portuguese),
            Some("en") => Ok(Self::English),
            _ => Err("write pt or en"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Language::{English, Portuguese};

    #[test]
    fn a_count_says_how_much_is_known() {
        assert_eq!(Portuguese.headcount(250, 250, true), "250");
        assert_eq!(Portuguese.headcount(250, 250, false), "pelo menos 250");
        assert_eq!(Portuguese.headcount(1250, 1_000_007, true), "entre 1.250 e 1.000.007");
        assert_eq!(Portuguese.headcount(0, 0, true), "não é possível saber");
        assert_eq!(English.headcount(1250, 1250, false), "at least 1,250");
    }
}
