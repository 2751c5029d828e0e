//! Keeps an unwrapped `fmt` layer's span fields out of a wrapped one's output.
//!
//! `fmt` layers with the same field formatter share one cached string in each span: the first to
//! see the span fills it, and all of them append to it. So the wrapper has its layer fill the
//! string afresh, keeps a copy, and puts the copy back whenever a sibling has changed the string.

use std::sync::atomic::{AtomicBool, Ordering};

use tracing_subscriber::fmt::FormattedFields;
use tracing_subscriber::fmt::format::{DefaultFields, JsonFields, Pretty, PrettyFields};
use tracing_subscriber::registry::{Extensions, ExtensionsMut, LookupSpan, SpanRef};

use crate::span_store::SpanStore;

/// One for each of tracing-subscriber's field formatters.
static CACHES: [Cache; 4] = [
    Cache::of::<DefaultFields>(),
    Cache::of::<JsonFields>(),
    Cache::of::<Pretty>(),
    Cache::of::<PrettyFields>(),
];

#[derive(Debug)]
pub(super) struct FmtCache {
    store: SpanStore,
    /// Whether the wrapped layer has ever filled a cache. Only `fmt` layers do.
    is_used: AtomicBool,
}

/// The caches that the wrapped layer filled in one span, as it left them.
struct Copies(Vec<(&'static Cache, String)>);

/// How many wrapped layers are appending to a span's caches. Meanwhile no other thread puts a
/// copy back, which would undo their work.
struct Appending(usize);

impl FmtCache {
    pub(super) fn new() -> Self {
        Self { store: SpanStore::new(), is_used: AtomicBool::new(false) }
    }

    /// Runs `write`, in which the wrapped layer first sees `span`, with siblings' caches hidden.
    pub(super) fn fill<'a, S: LookupSpan<'a>>(&self, span: &SpanRef<'a, S>, write: impl FnOnce()) {
        let mut extensions = span.extensions_mut();
        let hidden = CACHES.each_ref().map(|cache| (cache.hide)(&mut extensions));
        drop(extensions);
        write();
        let mut extensions = span.extensions_mut();
        let mut copies = Vec::new();
        for (cache, hidden) in CACHES.iter().zip(hidden) {
            if let Some(text) = (cache.get_mut)(&mut extensions) {
                copies.push((cache, text.clone()));
            } else if let Some(put_back) = hidden {
                put_back(&mut extensions);
            }
        }
        if !copies.is_empty() {
            self.store.set(&mut extensions, Copies(copies));
            if !self.is_used() {
                self.is_used.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Runs `write`, in which the wrapped layer may add to its caches for `span`.
    pub(super) fn append<'a, S: LookupSpan<'a>>(
        &self,
        span: &SpanRef<'a, S>,
        write: impl FnOnce(),
    ) {
        if !self.is_used() {
            return write();
        }
        let mut extensions = span.extensions_mut();
        self.restore(&mut extensions);
        let others = appending(&mut extensions);
        extensions.replace(Appending(others + 1));
        drop(extensions);
        write();
        let mut extensions = span.extensions_mut();
        let others = appending(&mut extensions) - 1;
        extensions.replace(Appending(others));
        self.sync(&mut extensions, |text, copy| copy.clone_from(text));
    }

    /// Call before the wrapped layer may print the span that `find` returns, and its ancestors.
    #[inline]
    pub(super) fn restore_scope<'a, S: LookupSpan<'a> + 'a>(
        &self,
        find: impl FnOnce() -> Option<SpanRef<'a, S>>,
    ) {
        let mut next = if self.is_used() { find() } else { None };
        while let Some(span) = next {
            let is_intact = self.is_intact(&span.extensions());
            if !is_intact {
                self.restore(&mut span.extensions_mut());
            }
            next = span.parent();
        }
    }

    fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    fn is_intact(&self, extensions: &Extensions<'_>) -> bool {
        self.store.get(extensions).is_none_or(|Copies(copies)| {
            copies.iter().all(|(cache, copy)| (cache.get)(extensions) == Some(copy))
        })
    }

    fn restore(&self, extensions: &mut ExtensionsMut<'_>) {
        if appending(extensions) == 0 {
            self.sync(extensions, |text, copy| text.clone_from(copy));
        }
    }

    /// Hands each cache that the wrapped layer filled to `assign`, along with its copy.
    fn sync(&self, extensions: &mut ExtensionsMut<'_>, assign: impl Fn(&mut String, &mut String)) {
        let Some(Copies(copies)) = self.store.get_mut(extensions) else { return };
        let mut copies = std::mem::take(copies);
        for (cache, copy) in &mut copies {
            if let Some(text) = (cache.get_mut)(extensions) {
                assign(text, copy);
            }
        }
        self.store.set(extensions, Copies(copies));
    }
}

fn appending(extensions: &mut ExtensionsMut<'_>) -> usize {
    extensions.get_mut().map_or(0, |Appending(count)| *count)
}

type PutBack = Box<dyn FnOnce(&mut ExtensionsMut<'_>)>;

/// The ways to reach one formatter's cache, whose type depends on the formatter.
struct Cache {
    get: for<'a> fn(&'a Extensions<'_>) -> Option<&'a String>,
    get_mut: for<'a> fn(&'a mut ExtensionsMut<'_>) -> Option<&'a mut String>,
    hide: fn(&mut ExtensionsMut<'_>) -> Option<PutBack>,
}

impl Cache {
    const fn of<N: 'static>() -> Self {
        Self {
            get: |extensions| Some(&extensions.get::<FormattedFields<N>>()?.fields),
            get_mut: |extensions| Some(&mut extensions.get_mut::<FormattedFields<N>>()?.fields),
            hide: |extensions| {
                let cache = extensions.remove::<FormattedFields<N>>()?;
                Some(Box::new(|extensions| extensions.insert(cache)))
            },
        }
    }
}
