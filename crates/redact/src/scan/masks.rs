//! One bit for each byte of a window, and the shifts that relate a byte to its neighbours.

use fearless_simd::prelude::*;

use crate::rules::starts::TOKEN_LENGTH;

pub(super) const BLOCK: usize = 64;
pub(super) const BLOCKS: usize = 128;
/// A stripe with a block of context on each side.
pub(super) const WINDOW: usize = BLOCKS * BLOCK;
/// The widest vector, and a block on each side of it, can be read from any block.
const LENGTH: usize = WINDOW / 8 + 128;

#[repr(align(64))]
pub(super) struct Mask([u8; LENGTH]);

/// The masks of as many blocks as a vector holds, and of the block before and after each.
#[derive(Clone, Copy)]
pub(super) struct Run<S: Simd> {
    previous: S::u64s,
    pub this: S::u64s,
    next: S::u64s,
}

impl Mask {
    /// Sets the bits of one vector's bytes, the first of which is at `start`.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, start: usize, flags: S::mask8s) {
        let width = S::u8s::LEN / 8;
        self.0[start % WINDOW / 8..][..width]
            .copy_from_slice(&flags.to_bitmask().to_le_bytes()[..width]);
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[block % BLOCKS])
    }

    #[inline(always)]
    pub fn set_block(&mut self, block: usize, bits: u64) {
        self.0.as_chunks_mut().0[block % BLOCKS] = bits.to_le_bytes();
    }

    /// Sets the blocks from the one after `previous`.
    #[inline(always)]
    pub fn set_run<S: Simd>(&mut self, previous: usize, bits: S::u64s) {
        let room = &mut self.0[8 * (previous % BLOCKS + 1)..][..S::u8s::LEN];
        little_endian::<S>(bits).to_bytes().store_slice(room);
    }

    /// The blocks from the one after `previous`.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, previous: usize) -> Run<S> {
        let at = previous % BLOCKS;
        Run {
            previous: self.load(simd, at),
            this: self.load(simd, at + 1),
            next: self.load(simd, at + 2),
        }
    }

    #[inline(always)]
    pub fn has(&self, position: usize) -> bool {
        self.0[position % WINDOW / 8] >> (position % 8) & 1 == 1
    }

    /// The bits of the sixteen positions from `first`.
    #[inline(always)]
    pub fn sixteen_from(&self, first: usize) -> u16 {
        let bytes = &self.0[first % WINDOW / 8..][..4];
        (u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) >> (first % 8)) as u16
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, block: usize) -> S::u64s {
        little_endian::<S>(S::u8s::from_slice(simd, &self.0[8 * block..][..S::u8s::LEN]).bitcast())
    }
}

#[inline(always)]
fn little_endian<S: Simd>(bits: S::u64s) -> S::u64s {
    if cfg!(target_endian = "big") { bits.swap_bytes() } else { bits }
}

impl Default for Mask {
    fn default() -> Self {
        Self([0; LENGTH])
    }
}

impl<S: Simd> Run<S> {
    /// Each bit moved one position on. Only the last bits of `previous` mean anything, and `next` does not.
    #[inline(always)]
    pub fn shifted(self) -> Self {
        Self { previous: self.previous << 1, this: self.before(1), next: self.next }
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self {
            previous: self.previous | other.previous,
            this: self.this | other.this,
            next: self.next | other.next,
        }
    }

    #[inline(always)]
    pub fn not(self) -> Self {
        Self { previous: !self.previous, this: !self.this, next: !self.next }
    }

    /// The bit of the byte `by` places before each position.
    #[inline(always)]
    pub fn before(self, by: u32) -> S::u64s {
        self.this << by | self.previous >> (64 - by)
    }

    #[inline(always)]
    pub fn after(self, by: u32) -> S::u64s {
        self.this >> by | self.next << (64 - by)
    }

    /// Whether all of the `count` bits that end at each position are set.
    #[inline(always)]
    pub fn all_before(mut self, count: usize) -> S::u64s {
        let mut covered = 1;
        while covered < count as u32 {
            let by = covered.min(count as u32 - covered);
            (self.previous, self.this) =
                (self.previous & self.previous << by, self.this & self.before(by));
            covered += by;
        }
        self.this
    }

    /// Whether any bit is set over the length of a token from each position.
    #[inline(always)]
    pub fn any_within_token(mut self) -> S::u64s {
        for by in [1, 2, 4, TOKEN_LENGTH as u32 - 8] {
            (self.this, self.next) = (self.this | self.after(by), self.next | self.next >> by);
        }
        self.this
    }

    /// Just past each run that begins with one of `firsts`: adding its first bit to a run carries it there.
    #[inline(always)]
    pub fn ends_of(self, firsts: Self) -> S::u64s {
        let earlier = self.previous + (firsts.previous & !(self.previous << 1));
        let carry = (self.previous & !earlier) >> 63;
        (self.this + (firsts.this & !self.before(1)) + carry) & !self.this
    }
}
