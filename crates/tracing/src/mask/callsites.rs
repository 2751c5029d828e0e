//! An append-only map from callsite to what is known of its fields. Reading it writes to no shared
//! memory, so threads that log at once do not slow each other down.

use std::ptr;
use std::sync::OnceLock;

use sigilo_redact::Field;
use tracing_core::Metadata;

const BUCKETS: usize = 512;
const MAX_CONSTANT_BYTES: usize = 256;

type Link = OnceLock<Box<Node>>;

/// The buckets are made on first use, since some maskers never see a callsite.
#[derive(Default)]
pub(super) struct Callsites(OnceLock<Box<[Link; BUCKETS]>>);

/// Aligned, like [`Known`], so as to share no cache line with the buffers of the thread that made it.
#[repr(align(128))]
struct Node {
    callsite: &'static Metadata<'static>,
    fields: Vec<Known>,
    next: Link,
}

/// What is known of one field of one callsite.
#[repr(align(128))]
pub(super) struct Known {
    pub(super) hint: Field,
    /// Its first short value that was clean. Most messages, and many fields, never have another.
    constant: OnceLock<Box<str>>,
}

impl Known {
    fn new(hint: Field) -> Self {
        Self { hint, constant: OnceLock::new() }
    }

    #[inline]
    pub(super) fn is_clean(&self, text: &str) -> bool {
        self.constant.get().is_some_and(|constant| **constant == *text)
    }

    #[inline]
    pub(super) fn note_clean(&self, text: &str) {
        if text.len() <= MAX_CONSTANT_BYTES {
            self.constant.get_or_init(|| text.into());
        }
    }
}

impl Callsites {
    #[inline]
    pub(super) fn get_or_insert(
        &self,
        callsite: &'static Metadata<'static>,
        hints: impl Fn() -> Vec<Field>,
    ) -> &[Known] {
        let buckets = self.0.get_or_init(|| Box::new([const { Link::new() }; BUCKETS]));
        // Callsites lie side by side in memory, so dividing by their size spreads them evenly.
        let mut link = &buckets[ptr::from_ref(callsite).addr() / size_of::<Metadata>() % BUCKETS];
        loop {
            let node = link.get_or_init(|| {
                let fields = hints().into_iter().map(Known::new).collect();
                Box::new(Node { callsite, fields, next: Link::new() })
            });
            if ptr::eq(node.callsite, callsite) {
                return &node.fields;
            }
            link = &node.next;
        }
    }
}
