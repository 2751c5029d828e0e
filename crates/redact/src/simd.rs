//! Which vector instructions the scanner uses.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::Error;

const VARIABLE: &str = "SIGILO_SIMD";

static LEVEL: LazyLock<Result<Level, String>> = LazyLock::new(|| {
    let cap = std::env::var_os(VARIABLE).unwrap_or_default();
    capped(Level::new(), &cap.to_string_lossy())
});

/// The vector instructions in use: `avx512`, `avx2`, `sse`, `neon` or `none`.
///
/// They are the processor's widest, unless `SIGILO_SIMD` names narrower ones. The variable is read once.
pub fn simd_level() -> &'static str {
    match level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Level::Sse4_2(_) | Level::Sse2(_) => "sse",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        _ => "none",
    }
}

/// A bad name caps nothing here: masking must go on where no error can be returned.
#[inline]
pub fn level() -> Level {
    LEVEL.as_ref().map_or_else(|_| Level::new(), |&level| level)
}

pub(crate) fn check_variable() -> Result<(), Error> {
    LEVEL.clone().map(drop).map_err(Error::BadSimdLevel)
}

fn capped(widest: Level, cap: &str) -> Result<Level, String> {
    let narrower = match cap.trim().to_ascii_lowercase().as_str() {
        #[cfg(target_arch = "x86_64")]
        "avx2" => widest.as_avx2().map(Level::Avx2),
        #[cfg(target_arch = "x86_64")]
        "sse" => widest.as_sse4_2().map(Level::Sse4_2),
        #[cfg(not(target_arch = "x86_64"))]
        "avx2" | "sse" => None,
        "" | "avx512" | "neon" => None,
        _ => return Err(cap.to_owned()),
    };
    Ok(narrower.unwrap_or(widest))
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn a_cap_never_widens() {
        let sse = Level::Sse4_2(Level::new().as_sse4_2().unwrap());
        assert!(matches!(capped(Level::new(), " SSE"), Ok(Level::Sse4_2(_))));
        for cap in ["", "avx2", "avx512"] {
            assert!(matches!(capped(sse, cap), Ok(Level::Sse4_2(_))), "{cap}");
        }
        assert_eq!(capped(sse, "avx3").unwrap_err(), "avx3");
    }
}
