//! Masks the chunks of one long text on several threads, with the result that one thread gives.
//!
//! A helper cannot know what the text before its chunk leaves open. It guesses: it takes the engine as it last stood,
//! and runs it over the lines just before the chunk. Its work counts only if the engine that really arrives there
//! equals that guess. Otherwise the chunk is masked again.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::engine::{Engine, MOST_MEMORY, Reader};
use super::masked::Masked;
use crate::ReadError;

const LONGEST_CHUNK: usize = 1 << 20;
/// The chunks that are under way share this much.
const ALL_CHUNKS: usize = 12 << 20;
/// With more, the lead-ins would be a large part of the work.
const MAX_HELPERS: usize = 21;
// A chunk may end at half its length, and must still hold the next one's lead-in.
const _: () = assert!(ALL_CHUNKS / (MAX_HELPERS + 3) / 2 >= MOST_MEMORY);
/// Where guesses keep failing, one is made after ever more chunks, up to this many.
const LONGEST_PAUSE: usize = 63;

pub(super) struct Crew {
    jobs: Sender<Job>,
    queue: Arc<Mutex<Receiver<Job>>>,
    chunk_length: usize,
    /// In the order of the text.
    under_way: VecDeque<Turn>,
    most_under_way: usize,
    /// What the next chunk starts with: its lead-in, and then the start of a line.
    next: Chunk,
    /// How the reading ended, once it has.
    ending: Option<Result<(), ReadError>>,
    /// How many chunks go without a guess now, and how many will after another wrong one.
    pause: (usize, usize),
    /// New memory costs more to map than to fill.
    spare_bytes: Vec<Vec<u8>>,
    spare_outputs: Vec<Masked>,
    #[cfg(test)]
    right_guesses: usize,
}

#[derive(Default)]
struct Chunk {
    bytes: Vec<u8>,
    /// Its lead-in ends here.
    start: usize,
    end: usize,
}

enum Turn {
    Helped(Receiver<Work>),
    Own(Chunk),
}

struct Job {
    chunk: Chunk,
    engine: Engine,
    out: Masked,
    done: SyncSender<Work>,
}

struct Work {
    chunk: Chunk,
    /// The engine at the chunk's start, and at its end.
    guess: Engine,
    engine: Engine,
    out: Masked,
}

impl Crew {
    /// `None` if no thread can be started. They end when the crew is dropped.
    pub fn start(helpers: usize) -> Option<Self> {
        let (jobs, queue) = channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        let start_one = |_: &usize| {
            let queue = Arc::clone(&queue);
            let next = move || queue.lock().ok()?.recv().ok();
            thread::Builder::new()
                .spawn(move || std::iter::from_fn(next).for_each(Job::run))
                .is_ok()
        };
        let helpers = (0..helpers.min(MAX_HELPERS)).take_while(start_one).count();
        (helpers > 0).then(|| Self {
            jobs,
            queue,
            chunk_length: LONGEST_CHUNK.min(ALL_CHUNKS / (helpers + 3)),
            under_way: VecDeque::new(),
            most_under_way: helpers + 3,
            next: Chunk::default(),
            ending: None,
            pause: (0, 0),
            spare_bytes: Vec::new(),
            spare_outputs: Vec::new(),
            #[cfg(test)]
            right_guesses: 0,
        })
    }

    /// Brings `engine` past one more chunk, and returns its length. As with a read, the end is a zero or an error.
    pub fn advance(
        &mut self,
        engine: &mut Engine,
        read: Reader<'_>,
        out: &mut Masked,
    ) -> Result<usize, ReadError> {
        while self.ending.is_none() && self.has_room() {
            let chunk = self.read_chunk(read, engine.memory());
            if chunk.start < chunk.end {
                let turn = self.assign(chunk, engine);
                self.under_way.push_back(turn);
            }
        }
        let chunk = match self.under_way.pop_front() {
            Some(Turn::Helped(work)) => self.accept(self.wait_for(&work), engine, out),
            Some(Turn::Own(chunk)) => chunk.pass_through(engine, out),
            None => return self.ending.take().unwrap_or(Ok(())).map(|()| 0),
        };
        self.spare_bytes.push(chunk.bytes);
        Ok(chunk.end - chunk.start)
    }

    /// This thread has a core too, so it takes waiting jobs meanwhile.
    fn wait_for(&self, work: &Receiver<Work>) -> Work {
        loop {
            if let Ok(work) = work.try_recv() {
                return work;
            }
            // An idle helper holds the lock.
            match self.queue.try_lock().ok().and_then(|queue| queue.try_recv().ok()) {
                Some(job) => job.run(),
                None => return work.recv().expect("a helper panicked"),
            }
        }
    }

