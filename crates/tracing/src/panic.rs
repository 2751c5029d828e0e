//! Panic messages go straight to stderr, past every layer.

use std::backtrace::Backtrace;
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo};
use std::thread;

use crate::Format;
use crate::audit::Findings;
use crate::builder::variable;
use crate::error::or_stop;
use crate::format::{Panic, json, text};
use crate::mask::Masker;

/// Masks panic messages. [`init`](crate::init) and [`init_with`](crate::init_with) already do.
///
/// The earlier hook is replaced, not called, because it would be handed the raw message.
///
/// # Panics
///
/// If `sigilo.toml` or `SIGILO_LOG_FORMAT` is invalid.
#[track_caller]
pub fn mask_panics() {
    set_hook(or_stop(Masker::shared()), or_stop(Format::from_env()).unwrap_or_default());
}

pub(crate) fn set_hook(masker: Masker, format: Format) {
    panic::set_hook(Box::new(move |info| report(info, &masker, format)));
}

/// Sends no event: the panic may come from a layer that holds a lock, and a filter could drop it.
fn report(info: &PanicHookInfo<'_>, masker: &Masker, format: Format) {
    let thread = thread::current();
    let message = info.payload_as_str().unwrap_or("Box<dyn Any>");
    let panic = Panic {
        thread: masker.plain_text(thread.name().unwrap_or("<unnamed>")),
        message: Findings::count_apart(|| masker.plain_text(message)),
        location: info.location().map(ToString::to_string).unwrap_or_default(),
        // `Backtrace::capture` would obey RUST_LIB_BACKTRACE, which is not meant for panics.
        backtrace: variable("RUST_BACKTRACE").filter(|style| style != "0").map(|style| {
            let backtrace = Backtrace::force_capture();
            if style == "full" { format!("{backtrace:#}") } else { backtrace.to_string() }
        }),
    };
    let mut out = Vec::new();
    match format {
        Format::Text => text::panic(&mut out, &panic),
        Format::Json => json::panic(&mut out, &panic),
    }
    // With stderr gone there is nowhere left to say so.
    let _ = io::stderr().write_all(&out);
}
