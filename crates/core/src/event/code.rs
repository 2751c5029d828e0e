//! How a value from a fixed set, such as a reason or a severity, is stored and worded.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Language;

/// A fixed set of values, each with the code that the ledger stores for it and its words for people.
pub trait Vocabulary: Copy + Eq + 'static {
    /// The value that is stored as `code`.
    fn named(code: &str) -> Option<Self>;

    /// The code that is stored.
    fn as_str(self) -> &'static str;

    /// What a report says in place of the code.
    fn words(self, language: Language) -> &'static str;
}

/// A stored value of the vocabulary `T`. A newer release may have written one that this release does not know.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Code<T> {
    /// One of this release's values.
    Known(T),
    /// The code as it was stored. It is outside text, and is written back unchanged.
    Unknown(String),
}

impl<T: Vocabulary> Code<T> {
    /// `None` if this release does not know the code.
    pub fn known(&self) -> Option<T> {
        match self {
            Self::Known(value) => Some(*value),
            Self::Unknown(_) => None,
        }
    }

    /// The code that is stored.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Known(value) => value.as_str(),
            Self::Unknown(code) => code,
        }
    }

    /// The value in words, or else the unknown code, which is not escaped.
    pub fn words(&self, language: Language) -> &str {
        match self {
            Self::Known(value) => value.words(language),
            Self::Unknown(code) => code,
        }
    }

    /// Reads a code as it is stored.
    pub fn parse(code: &str) -> Self {
        T::named(code).map_or_else(|| Self::Unknown(code.to_owned()), Self::Known)
    }
}

impl<T: Vocabulary> From<T> for Code<T> {
    fn from(value: T) -> Self {
        Self::Known(value)
    }
}

impl<T: Vocabulary> PartialEq<T> for Code<T> {
    fn eq(&self, value: &T) -> bool {
        self.known() == Some(*value)
    }
}

impl<T: Vocabulary> fmt::Display for Code<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl<T: Vocabulary> Serialize for Code<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de, T: Vocabulary> Deserialize<'de> for Code<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let code = String::deserialize(deserializer)?;
        Ok(T::named(&code).map_or(Self::Unknown(code), Self::Known))
    }
}

/// Declares an enum whose values are stored as strings. A row is `Variant = "code"`. In a [`Vocabulary`] it is
/// `Variant = ("code", "Portuguese", "English")`, so a code without words does not compile.
macro_rules! codes {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$row_meta:meta])* $variant:ident = ($code:literal, $portuguese:literal, $english:literal),)+
    }) => {
        $crate::event::code::codes! {
            $(#[$meta])* pub enum $name { $(#[doc = concat!($english, ".")] $(#[$row_meta])* $variant = $code,)+ }
        }

        impl $name {
            /// What a report says in place of the code.
            pub fn words(self, language: $crate::Language) -> &'static str {
                match self {
                    $(Self::$variant => language.pick($portuguese, $english),)+
                }
            }
        }

        impl $crate::event::Vocabulary for $name {
            fn named(code: &str) -> Option<Self> {
                Self::named(code)
            }

            fn as_str(self) -> &'static str {
                self.as_str()
            }

            fn words(self, language: $crate::Language) -> &'static str {
                self.words(language)
            }
        }
    };
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$row_meta:meta])* $variant:ident = $code:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, serde::Deserialize, serde::Serialize)]
        pub enum $name {
            $(#[doc = concat!("`", $code, "`:")] $(#[$row_meta])* #[serde(rename = $code)] $variant,)+
        }

        impl $name {
            /// Every value, in the order of its declaration.
            pub const ALL: [Self; [$($code),+].len()] = [$(Self::$variant),+];

            /// The value that is stored as `code`.
            pub fn named(code: &str) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)+
                    _ => None,
                }
            }

            /// The code that is stored.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(self.as_str())
            }
        }
    };
}

pub(crate) use codes;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{CallReason, OutboundReason};

    #[test]
    fn an_unknown_code_is_kept_whole() {
        let stored = r#"["money","Razão \"nova\""]"#;
        let codes: Vec<Code<CallReason>> = serde_json::from_str(stored).unwrap();
        assert_eq!(codes, [CallReason::Money.into(), Code::Unknown("Razão \"nova\"".into())]);
        assert_eq!(serde_json::to_string(&codes).unwrap(), stored);
        assert_eq!(codes[1].words(Language::English), "Razão \"nova\"");
    }

    #[test]
    fn a_code_is_worded_by_what_it_is_the_reason_for() {
        let english = Language::English;
        assert_eq!(Code::<OutboundReason>::parse("ambiguous").words(english), "ambiguous URL");
        assert!(Code::<CallReason>::parse("ambiguous").words(english).contains("arguments"));
    }
}
