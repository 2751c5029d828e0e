//! Copies one input to one output through the redactor, letting finished lines out whenever the input pauses.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use sigilo_core::Auditor;
use sigilo_redact::Redactor;
use sigilo_scan::{Masker, ReadError};

use super::preview::{Preview, Tee};

/// The rest of a record, which may show its first lines to be personal, is awaited this long if it may never come.
const MID_RECORD_WAIT: Duration = Duration::from_millis(20);

pub enum Failure {
    Read(ReadError),
    Write(io::Error),
}

/// What was read before an error is still masked, recorded and written.
pub fn copy(
    redactor: &Redactor,
    input: &File,
    out: &mut impl Write,
    auditor: Option<&Arc<Auditor>>,
) -> Result<(), Failure> {
    let may_pause = !input.metadata().is_ok_and(|metadata| metadata.is_file());
    let preview = auditor.map(|auditor| Preview::new(auditor, redactor));
    let masker = match auditor.zip(preview.as_ref()) {
        Some((auditor, preview)) => {
            Masker::audited(redactor, Arc::clone(auditor), Tee(input, preview))
        }
        None => Masker::open(redactor, input),
    };
    let mut masker = masker.map_err(Failure::Read)?;
    if !may_pause {
        masker = masker.on_all_cores();
    }
    loop {
        let step = masker.advance();
        if may_pause && !is_ready(input, Duration::ZERO) {
            let is_in_object = masker.is_in_object();
            let goes_on = (is_in_object || masker.is_mid_record()) && {
                preview.iter().for_each(Preview::look_if_overdue);
                is_ready(input, MID_RECORD_WAIT)
            };
            if is_in_object {
                preview.iter().for_each(Preview::look_if_overdue);
            } else if !goes_on {
                masker.flush();
                preview.iter().for_each(Preview::flushed);
            }
        }
        masker.take(|masked| out.write_all(masked)).map_err(Failure::Write)?;
        if !step.map_err(Failure::Read)? {
            return Ok(());
        }
    }
}

/// The standard streams buffer by line, which only costs time here.
pub fn unbuffered(stream: &impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// Whether both are one file, pipe or terminal.
pub fn is_same(a: &File, b: &File) -> bool {
    let identity = |file: &File| file.metadata().ok().map(|meta| (meta.dev(), meta.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

fn is_ready(input: &File, patience: Duration) -> bool {
    poll(&mut [PollFd::new(input, PollFlags::IN)], patience.try_into().ok().as_ref())
        .is_ok_and(|ready| ready > 0)
}
