//! Follows an interface by its name, since one that is made anew gets another index.

use std::os::unix::net::UnixDatagram;

use rustix::net::netdevice::name_to_index;

use crate::capture::{CaptureError, no_such_interface};

#[derive(Debug)]
pub struct OnlyInterface {
    name: String,
    socket: UnixDatagram,
    /// The present index and the one before it, whose last packets may still be unread.
    indices: [u32; 2],
}

impl OnlyInterface {
    /// `None` for `any`.
    pub fn named(name: &str) -> Result<Option<Self>, CaptureError> {
        if name == "any" {
            return Ok(None);
        }
        let socket = UnixDatagram::unbound()?;
        let index = name_to_index(&socket, name).map_err(|_| no_such_interface())?;
        Ok(Some(Self { name: name.into(), socket, indices: [index; 2] }))
    }

    pub(super) fn is(&mut self, index: u32) -> bool {
        if !self.indices.contains(&index) && name_to_index(&self.socket, &self.name) == Ok(index) {
            self.indices = [index, self.indices[0]];
        }
        self.indices.contains(&index)
    }
}
