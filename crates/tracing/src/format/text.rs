//! `2027-01-02T03:04:05.678901Z  WARN call{tool="benefits"}: hr_server: refused status=422`

use std::io::Write;

use tracing_core::Level;

use super::escape::Escape;
use super::scalar::{push_bool, push_hex, push_integer, push_list};
use super::{Line, Panic, clock};
use crate::mask::{Fields, Value, without_raw_prefix};

const BOLD: &str = "\x1b[1m";
const DIM: &str = "\x1b[2m";
const ITALIC: &str = "\x1b[3m";
const RESET: &str = "\x1b[0m";

#[derive(Clone, Copy, Debug)]
pub(super) struct Text {
    pub(super) color: bool,
}

impl Text {
    /// Everything before the spans.
    pub(super) fn start(self, out: &mut Vec<u8>, line: &Line<'_>) {
        let (color, level) = match line.level {
            Level::ERROR => ("\x1b[31m", "ERROR"),
            Level::WARN => ("\x1b[33m", " WARN"),
            Level::INFO => ("\x1b[32m", " INFO"),
            Level::DEBUG => ("\x1b[34m", "DEBUG"),
            Level::TRACE => ("\x1b[35m", "TRACE"),
        };
        self.styled(out, DIM, clock::push_now);
        out.push(b' ');
        self.paint(out, color, level);
        out.push(b' ');
    }

    /// Everything after the spans.
    pub(super) fn finish(self, out: &mut Vec<u8>, line: &Line<'_>, in_span: bool) {
        if in_span {
            out.push(b' ');
        }
        self.styled(out, DIM, |out| Escape::Controls.push(out, line.target));
        self.paint(out, DIM, ":");
        out.push(b' ');
        self.fields(out, line.fields, out.len());
        out.push(b'\n');
    }

    /// Adds `fields` to a span's earlier ones in `members`, and renders the span.
    pub(super) fn span(self, name: &str, members: &mut Vec<u8>, fields: &Fields) -> Vec<u8> {
        self.fields(members, fields, 0);
        let mut out = Vec::with_capacity(name.len() + members.len() + 3);
        self.paint(&mut out, BOLD, name);
        if !members.is_empty() {
            self.paint(&mut out, BOLD, "{");
            out.extend_from_slice(members);
            self.paint(&mut out, BOLD, "}");
        }
        self.paint(&mut out, DIM, ":");
        out
    }

    /// Continues the list of fields that begins at `start` in `out`.
    fn fields(self, out: &mut Vec<u8>, fields: &Fields, start: usize) {
        // The `log` bridge passes a record's target, file and line as `log.` fields.
        for (name, value) in fields.iter().filter(|(name, _)| !name.starts_with("log.")) {
            if out.len() > start {
                out.push(b' ');
            }
            if name != "message" {
                self.paint(out, ITALIC, without_raw_prefix(name));
                self.paint(out, DIM, "=");
            }
            self.value(out, name, value, fields);
        }
    }

    fn value(self, out: &mut Vec<u8>, name: &str, value: &Value, fields: &Fields) {
        match value {
            Value::Bool(value) => push_bool(out, *value),
            Value::I64(value) => push_integer(out, *value),
            Value::U64(value) => push_integer(out, *value),
            Value::I128(value) => push_integer(out, *value),
            Value::U128(value) => push_integer(out, *value),
            // Writing to a vector cannot fail.
            Value::F64(value) => _ = write!(out, "{value:?}"),
            Value::Str(extent) if name != "message" => {
                Escape::Debug.push_quoted(out, fields.text(extent));
            }
            Value::Str(extent) | Value::Formatted(extent) => {
                Escape::Controls.push(out, fields.text(extent));
            }
            Value::Bytes(index) => push_hex(out, fields.bytes(*index)),
            Value::Error(index) => {
                let error = fields.error(*index);
                Escape::Controls.push(out, &error.message);
                if let Some(sources) = error.sources() {
                    out.push(b' ');
                    self.paint(out, ITALIC, name);
                    self.paint(out, ITALIC, ".sources");
                    self.paint(out, DIM, "=");
                    push_list(out, b", ", sources, |out, text| Escape::Controls.push(out, text));
                }
            }
        }
    }

    /// For text from the program's source, which needs no escaping.
    #[inline]
    fn paint(self, out: &mut Vec<u8>, style: &str, text: &str) {
        self.styled(out, style, |out| out.extend_from_slice(text.as_bytes()));
    }

    #[inline]
    fn styled(self, out: &mut Vec<u8>, style: &str, push: impl FnOnce(&mut Vec<u8>)) {
        if self.color {
            out.extend_from_slice(style.as_bytes());
        }
        push(out);
        if self.color {
            out.extend_from_slice(RESET.as_bytes());
        }
    }
}

/// Laid out as by the standard hook. The message keeps its lines, for the sake of `assert_eq!`.
pub(crate) fn panic(out: &mut Vec<u8>, panic: &Panic<'_>) {
    let Panic { thread, message, location, backtrace } = panic;
    let trailer = match backtrace {
        Some(backtrace) => format!("stack backtrace:\n{backtrace}"),
        None => "note: run with `RUST_BACKTRACE=1` to display a backtrace".into(),
    };
    for line in format!("\nthread '{thread}' panicked at {location}:\n{message}\n{trailer}").lines()
    {
        Escape::Controls.push(out, line);
        out.push(b'\n');
    }
}
