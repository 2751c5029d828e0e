//! Process-wide set-up: the global subscriber, the `log` bridge and the panic hook.

use tracing_core::{Dispatch, LevelFilter, Subscriber, dispatcher};
use tracing_log::{AsLog, LogTracer};
use tracing_subscriber::registry::LookupSpan;

use crate::error::or_stop;
use crate::mask::Masker;
use crate::{Error, Format, RedactedSubscriber, builder, panic};

/// Logs to stderr, masked, along with `log` records and panic messages.
///
/// Reads `RUST_LOG` (default `info`), `SIGILO_LOG_FORMAT` (`text` or `json`), `NO_COLOR` and the
/// user's `sigilo.toml`. [`builder()`] changes the defaults.
///
/// # Panics
///
/// Where [`try_init`] returns an error.
#[track_caller]
pub fn init() {
    builder().init();
}

/// Like [`init`], but a bad configuration or an earlier subscriber or logger is an error.
pub fn try_init() -> Result<(), Error> {
    builder().try_init()
}

/// Installs `subscriber` with all its layers masked, along with `log` records and panic messages.
///
/// # Panics
///
/// Where [`try_init_with`] returns an error.
#[track_caller]
pub fn init_with<S>(subscriber: S)
where
    S: Subscriber + for<'a> LookupSpan<'a> + Send + Sync,
{
    or_stop(try_init_with(subscriber));
}

/// Like [`init_with`], but a bad configuration or an earlier subscriber or logger is an error.
pub fn try_init_with<S>(subscriber: S) -> Result<(), Error>
where
    S: Subscriber + for<'a> LookupSpan<'a> + Send + Sync,
{
    let masker = Masker::shared()?;
    let format = Format::from_env()?.unwrap_or_default();
    let level = subscriber.max_level_hint();
    install(RedactedSubscriber::new(subscriber, masker.clone()).into(), level, masker, format)
}

/// `level` is the most verbose that is logged, if that is known.
pub(crate) fn install(
    dispatch: Dispatch,
    level: Option<LevelFilter>,
    masker: Masker,
    format: Format,
) -> Result<(), Error> {
    dispatcher::set_global_default(dispatch).map_err(|_| Error::SubscriberAlreadySet)?;
    masker.share();
    panic::set_hook(masker, format);
    LogTracer::init_with_filter(level.unwrap_or(LevelFilter::TRACE).as_log())
        .map_err(|_| Error::LoggerAlreadySet)
}
