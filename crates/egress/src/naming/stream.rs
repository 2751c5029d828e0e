//! Puts the pieces of a TCP stream, a QUIC hello or an IP packet back in order, within a bound.

/// The longest DNS message with its length prefix; hellos and request heads are far shorter.
const WINDOW: usize = 2 + u16::MAX as usize;
const MOST_EARLY_SEGMENTS: usize = 256;

#[derive(Default)]
pub(crate) struct Stream {
    /// The sequence number of the first unread byte. Until it is known, every segment is early.
    start: Option<u32>,
    /// Its first `consumed` bytes are dropped only before more are added, so that stepping
    /// through many short messages does not copy the rest each time.
    ready: Vec<u8>,
    consumed: usize,
    early: Vec<(u32, Vec<u8>)>,
}

impl Stream {
    pub fn is_started(&self) -> bool {
        self.start.is_some()
    }

    /// Reads on from `sequence`, keeping the segments that came early.
    pub fn start_at(&mut self, sequence: u32) {
        self.start = Some(sequence);
        (self.ready, self.consumed) = (Vec::new(), 0);
    }

    /// Where segments overlap, the bytes that were put in order first win.
    pub fn push(&mut self, sequence: u32, bytes: &[u8]) {
        if !self.append(sequence, bytes) {
            let waiting: usize = self.early.iter().map(|(_, bytes)| bytes.len()).sum();
            if self.early.len() < MOST_EARLY_SEGMENTS && waiting + bytes.len() <= WINDOW {
                self.early.push((sequence, bytes.to_vec()));
                let start = self.start.unwrap_or(sequence);
                self.early.sort_by_key(|(at, _)| at.wrapping_sub(start).cast_signed());
            }
            return;
        }
        self.catch_up();
    }

    /// The sequence number of the next byte in order.
    pub fn end(&self) -> Option<u32> {
        Some(self.start?.wrapping_add(self.ready().len() as u32))
    }

    /// Whether a gap lies before this sequence number.
    pub fn is_ahead(&self, sequence: u32) -> bool {
        self.end().is_none_or(|end| end.wrapping_sub(sequence).cast_signed() < 0)
    }

    pub fn ready(&self) -> &[u8] {
        &self.ready[self.consumed..]
    }

    pub fn is_full(&self) -> bool {
        self.ready().len() >= WINDOW
    }

    /// Steps over `length` bytes, also those that are yet to come.
    pub fn consume(&mut self, length: usize) {
        let Some(next) = self.start.map(|start| start.wrapping_add(length as u32)) else { return };
        if length < self.ready().len() {
            (self.start, self.consumed) = (Some(next), self.consumed + length);
        } else {
            self.start_at(next);
            self.catch_up();
        }
    }

    /// The memory in use.
    pub fn held(&self) -> usize {
        let early = self.early.iter().map(|segment| size_of_val(segment) + segment.1.len());
        self.ready.capacity() + early.sum::<usize>()
    }

    fn catch_up(&mut self) {
        let mut early = std::mem::take(&mut self.early);
        early.retain(|(sequence, bytes)| !self.append(*sequence, bytes));
        self.early = early;
    }

    /// False if a gap lies before the segment.
    fn append(&mut self, sequence: u32, bytes: &[u8]) -> bool {
        let Some(end) = self.end() else { return false };
        let Ok(repeated) = usize::try_from(end.wrapping_sub(sequence).cast_signed()) else {
            return false;
        };
        self.ready.drain(..std::mem::take(&mut self.consumed));
        let fresh = bytes.get(repeated..).unwrap_or_default();
        self.ready.extend_from_slice(&fresh[..fresh.len().min(WINDOW - self.ready.len())]);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restores_shuffled_repeated_and_overlapping_segments() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let sent: Vec<u8> = (0..random.usize(1..2000)).map(|_| random.u8(..)).collect();
            let step = random.usize(70..900);
            let mut offsets: Vec<_> =
                (0..sent.len()).step_by(step).flat_map(|at| [at; 2]).collect();
            random.shuffle(&mut offsets);
            let start = u32::MAX - random.u32(..3000);
            let mut stream = Stream::default();
            stream.start_at(start);
            for at in offsets {
                let end = sent.len().min(at + step + random.usize(..50));
                stream.push(start.wrapping_add(at as u32), &sent[at..end]);
            }
            assert_eq!(stream.ready(), sent);
        }
    }

    #[test]
    fn stays_within_its_bound() {
        let mut stream = Stream::default();
        stream.start_at(0);
        for index in 0..1000 {
            stream.push(index * 1000, &[0; 1000]);
            stream.push(5_000_000 + index * 2000, &[0; 1000]);
        }
        assert!(stream.is_full() && stream.held() < 4 * WINDOW);
    }
}
