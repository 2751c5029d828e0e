//! Tables whose syntax is more than lines. One is read at a time, from its names to its last row.

use super::Pass;
use super::html::HtmlTable;
use super::name_list::NameList;
use super::scope::Stop;
use super::tuples::Tuples;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Listings {
    open: Option<Listing>,
    /// Where the last one ended.
    pub end: usize,
}

#[derive(Clone, PartialEq)]
pub(super) enum Listing {
    Names(NameList),
    Tuples(Tuples),
    Html(HtmlTable),
}

impl Listings {
    /// Whether no other listing holds `at`.
    pub fn is_free(&self, at: usize) -> bool {
        self.open.is_none() && at >= self.end
    }

    pub fn rebase(&mut self, removed: usize) {
        self.end = self.end.saturating_sub(removed);
        match &mut self.open {
            Some(Listing::Names(list)) => list.tokens.at -= removed,
            Some(Listing::Tuples(tuples)) => {
                tuples.tokens.at -= removed;
                tuples.columns.rebase(removed);
            }
            Some(Listing::Html(table)) => {
                table.at -= removed;
                table.columns.iter_mut().for_each(|columns| columns.rebase(removed));
            }
            None => {}
        }
    }
}

impl Pass<'_> {
    pub(super) fn resume_listing(&mut self) {
        if let Some(listing) = self.state.listings.open.take() {
            self.walk_listing(listing);
        }
    }

    pub(super) fn walk_listing(&mut self, mut listing: Listing) {
        let stop = match &mut listing {
            Listing::Names(list) => match self.walk_names(list) {
                Ok(rows) => return self.walk_listing(Listing::Tuples(rows)),
                Err(stop) => stop,
            },
            Listing::Tuples(tuples) => self.walk_tuples(tuples),
            Listing::Html(table) => self.walk_html(table),
        };
        match stop {
            Stop::Closed(end) => self.state.listings.end = end,
            Stop::Paused(_) => self.state.listings.open = Some(listing),
        }
    }
}
