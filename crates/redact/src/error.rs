/// Why a [`Redactor`](crate::Redactor) could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The secret for tokens has under 16 bytes.
    #[error("a key for tokens needs a secret of 16 bytes at least, and should have 32")]
    ShortKey,
    /// A rule is malformed, or its id is taken.
    #[error("rule `{id}`: {problem}")]
    BadRule {
        /// The id of the rule at fault.
        id: String,
        /// What is wrong, in words for the rule's author.
        problem: String,
    },
    /// A rule that does not exist was switched on or off.
    #[error("there is no rule `{id}`; `sigilo rules list` shows them all")]
    UnknownRule {
        /// The id as it was given.
        id: String,
    },
    /// The text given to [`Builder::rules_toml`](crate::Builder::rules_toml) is not a list of rules. This is the
    /// parser's message, which may quote the text.
    #[error("{0}")]
    Toml(String),
    /// The variable `SIGILO_SIMD` has this value, which names no set of vector instructions.
    #[error("SIGILO_SIMD is `{0}`; it may be `avx512`, `avx2` or `sse`")]
    BadSimdLevel(String),
}
