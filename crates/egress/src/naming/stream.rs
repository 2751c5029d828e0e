//! Puts one direction of a TCP connection back in order, within a bound.

/// The longest DNS message with its length prefix; hellos and request heads are far shorter.
const WINDOW: usize = 2 + u16::MAX as usize;
const MOST_EARLY_SEGMENTS: usize = 64;

#[derive(Default)]
pub(crate) struct Stream {
    /// The sequence number of `ready[0]`. Until it is known, every segment is early.
    start: Option<u32>,
    ready: Vec<u8>,
    early: Vec<(u32, Vec<u8>)>,
}

impl Stream {
    pub fn is_started(&self) -> bool {
        self.start.is_some()
    }

    /// Reads on from `sequence`, keeping the segments that came early.
    pub fn start_at(&mut self, sequence: u32) {
        self.start = Some(sequence);
        self.ready.clear();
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
        let mut early = std::mem::take(&mut self.early);
        early.retain(|(sequence, bytes)| !self.append(*sequence, bytes));
        self.early = early;
    }

    pub fn ready(&self) -> &[u8] {
        &self.ready
    }

    pub fn is_full(&self) -> bool {
        self.ready.len() >= WINDOW
    }

    pub fn consume(&mut self, length: usize) {
        if length > 0 {
            self.ready = self.ready.split_off(length);
            self.start = self.start.map(|start| start.wrapping_add(length as u32));
        }
    }

    /// The memory in use.
    pub fn held(&self) -> usize {
        let early = self.early.iter().map(|segment| size_of_val(segment) + segment.1.len());
        self.ready.capacity() + early.sum::<usize>()
    }

    /// False if a gap lies before the segment.
    fn append(&mut self, sequence: u32, bytes: &[u8]) -> bool {
        let Some(start) = self.start else { return false };
        let end = start.wrapping_add(self.ready.len() as u32);
        let Ok(repeated) = usize::try_from(end.wrapping_sub(sequence).cast_signed()) else {
            return false;
        };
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
