use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::sync::{Arc, LazyLock};

use crate::render::Renderer;
use crate::rules::RuleSet;
use crate::scan::Scanner;
use crate::{Builder, Field, Observer, Rule, Stream};

/// Masks text by a fixed set of rules. Build it once: clones share everything, and any thread may use it.
#[derive(Clone)]
pub struct Redactor {
    pub(crate) rules: Arc<RuleSet>,
}

thread_local! {
    /// A thread's working memory, so that once it is warm clean text allocates nothing.
    static SCANNER: Cell<Option<Box<Scanner>>> = const { Cell::new(None) };
}

impl Redactor {
    /// Starts from the default rules.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Borrows `text` if there is nothing to mask.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_field(Field::PLAIN, text)
    }

    /// Invalid UTF-8 passes through, and Latin-1 is understood.
    pub fn redact_bytes<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.mask(Field::PLAIN, text, &mut ()).map_or(Cow::Borrowed(text), Cow::Owned)
    }

    /// Masks the value of a structured field: all of it if the field's name says so, else as [`redact`](Self::redact) does.
    pub fn redact_field<'a>(&self, field: Field, value: &'a str) -> Cow<'a, str> {
        self.redact_observed(field, value, &mut ())
    }

    /// [`redact_field`](Self::redact_field), telling `observer` of each finding.
    pub fn redact_observed<'a>(
        &self,
        field: Field,
        value: &'a str,
        observer: &mut impl Observer,
    ) -> Cow<'a, str> {
        self.mask(field, value.as_bytes(), observer).map_or(Cow::Borrowed(value), |masked| {
            // Masks never split a character; were one to, a logger is no place to panic.
            Cow::Owned(
                String::from_utf8(masked)
                    .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
            )
        })
    }

    /// What a field's name says about its value. Worth caching.
    pub fn field(&self, name: &str) -> Field {
        self.rules.field(name.as_bytes(), false)
    }

    /// [`field`](Self::field) for the names of one record, where `name` beside `cpf` is a person's.
    pub fn fields(&self, names: &[&str]) -> Vec<Field> {
        self.rules.fields(names.iter().map(|name| name.as_bytes()))
    }

    /// Masks what is written to it on its way to `out`, in constant memory.
    pub fn writer<W: std::io::Write>(&self, out: W) -> crate::Writer<W> {
        crate::Writer::new(self.stream(), out)
    }

    /// For text that comes in pieces, with its findings. It must be finished; a [`writer`](Self::writer) need not be.
    pub fn stream(&self) -> Stream {
        Stream::new(self.clone())
    }

    /// Every rule, those that are off included.
    pub fn rules(&self) -> &[Rule] {
        &self.rules.rules
    }

    /// Without patterns or shapes of the user's own, no unlabelled integer of fewer than 11 digits is masked.
    pub fn has_user_patterns(&self) -> bool {
        self.rules.has_user_patterns
    }

    /// `None` if there is nothing to mask.
    fn mask(&self, field: Field, text: &[u8], observer: &mut impl Observer) -> Option<Vec<u8>> {
        let kept = SCANNER.try_with(Cell::take).ok().flatten();
        let (mut scanner, rules) = (kept.unwrap_or_else(|| Box::new(Scanner::new())), &*self.rules);
        scanner.scan_whole(rules, text, field);
        let spans = scanner.spans();
        let masked = (!spans.is_empty()).then(|| {
            let mut out = Vec::with_capacity(text.len() + 64);
            Renderer::default().render(rules, text, spans, text.len(), &mut out, observer);
            out
        });
        scanner.trim();
        // During the thread's teardown there is nowhere to keep it.
        let _ = SCANNER.try_with(|kept| kept.set(Some(scanner)));
        masked
    }
}

impl Default for Redactor {
    /// The default rules, compiled once for the process.
    fn default() -> Self {
        static DEFAULT: LazyLock<Redactor> =
            LazyLock::new(|| Redactor::builder().compile().expect("the built-in rules are valid"));
        DEFAULT.clone()
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Redactor")
            .field("rules", &self.rules().len())
            .finish_non_exhaustive()
    }
}
