//! Downcasting through a wrapper, which takes `unsafe`.

/// Implements `downcast_raw` for a wrapper around `self.inner`.
///
/// Per-layer filters, the registry and tracing-opentelemetry all find their parts by downcasting,
/// so a wrapper has to pass the question on.
macro_rules! forward_downcast_raw {
    () => {
        #[allow(unsafe_code)]
        unsafe fn downcast_raw(&self, id: std::any::TypeId) -> Option<*const ()> {
            if id == std::any::TypeId::of::<Self>() {
                return Some(std::ptr::from_ref(self).cast());
            }
            // SAFETY: the answer must point to a value of the type that `id` names, valid while
            // `self` is borrowed. `inner` promises that for a borrow of itself, and it is a field
            // of `self` that is never moved or replaced through a shared reference.
            unsafe { self.inner.downcast_raw(id) }
        }
    };
}

pub(super) use forward_downcast_raw;
