//! One answer, and how typed text becomes one.

use jiff::civil::Date;

use crate::deadline::{DateError, parse_date};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    /// The name, number or address of the controller, its DPO or its processor.
    Party,
    /// Prose, into which a subject's data may stray.
    Text,
    YesNo,
    Date,
    Number,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Value {
    Text(String),
    YesNo(bool),
    Date(Date),
    Number(u64),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum BadAnswer {
    NotYesOrNo,
    NotANumber,
    Date(DateError),
    InTheFuture,
    BeforeAwareness,
    AfterAwareness,
    TooLong,
}

impl Kind {
    pub const MOST_CHARACTERS: usize = 10_000;

    pub fn parse(self, typed: &str) -> Result<Value, BadAnswer> {
        let typed = typed.trim();
        match self {
            _ if typed.chars().count() > Self::MOST_CHARACTERS => Err(BadAnswer::TooLong),
            Self::Party | Self::Text => {
                let is_control = |letter: char| letter.is_control() && letter != '\n';
                Ok(Value::Text(typed.replace(is_control, " ")))
            }
            Self::YesNo => match typed.trim_end_matches('.').to_lowercase().as_str() {
                "s" | "sim" | "y" | "yes" | "true" => Ok(Value::YesNo(true)),
                "n" | "não" | "na\u{303}o" | "nao" | "no" | "false" => Ok(Value::YesNo(false)),
                _ => Err(BadAnswer::NotYesOrNo),
            },
            Self::Date => parse_date(typed).map(Value::Date).map_err(BadAnswer::Date),
            Self::Number => whole_number(typed).map(Value::Number).ok_or(BadAnswer::NotANumber),
        }
    }
}

/// People are counted whole, so a mark before three digits can only separate thousands.
fn whole_number(typed: &str) -> Option<u64> {
    let groups: Vec<_> = typed.split(['.', ',', ' ', '\u{a0}']).collect();
    let is_grouped = groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    (groups.len() == 1 || is_grouped).then(|| groups.concat().parse().ok())?
}
