//! What the keys that came by lately say. Records have the same ones, line after line.

use crate::Field;
use crate::syntax::set::{WIDTH, padded};

const SLOT_BITS: u32 = 10;
const LONGEST: usize = 3 * WIDTH;

/// A newcomer pushes out whatever had its slot.
#[derive(Default)]
pub(crate) struct RecentKeys(Vec<Slot>);

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The key's start, middle and end, which overlap in all but the longest.
    parts: [u128; 3],
    /// Its length, and whatever else the answer depended on.
    context: u64,
    field: Field,
}

impl RecentKeys {
    /// `read` is asked if the key is not known under this `context`.
    #[inline]
    pub fn field(&mut self, context: u64, key: &[u8], read: impl FnOnce() -> Field) -> Field {
        let parts = match key.len() {
            ..=WIDTH => [padded(key), 0, 0],
            length @ ..=LONGEST => {
                [0, (length - WIDTH) / 2, length - WIDTH].map(|at| padded(&key[at..at + WIDTH]))
            }
            _ => return read(),
        };
        if self.0.is_empty() {
            self.0 = vec![Slot::default(); 1 << SLOT_BITS];
        }
        let (mixed, context) =
            (parts[0] ^ parts[2].rotate_left(8), context << 8 | (key.len() as u64 + 1));
        let hash =
            (mixed as u64).wrapping_mul(0xFF51_AFD7_ED55_8CCD) ^ (mixed >> 64) as u64 ^ context;
        let slot =
            &mut self.0[(hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize];
        if slot.parts != parts || slot.context != context {
            *slot = Slot { parts, context, field: read() };
        }
        slot.field
    }
}
