/// Why a [`Redactor`](crate::Redactor) could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The secret for tokens has under 16 bytes.
    #[error("a key for tokens needs a secret of 16 bytes at least, and should have 32")]
    ShortKey,
    #[error("rule `{id}`: {problem}")]
    BadRule { id: String, problem: String },
    #[error("there is no rule `{id}`; `sigilo rules list` shows them all")]
    UnknownRule { id: String },
    #[error("{0}")]
    Toml(String),
    #[error("SIGILO_SIMD is `{0}`; it may be `avx512`, `avx2` or `sse`")]
    BadSimdLevel(String),
}
