//! Reads several ledgers as one.

use sigilo_core::event::Event;
use sigilo_ledger::{Error, EventSource, Filter, Unreadable, merged};

/// In time order, and each event once even if two sources hold it. Those that cannot be read are counted.
pub fn events<'a>(
    sources: &[&'a dyn EventSource],
    filter: &'a Filter,
    unreadable: &'a mut Unreadable,
) -> Result<impl Iterator<Item = Result<Event, Error>> + use<'a>, Error> {
    let mut streams = Vec::new();
    for source in sources {
        streams.push(source.select(filter, source.head()?));
    }
    let read = merged(streams).map(|stored| stored?.event());
    Ok(read.filter_map(|event| unreadable.pass_over(event).transpose()))
}
