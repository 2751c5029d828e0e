//! An incident's wording, which the terminal, the PDF and the HTML page share.

mod assessment;
mod data;
mod register;
mod terms;
mod timeline;

pub use assessment::*;
pub use data::*;
use jiff::Timestamp;
pub use register::*;
use sigilo_core::Language;
pub use terms::*;
pub use timeline::*;

use crate::answers::Value;
use crate::deadline::sao_paulo;

/// `06/01/2027 14:30:05`, in São Paulo. Say so once, with [`time_zone`].
pub fn time(language: Language, time: Timestamp) -> String {
    let local = sao_paulo().to_datetime(time);
    format!("{} {}", language.date(local.date()), local.strftime("%H:%M:%S"))
}

pub fn time_zone(language: Language) -> &'static str {
    language.pick("horário de Brasília", "São Paulo time")
}

pub fn answer(language: Language, value: &Value) -> String {
    match value {
        Value::Text(text) => text.clone(),
        Value::YesNo(is_yes) => language.yes_no(*is_yes).to_owned(),
        Value::Date(date) => language.date(*date),
        Value::Number(number) => language.number(*number),
    }
}

#[cfg(test)]
mod tests {
    use super::Language::Portuguese;

    #[test]
    fn times_are_those_of_sao_paulo() {
        let time = "2027-03-02T01:30:00Z".parse().unwrap();
        assert_eq!(super::time(Portuguese, time), "01/03/2027 22:30:00");
        assert_eq!(Portuguese.long_date(crate::deadline::date_of(time)), "1º de março de 2027");
    }
}