    /// Nothing is read ahead of a chunk that no helper has, so that the next guess starts from where that one ends.
    fn has_room(&self) -> bool {
        self.under_way.len() < self.most_under_way
            && !matches!(self.under_way.back(), Some(Turn::Own(_)))
    }

    fn read_chunk(&mut self, read: Reader<'_>, lead_in: usize) -> Chunk {
        let mut chunk = std::mem::take(&mut self.next);
        chunk.bytes.resize(self.chunk_length, 0);
        while chunk.end < chunk.bytes.len() && self.ending.is_none() {
            // What checks a piece as it is read finds it in the cache.
            let most = chunk.bytes.len().min(chunk.end + (128 << 10));
            match read(&mut chunk.bytes[chunk.end..most]) {
                Ok(length @ 1..) => chunk.end += length,
                ending => self.ending = Some(ending.map(drop)),
            }
        }
        if self.ending.is_none() {
            let filled = chunk.end;
            let past_feed = |from: usize, feed: Option<usize>| feed.map(|feed| from + feed + 1);
            let last = filled - self.chunk_length / 2;
            chunk.end =
                past_feed(last, memchr::memrchr(b'\n', &chunk.bytes[last..])).unwrap_or(filled);
            let near = chunk.end - lead_in;
            let first = past_feed(near, memchr::memchr(b'\n', &chunk.bytes[near..chunk.end]))
                .unwrap_or(chunk.end);
            let mut bytes = self.spare_bytes.pop().unwrap_or_else(|| vec![0; chunk.bytes.len()]);
            bytes[..filled - first].copy_from_slice(&chunk.bytes[first..]);
            self.next = Chunk { bytes, start: chunk.end - first, end: filled - first };
        }
        chunk
    }

    fn assign(&mut self, chunk: Chunk, engine: &Engine) -> Turn {
        // With no lead-in, it is the first or lies in one long line.
        if chunk.start == 0 || self.pause.0 > 0 || engine.has_backlog() {
            self.pause.0 = self.pause.0.saturating_sub(1);
            return Turn::Own(chunk);
        }
        let ((done, work), out) = (sync_channel(1), self.spare_outputs.pop().unwrap_or_default());
        let job = Job { chunk, engine: engine.clone(), out, done };
        self.jobs.send(job).expect("the crew keeps the queue");
        Turn::Helped(work)
    }

    fn accept(&mut self, mut work: Work, engine: &mut Engine, out: &mut Masked) -> Chunk {
        if work.guess != *engine {
            self.pause = (self.pause.1, LONGEST_PAUSE.min(2 * self.pause.1 + 1));
            return work.chunk.pass_through(engine, out);
        }
        (*engine, self.pause) = (work.engine, (0, 0));
        #[cfg(test)]
        {
            self.right_guesses += 1;
        }
        out.append(&mut work.out);
        self.spare_outputs.push(work.out);
        work.chunk
    }
}

impl Chunk {
    fn pass_through(self, engine: &mut Engine, out: &mut Masked) -> Self {
        engine.push(&self.bytes[self.start..self.end], out);
        engine.shed(out);
        self
    }
}

