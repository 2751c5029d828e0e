//! What a run that judges egress was asked to do, be it a `watch` or a proxy.

use std::path::{Path, PathBuf};

use crate::baseline::Location;
use sigilo_core::event::Component;

pub struct Duty<'a> {
    pub post: Post<'a>,
    pub location: &'a Location,
    pub learn: bool,
    /// Other homes whose `drift` events end learning.
    pub from: &'a [PathBuf],
    pub json: bool,
    pub all: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Post<'a> {
    Host,
    Command,
    Capture(&'a Path),
    Proxy,
}

impl Duty<'_> {
    pub fn capture(&self) -> Option<&Path> {
        if let Post::Capture(path) = self.post { Some(path) } else { None }
    }

    /// Whether new agents and servers learn by themselves, for a term.
    pub fn grants_terms(&self) -> bool {
        matches!(self.post, Post::Host | Post::Proxy) && !self.learn && !self.location.is_named()
    }

    /// Its name in `start`, `alive` and `stop` events. Only `watch` says that the machine was monitored.
    pub fn what(&self) -> Component {
        match self.post {
            Post::Host | Post::Command => Component::Watch,
            Post::Capture(_) => Component::Capture,
            Post::Proxy => Component::Proxy,
        }
    }
}
