/// Why a [`Redactor`](crate::Redactor) could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("rule `{id}`: {problem}")]
    BadRule { id: String, problem: String },
    #[error("there is no rule `{id}`; `sigilo rules list` shows them all")]
    UnknownRule { id: String },
    #[error("{0}")]
    Toml(String),
    #[error("SIGILO_SIMD is `{0}`; it may be `avx512`, `avx2` or `sse`")]
    BadSimdLevel(String),
}