impl Job {
    fn run(self) {
        let Self { chunk, mut engine, mut out, done } = self;
        let discarded = &mut Masked::default();
        engine.push(&chunk.bytes[..chunk.start], discarded);
        engine.shed(discarded);
        let guess = engine.clone();
        let chunk = chunk.pass_through(&mut engine, &mut out);
        // Nobody waits if the masker has been dropped.
        let _ = done.send(Work { chunk, guess, engine, out });
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use fastrand::Rng;
    use sigilo_redact::{Redactor, Subject, TokenKey};

    use super::*;
    use crate::locate::Calendar;
    use crate::mask::notary::{Notary, Purpose};

    const CHUNK: usize = 280 << 10;

    /// The text, each mark's line and rule, and the subjects.
    type Outcome = (Vec<u8>, Vec<(usize, usize)>, Vec<Subject>);

    /// Also tells how many guesses were right.
    fn mask(mut text: &[u8], helpers: usize) -> (Outcome, usize) {
        let calendar = Arc::new(Calendar::new(None, jiff::Timestamp::UNIX_EPOCH));
        let notary =
            Notary::new(&Redactor::default(), Purpose::note(&TokenKey::from([7; 32]), &calendar));
        let (mut out, mut right) = (Masked::default(), 0);
        let mut engine = Engine::new(&text[..4096], notary, &mut out);
        match Crew::start(helpers) {
            Some(crew) => {
                let mut crew = Crew { chunk_length: CHUNK, ..crew };
                while crew.advance(&mut engine, &mut |room| Ok(text.read(room)?), &mut out).unwrap()
                    > 0
                {}
                right = crew.right_guesses;
            }
            None => engine.push(text, &mut out),
        }
        engine.finish(&mut out);
        let feeds: Vec<usize> = memchr::memchr_iter(b'\n', &out.text).collect();
        let marks = out
            .marks
            .iter()
            .map(|mark| (feeds.partition_point(|&feed| feed < mark.offset), mark.rule));
        let marks = marks.collect();
        ((out.text, marks, out.subjects), right)
    }

    #[track_caller]
    fn right_guesses(text: &str) -> usize {
        let (alone, (shared, right)) = (mask(text.as_bytes(), 0).0, mask(text.as_bytes(), 3));
        assert!(!alone.1.is_empty());
        assert!(alone.0 == shared.0, "the texts differ");
        assert!(alone.1 == shared.1, "the marks differ");
        assert!(alone.2 == shared.2, "the subjects differ");
        right
    }

    fn repeated(length: usize, mut record: impl FnMut(usize) -> String) -> String {
        let mut text = String::new();
        while text.len() < length {
            text += &record(text.len());
        }
        text
    }

    fn log_line(number: usize) -> String {
        let value =
            if number.is_multiple_of(7) { format!("p{number}@example.com") } else { "ok".into() };
        format!("2027-01-02T10:00:00Z INFO request {number} answered {value}\n")
    }

    #[test]
    fn helpers_do_the_work_on_the_usual_shapes() {
        let length = 8 * CHUNK;
        let row = |number| format!("{number},tigre{number},sul,2026-01-02,ativo\n");
        let item = |number| {
            format!(
                "  {{\n    \"id\": {number},\n    \"email\": \"p{number}@example.com\"\n  }},\n"
            )
        };
        let docker = |number| {
            let (log, time) =
                (serde_json::json!(log_line(number)), "2027-01-02T10:00:00.123456789Z");
            format!("{{\"log\":{log},\"stream\":\"stdout\",\"time\":\"{time}\"}}\n")
        };
        let quiet = |number| format!("2027-01-02T10:00:00Z INFO request {number} answered\n");
        for (name, text) in [
            ("log", repeated(length, log_line)),
            ("table", "id,senha,setor,data,situacao\n".to_owned() + &repeated(length, row)),
            ("list", "[\n".to_owned() + &repeated(length, item)),
            ("Docker", repeated(length, docker)),
            (
                "one finding",
                repeated(CHUNK + CHUNK / 2, quiet) + &log_line(7) + &repeated(length, quiet),
            ),
        ] {
            let right = right_guesses(&text);
            assert!(right >= 5, "{name}: {right}");
        }
    }

    #[test]
    fn what_opens_before_a_lead_in_still_masks_the_chunks_after_it() {
        type Record = fn(usize) -> String;
        let openings: [(&str, Record); 5] = [
            ("id,senha,setor\n", |number| format!("{number},tigre{number},sul\n")),
            ("{\"enderecos\": [\n", |number| format!("  \"lugar {number}\",\n")),
            ("CREATE TABLE t (id int, senha text);\n", |number| {
                format!("INSERT INTO t VALUES ({number}, 'tigre');\n")
            }),
            ("INSERT INTO u (id, senha) VALUES\n", |number| format!("({number}, 'tigre'),\n")),
            ("{\"senha\": \"", |_| "one long line ".into()),
        ];
        for seed in 0..openings.len() {
            let mut random = Rng::with_seed(seed as u64);
            let mut text = String::new();
            for (opening, record) in [openings[seed], openings[random.usize(..openings.len())]] {
                text += &repeated(random.usize(CHUNK..3 * CHUNK), log_line);
                text += opening;
                text += &repeated(random.usize(2 * CHUNK..4 * CHUNK), record);
                text += "\n";
            }
            assert!(right_guesses(&text) + 1 < text.len() / CHUNK, "seed {seed}");
        }
    }

    #[test]
    fn an_error_comes_after_all_that_was_read() {
        let text = repeated(3 * CHUNK, log_line);
        let mut out = Masked::default();
        let mut engine =
            Engine::new(&[], Notary::new(&Redactor::default(), Purpose::Mask), &mut out);
        let (mut crew, mut rest) =
            (Crew { chunk_length: CHUNK, ..Crew::start(2).unwrap() }, text.as_bytes());
        let mut read = |room: &mut [u8]| {
            Some(rest.read(room)?).filter(|&length| length > 0).ok_or(ReadError::Binary)
        };
        let mut steps = std::iter::repeat_with(|| crew.advance(&mut engine, &mut read, &mut out));
        assert!(matches!(
            steps.find(|step| !matches!(step, Ok(1..))),
            Some(Err(ReadError::Binary))
        ));
        engine.finish(&mut out);
        assert!(out.text == Redactor::default().redact(&text).as_bytes());
    }
}
