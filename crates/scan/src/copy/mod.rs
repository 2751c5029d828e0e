//! Copies one input to one output through the redactor, letting finished lines out whenever the input pauses.

mod preview;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use preview::{Preview, Tee};
use rustix::event::{PollFd, PollFlags, poll};
use sigilo_core::Auditor;
use sigilo_redact::Redactor;

use crate::{Masker, ReadError};

/// How long an unfinished record is held back, since its later lines may show the earlier ones to be personal.
const MID_RECORD_WAIT: Duration = Duration::from_millis(20);

/// Which end of a copy failed.
#[derive(Debug)]
pub enum CopyError {
    Read(ReadError),
    Write(io::Error),
}

/// What was read before an error is still masked, recorded and written.
pub fn copy_masked(
    redactor: &Redactor,
    input: &File,
    out: &mut impl Write,
    auditor: Option<&Arc<Auditor>>,
) -> Result<(), CopyError> {
    let may_pause = !input.metadata().is_ok_and(|metadata| metadata.is_file());
    let preview = auditor.map(|auditor| Preview::new(auditor, redactor));
    let masker = match auditor.zip(preview.as_ref()) {
        Some((auditor, preview)) => {
            Masker::audited(redactor, Arc::clone(auditor), Tee(input, preview))
        }
        None => Masker::open(redactor, input),
    };
    let mut masker = masker.map_err(CopyError::Read)?;
    if !may_pause {
        masker = masker.on_all_cores();
    }
    let look_if_overdue = || preview.as_ref().map(Preview::look_if_overdue);
    loop {
        let step = masker.advance();
        if may_pause && !is_ready(input, Duration::ZERO) {
            let is_in_object = masker.is_in_object();
            let mut goes_on = false;
            if is_in_object || masker.is_mid_record() {
                look_if_overdue();
                goes_on = is_ready(input, MID_RECORD_WAIT);
            }
            if is_in_object {
                look_if_overdue();
            } else if !goes_on {
                masker.flush();
                preview.as_ref().map(Preview::flushed);
            }
        }
        masker.take(|masked| out.write_all(masked)).map_err(CopyError::Write)?;
        if !step.map_err(CopyError::Read)? {
            return Ok(());
        }
    }
}

/// Like [`copy_masked`], for a child's output: the pipe is read to its end even if it cannot be masked, and `note` is
/// told of any failure. Returns whether everything was passed on, or the reader left.
pub fn relay_masked(
    redactor: &Redactor,
    mut pipe: File,
    mut out: impl Write,
    auditor: Option<&Arc<Auditor>>,
    note: impl Fn(&str),
) -> bool {
    let mut is_whole = true;
    loop {
        let error = match copy_masked(redactor, &pipe, &mut out, auditor) {
            Ok(()) => return is_whole,
            Err(CopyError::Write(error)) if error.kind() == ErrorKind::BrokenPipe => {
                return is_whole;
            }
            Err(CopyError::Write(error)) => {
                note(&format!("cannot pass the command's output on: {error}"));
                return false;
            }
            Err(CopyError::Read(error)) => error,
        };
        note(&format!("withholding output of the command that cannot be masked: {error}"));
        is_whole = false;
        // One line of UTF-16 must not silence a server's log for good.
        if !(matches!(error, ReadError::MixedEncodings) && skip_to_narrow_line(&mut pipe)) {
            // Closing the pipe would kill the command.
            let _ = io::copy(&mut pipe, &mut io::sink());
            return false;
        }
    }
}

/// Reads to the end of the next whole line that has no NUL, and not beyond. Returns whether there was one.
fn skip_to_narrow_line(pipe: &mut File) -> bool {
    let (mut byte, mut has_nul) = ([0], true);
    while pipe.read_exact(&mut byte).is_ok() {
        match byte {
            [b'\n'] if !has_nul => return true,
            [b'\n'] => has_nul = false,
            [other] => has_nul |= other == 0,
        }
    }
    false
}

fn is_ready(input: &File, patience: Duration) -> bool {
    poll(&mut [PollFd::new(input, PollFlags::IN)], patience.try_into().ok().as_ref())
        .is_ok_and(|ready| ready > 0)
}
