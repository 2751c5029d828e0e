//! Lists of positions in a window, made and thinned out without a branch for each.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u16x8};

use super::masks::{BLOCK, Mask, WINDOW};

/// Up to this many positions, setting up vectors costs more than it saves.
const FEW: usize = 16;

/// Where the bits of each byte are.
static BITS: [[u16; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0_usize);
    while byte < table.len() {
        let (mut bits, mut place) = (byte, 0);
        while bits != 0 {
            table[byte][place] = bits.trailing_zeros() as u16;
            (bits, place) = (bits & (bits - 1), place + 1);
        }
        byte += 1;
    }
    table
};

pub(super) type Verdicts = [u8; WINDOW + BLOCK];

pub(super) struct Positions {
    list: [u16; WINDOW + 2 * BLOCK],
    count: usize,
}

impl Positions {
    pub const EMPTY: Self = Self { list: [0; _], count: 0 };

    /// Lists the bits of the blocks from the second to `last`, of which each has many.
    #[inline(always)]
    pub fn fill_dense<S: Simd>(&mut self, simd: S, mask: &Mask, last: usize) {
        let (mut count, mut first) = (0, u16x8::splat(simd, BLOCK as u16));
        for block in 1..last + 1 {
            let bits = mask.block(block);
            let room = &mut self.list[count % WINDOW..][..2 * BLOCK];
            let mut filled = 0;
            for byte in bits.to_le_bytes() {
                let positions = u16x8::load_array_ref(simd, &BITS[usize::from(byte)]) + first;
                positions.store_slice(&mut room[filled..][..8]);
                filled += byte.count_ones() as usize;
                first += 8;
            }
            count += bits.count_ones() as usize;
        }
        self.count = count;
    }

    /// The same for blocks that have few. They are written `STEP` at a time, be there so many or not, since a loop whose
    /// end cannot be foreseen costs more.
    #[inline(always)]
    pub fn fill<const STEP: usize>(&mut self, mask: &Mask, last: usize) {
        let mut count = 0;
        for block in 1..last + 1 {
            let (mut bits, mut free) = (mask.block(block), count);
            count += bits.count_ones() as usize;
            loop {
                for position in &mut self.list[free % WINDOW..][..STEP] {
                    *position = (block * BLOCK) as u16 + bits.trailing_zeros() as u16;
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
                free += STEP;
            }
        }
        self.count = count;
    }

    /// Becomes those of `all` that pass a test.
    #[inline(always)]
    pub fn sift<S: Simd>(
        &mut self,
        simd: S,
        all: &Self,
        verdicts: &mut Verdicts,
        mut is_kept: impl FnMut(usize) -> bool,
    ) {
        let (total, mut count) = (all.count.min(WINDOW), 0);
        // Verdicts go to places known beforehand. A store whose address awaited one would hold up every later load
        // on machines that forbid speculative store bypass, as most sandboxes do.
        for (verdict, &position) in verdicts.iter_mut().zip(&all.list[..total]) {
            *verdict = is_kept(usize::from(position) % WINDOW).into();
        }
        if total <= FEW {
            for (&verdict, &position) in verdicts.iter().zip(&all.list[..total]) {
                self.list[count % WINDOW] = position;
                count += usize::from(verdict);
            }
        } else {
            for first in (0..total).step_by(BLOCK) {
                let flags = u8x64::from_slice(simd, &verdicts[first..][..BLOCK]).simd_ne(0);
                let mut kept = flags.to_bitmask() & !0 >> (first + BLOCK).saturating_sub(total);
                while kept != 0 {
                    self.list[count % WINDOW] = all.list[first + kept.trailing_zeros() as usize];
                    (count, kept) = (count + 1, kept & (kept - 1));
                }
            }
        }
        self.list[count % WINDOW] = u16::MAX;
        self.count = count;
    }

    /// One past the last of a sifted list lies beyond the window.
    #[inline(always)]
    pub fn get(&self, index: usize) -> usize {
        self.list[index % WINDOW].into()
    }
}
