//! A small typesetter for A4 pages, measured in points from the top left.
//!
//! A [`Sheet`] cuts whatever it is given into strips, each one line high. `pages` deals the strips onto pages, and
//! `write` turns those into tagged PDF/A.

mod blocks;
mod font;
mod pages;
mod text;
mod write;

use std::rc::Rc;

use krilla::tagging::TagKind;

pub use blocks::Tone;
pub use font::Face;
pub use text::{Style, Text};
pub use write::Cover;

pub type Colour = [u8; 3];

pub const INK: Colour = [0x1c, 0x22, 0x2b];
pub const MUTED: Colour = [0x57, 0x61, 0x6e];
pub const NAVY: Colour = [0x16, 0x32, 0x54];
pub const RULE: Colour = [0xcf, 0xd5, 0xdd];
pub const PALE: Colour = [0xf0, 0xf3, 0xf7];
pub const AMBER: Colour = [0x85, 0x4d, 0x00];
pub const PALE_AMBER: Colour = [0xff, 0xf1, 0xd0];
pub const RED: Colour = [0xa3, 0x1f, 0x24];
pub const PALE_RED: Colour = [0xfb, 0xe6, 0xe6];
pub const GREEN: Colour = [0x14, 0x5c, 0x38];
pub const PALE_GREEN: Colour = [0xe0, 0xf3, 0xe6];

const PAGE: (f32, f32) = (595.28, 841.89);
const MARGIN: f32 = 58.0;
const TOP: f32 = 68.0;
const HEIGHT: f32 = PAGE.1 - TOP - 62.0;
pub const WIDTH: f32 = PAGE.0 - 2.0 * MARGIN;

#[derive(Default)]
pub struct Sheet {
    strips: Vec<Strip>,
    /// The structure that screen readers follow: each element, and the earlier one that holds it.
    elements: Vec<(TagKind, Option<usize>)>,
}

/// Something drawn. Its `element` is its place in the structure; without one it is decoration.
#[derive(Clone)]
pub struct Mark {
    x: f32,
    y: f32,
    colour: Colour,
    shape: Shape,
    element: Option<usize>,
}

#[derive(Clone)]
enum Shape {
    Words { text: String, face: Face, size: f32 },
    Block { width: f32, height: f32 },
}

impl Mark {
    pub fn block(x: f32, y: f32, width: f32, height: f32, colour: Colour) -> Self {
        Self { x, y, colour, shape: Shape::Block { width, height }, element: None }
    }

    /// One line on the baseline `y`. `anchor` is the share of its width that lies left of `x`.
    pub fn words(x: f32, y: f32, anchor: f32, text: &str, style: Style, size: f32) -> Self {
        let (face, text) = (style.face, style.face.printable(text).replace('\n', " "));
        let x = x - anchor * face.width(&text, size);
        Self { x, y, colour: style.colour, shape: Shape::Words { text, face, size }, element: None }
    }

    fn moved(self, right: f32, down: f32) -> Self {
        Self { x: self.x + right, y: self.y + down, ..self }
    }
}

/// A band across the page that is never cut.
#[derive(Clone, Default)]
struct Strip {
    /// Space above it, dropped at the top of a page.
    gap: f32,
    height: f32,
    marks: Vec<Mark>,
    keep_with_next: bool,
    starts_page: bool,
    /// The head of its table, drawn again if this strip opens a page.
    head: Option<Rc<[Strip]>>,
    bookmark: Option<Bookmark>,
}

#[derive(Clone)]
struct Bookmark {
    title: String,
    is_section: bool,
}

impl Sheet {
    fn element(&mut self, tag: impl Into<TagKind>, parent: Option<usize>) -> usize {
        self.elements.push((tag.into(), parent));
        self.elements.len() - 1
    }
}
