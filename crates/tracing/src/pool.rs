//! Per-thread buffers that are lent out, not borrowed, because formatting a value may log again.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

/// One huge event must not pin its memory for the life of the thread.
const MAX_KEPT_BYTES: usize = 64 * 1024;

pub(crate) type Slot<T> = Cell<Option<Box<T>>>;

pub(crate) trait Buffer: Default + 'static {
    fn clear(&mut self);
    fn capacity(&self) -> usize;
}

/// An empty buffer that goes back to its thread's slot when dropped, also by a panic.
pub(crate) struct Pooled<T: Buffer> {
    /// Present until dropped.
    buffer: Option<Box<T>>,
    slot: &'static LocalKey<Slot<T>>,
}

impl<T: Buffer> Pooled<T> {
    /// A nested call, or one from a thread-local's destructor, gets a new buffer.
    #[inline]
    pub(crate) fn take(slot: &'static LocalKey<Slot<T>>) -> Self {
        let kept = slot.try_with(Cell::take).ok().flatten();
        Self { buffer: Some(kept.unwrap_or_default()), slot }
    }
}

impl<T: Buffer> Drop for Pooled<T> {
    #[inline]
    fn drop(&mut self) {
        if self.capacity() <= MAX_KEPT_BYTES {
            self.clear();
            let _ = self.slot.try_with(|slot| slot.set(self.buffer.take()));
        }
    }
}

impl<T: Buffer> Deref for Pooled<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.buffer.as_ref().expect("not yet dropped")
    }
}

impl<T: Buffer> DerefMut for Pooled<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.buffer.as_mut().expect("not yet dropped")
    }
}

impl Buffer for Vec<u8> {
    fn clear(&mut self) {
        self.clear();
    }

    fn capacity(&self) -> usize {
        self.capacity()
    }
}
