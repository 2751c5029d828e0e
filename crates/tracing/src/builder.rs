use std::env;
use std::io::{self, IsTerminal};

use sigilo_redact::Redactor;
use tracing_core::Subscriber;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, registry};

use crate::audit::{self, KeepToolSpans};
use crate::error::or_stop;
use crate::install::install;
use crate::mask::Masker;
use crate::{Error, Format, FormatLayer};

/// Starts from the settings of [`init`](crate::init).
///
/// ```
/// use sigilo_tracing::Format;
///
/// sigilo_tracing::builder().format(Format::Json).default_filter("warn,hr_server=debug").init();
/// ```
pub fn builder() -> Builder {
    Builder {
        settings: Settings {
            format: Format::default(),
            default_filter: "info".into(),
            color: None,
            redactor: None,
            audit: None,
        },
        writer: io::stderr,
        is_terminal: io::stderr().is_terminal(),
    }
}

/// Sets up masked logging. Made by [`builder`].
#[derive(Debug)]
#[must_use]
pub struct Builder<W = fn() -> io::Stderr> {
    settings: Settings,
    writer: W,
    is_terminal: bool,
}

#[derive(Debug)]
struct Settings {
    format: Format,
    default_filter: String,
    color: Option<bool>,
    redactor: Option<Redactor>,
    audit: Option<String>,
}

impl<W> Builder<W>
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    /// The format to use unless `SIGILO_LOG_FORMAT` names one.
    pub fn format(mut self, format: Format) -> Self {
        self.settings.format = format;
        self
    }

    /// The filter to use unless `RUST_LOG` holds one, in the same syntax.
    pub fn default_filter(mut self, directives: impl Into<String>) -> Self {
        self.settings.default_filter = directives.into();
        self
    }

    /// Forces colour on or off. By default it is on for a terminal, unless `NO_COLOR` is set.
    pub fn color(mut self, color: bool) -> Self {
        self.settings.color = Some(color);
        self
    }

    /// Masks with `redactor`; `sigilo.toml` is then not read.
    pub fn redactor(mut self, redactor: Redactor) -> Self {
        self.settings.redactor = Some(redactor);
        self
    }

    /// Records for the ledger what the process masks, and whose data it was, as the server `name`.
    ///
    /// Events go to the spool in Sigilo's home, or to stderr if that cannot be written.
    ///
    /// ```no_run
    /// sigilo_tracing::builder().audit("hr").init();
    /// ```
    pub fn audit(mut self, name: &str) -> Self {
        self.settings.audit = Some(name.into());
        self
    }

    /// Writes events to `writer` instead of stderr, one `write_all` to a line.
    pub fn writer<T>(self, writer: T) -> Builder<T>
    where
        T: for<'a> MakeWriter<'a> + Send + Sync + 'static,
    {
        Builder { settings: self.settings, writer, is_terminal: false }
    }

    /// Installs the subscriber, the `log` bridge and the panic hook.
    ///
    /// # Panics
    ///
    /// Where [`try_init`](Self::try_init) returns an error.
    #[track_caller]
    pub fn init(self) {
        or_stop(self.try_init());
    }

    /// Like [`init`](Self::init), but a bad configuration or an earlier subscriber or logger is an
    /// error.
    pub fn try_init(self) -> Result<(), Error> {
        let (filter, layer) = (self.filter(), self.layer()?);
        let (masker, format) = (layer.masker().clone(), layer.format());
        let level = filter.max_level_hint();
        install(stack(filter, layer).into(), level, masker, format)
    }

    /// The subscriber that [`init`](Self::init) would install.
    pub fn subscriber(
        self,
    ) -> Result<impl Subscriber + for<'a> LookupSpan<'a> + Send + Sync + use<W>, Error> {
        Ok(stack(self.filter(), self.layer()?))
    }

    /// The masking formatter alone, with no filter, for a stack of your own.
    pub fn layer(self) -> Result<FormatLayer<W>, Error> {
        let Settings { format, color, redactor, audit, .. } = self.settings;
        let masker = redactor.map_or_else(Masker::shared, |redactor| Ok(Masker::new(redactor)))?;
        let format = Format::from_env()?.unwrap_or(format);
        let color = color.unwrap_or_else(|| self.is_terminal && variable("NO_COLOR").is_none());
        if let Some(name) = audit {
            audit::start(&name, &masker);
        }
        Ok(FormatLayer::new(masker, format, color, self.writer))
    }

    fn filter(&self) -> EnvFilter {
        let directives = variable(EnvFilter::DEFAULT_ENV);
        EnvFilter::new(directives.as_ref().unwrap_or(&self.settings.default_filter))
    }
}

fn stack<W>(
    filter: EnvFilter,
    layer: FormatLayer<W>,
) -> impl Subscriber + for<'a> LookupSpan<'a> + Send + Sync
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    registry().with(layer).with(KeepToolSpans(filter))
}

/// An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}
