//! A span's extensions are keyed by type, so two instances of one layer would share an entry.

use std::sync::atomic::{AtomicUsize, Ordering};

use tracing_subscriber::registry::{Extensions, ExtensionsMut};

/// Gives one layer instance its own value of each type in each span.
#[derive(Debug)]
pub(crate) struct SpanStore {
    owner: usize,
}

struct Entries<T>(Vec<(usize, T)>);

impl SpanStore {
    pub(crate) fn new() -> Self {
        static OWNERS: AtomicUsize = AtomicUsize::new(0);
        Self { owner: OWNERS.fetch_add(1, Ordering::Relaxed) }
    }

    pub(crate) fn get<'a, T: 'static>(&self, extensions: &'a Extensions<'_>) -> Option<&'a T> {
        let Entries(entries) = extensions.get()?;
        entries.iter().find(|(owner, _)| *owner == self.owner).map(|(_, value)| value)
    }

    pub(crate) fn get_mut<'a, T: 'static>(
        &self,
        extensions: &'a mut ExtensionsMut<'_>,
    ) -> Option<&'a mut T> {
        let Entries(entries) = extensions.get_mut()?;
        entries.iter_mut().find(|(owner, _)| *owner == self.owner).map(|(_, value)| value)
    }

    pub(crate) fn set<T: Send + Sync + 'static>(
        &self,
        extensions: &mut ExtensionsMut<'_>,
        value: T,
    ) {
        match extensions.get_mut::<Entries<T>>() {
            Some(Entries(entries)) => {
                entries.retain(|(owner, _)| *owner != self.owner);
                entries.push((self.owner, value));
            }
            None => extensions.insert(Entries(vec![(self.owner, value)])),
        }
    }
}
