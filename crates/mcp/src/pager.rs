//! Goes through the pages of a list, for the guard and the probe alike. It does no I/O.

use serde_json::Value;

use crate::jsonrpc::Object;
use crate::pins::Page;

/// A server may announce a change during every pass. After this many, the last one counts.
pub(crate) const MOST_PASSES: usize = 3;

pub(crate) struct Pager {
    params: Value,
    cursor: Option<Value>,
    pages: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Turn {
    More,
    Last,
    /// It goes on past the most pages that are read.
    Endless,
}

impl Pager {
    /// `params` go with the request for every page.
    pub fn new(params: Value) -> Self {
        Self { params, cursor: None, pages: 0 }
    }

    pub fn is_at_start(&self) -> bool {
        self.pages == 0
    }

    /// Those of the next request.
    pub fn params(&self) -> Value {
        let mut params = self.params.clone();
        if let Some(cursor) = &self.cursor {
            params["cursor"] = cursor.clone();
        }
        params
    }

    pub fn turn(&mut self, result: &Object<'_>) -> Turn {
        self.pages += 1;
        self.cursor = Page::next_cursor(result).map(|cursor| cursor.to_value());
        match self.cursor {
            None => Turn::Last,
            Some(_) if self.pages < Page::MOST => Turn::More,
            Some(_) => Turn::Endless,
        }
    }

    pub fn restart(&mut self) {
        (self.cursor, self.pages) = (None, 0);
    }
}
