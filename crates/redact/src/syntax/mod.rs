//! How logs are written: letters, quotes, keys, values and nesting. Nothing here knows about rules.

pub(crate) mod bytes;
pub(crate) mod entities;
pub(crate) mod escape;
pub(crate) mod gap;
pub(crate) mod json;
pub(crate) mod key;
pub(crate) mod letters;
pub(crate) mod lines;
pub(crate) mod margin;
pub(crate) mod quote;
pub(crate) mod set;
pub(crate) mod source;
pub(crate) mod template;
pub(crate) mod tokens;
pub(crate) mod value;
