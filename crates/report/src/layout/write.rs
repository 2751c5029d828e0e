//! Pages as a tagged PDF/A-2a file, with running heads, an outline and metadata.

use jiff::Timestamp;
use jiff::tz::Offset;
use krilla::color::rgb;
use krilla::configure::{Archival, ConfigurationBuilder};
use krilla::destination::XyzDestination;
use krilla::error::KrillaResult;
use krilla::geom::{PathBuilder, Point, Rect};
use krilla::metadata::{DateTime, Metadata};
use krilla::outline::{Outline, OutlineNode};
use krilla::page::PageSettings;
use krilla::paint::Fill;
use krilla::surface::Surface;
use krilla::tagging::{Artifact, ArtifactType, ContentTag, Node, TagGroup, TagTree};
use krilla::{Document, SerializeSettings};

use super::pages::{Page, paginate};
use super::*;

/// What the file and every page say about the document.
pub struct Cover<'a> {
    pub title: String,
    /// A BCP 47 tag.
    pub language: &'a str,
    pub created: Timestamp,
    /// At the top right of each page.
    pub stamp: (&'a str, Style),
    pub footer: &'a str,
    /// Words "page 1 of 2".
    pub numbering: &'a dyn Fn(usize, usize) -> String,
}

impl Sheet {
    pub fn finish(self, cover: &Cover) -> KrillaResult<Vec<u8>> {
        let configuration =
            ConfigurationBuilder::new().with_archival_validator(Archival::A2_A).finish();
        let configuration = configuration.expect("a single standard conflicts with nothing");
        let mut document =
            Document::new_with(SerializeSettings { configuration, ..SerializeSettings::default() });
        let mut pages = paginate(&self.strips);
        let (count, mut contents) = (pages.len(), vec![Vec::new(); self.elements.len()]);
        for (index, page) in pages.iter_mut().enumerate() {
            page.marks.extend(running_heads(cover, &(cover.numbering)(index + 1, count)));
            // Decoration goes underneath, and the rest in reading order, so that text is copied cell by cell.
            page.marks.sort_by_key(|mark| mark.element);
            let mut paper =
                document.start_page_with(PageSettings::from_wh(PAGE.0, PAGE.1).unwrap_or_default());
            let mut surface = paper.surface();
            for marks in page.marks.chunk_by(|one, next| one.element == next.element) {
                match marks[0].element {
                    Some(element) => {
                        contents[element].push(surface.start_tagged(ContentTag::Other).into())
                    }
                    None => {
                        _ = surface.start_tagged(ContentTag::Artifact(Artifact::with_kind(
                            ArtifactType::Layout,
                        )))
                    }
                }
                marks.iter().for_each(|mark| draw(&mut surface, mark));
                surface.end_tagged();
            }
        }
        document.set_tag_tree(structure(self.elements, contents));
        document.set_outline(outline(pages));
        document.set_metadata(metadata(cover));
        document.finish()
    }
}

fn running_heads(cover: &Cover, number: &str) -> [Mark; 6] {
    let (right, top, bottom) = (MARGIN + WIDTH, 42.0, PAGE.1 - 36.0);
    [
        Mark::words(MARGIN, top, 0.0, &cover.title, Style::MUTED, 7.5),
        Mark::words(right, top, 1.0, cover.stamp.0, cover.stamp.1, 7.5),
        Mark::block(MARGIN, top + 6.0, WIDTH, 0.5, RULE),
        Mark::block(MARGIN, bottom - 12.0, WIDTH, 0.5, RULE),
        Mark::words(MARGIN, bottom, 0.0, cover.footer, Style::MUTED, 7.5),
        Mark::words(right, bottom, 1.0, number, Style::MUTED, 7.5),
    ]
}

fn draw(surface: &mut Surface, mark: &Mark) {
    let [red, green, blue] = mark.colour;
    surface.set_fill(Some(Fill {
        paint: rgb::Color::new(red, green, blue).into(),
        ..Fill::default()
    }));
    match &mark.shape {
        Shape::Words { text, face, size } => {
            let glyphs: Vec<_> = face.glyphs(text).collect();
            surface.draw_glyphs(
                Point::from_xy(mark.x, mark.y),
                &glyphs,
                face.font(),
                text,
                *size,
                false,
            );
        }
        Shape::Block { width, height } => {
            let mut path = PathBuilder::new();
            Rect::from_xywh(mark.x, mark.y, *width, *height)
                .into_iter()
                .for_each(|block| path.push_rect(block));
            path.finish().iter().for_each(|path| surface.draw_path(path));
        }
    }
}

/// Builds from the last element to the first, so that each is whole before its parent takes it.
fn structure(elements: Vec<(TagKind, Option<usize>)>, mut contents: Vec<Vec<Node>>) -> TagTree {
    let mut top = Vec::new();
    contents.iter_mut().for_each(|nodes| nodes.reverse());
    for (index, (tag, parent)) in elements.into_iter().enumerate().rev() {
        let children = contents[index].drain(..).rev().collect();
        parent
            .map_or(&mut top, |parent| &mut contents[parent])
            .push(TagGroup::with_children(tag, children).into());
    }
    top.reverse();
    top.into()
}

fn outline(pages: Vec<Page>) -> Outline {
    let mut sections: Vec<OutlineNode> = Vec::new();
    for (index, page) in pages.into_iter().enumerate() {
        for (bookmark, y) in page.bookmarks {
            let node = OutlineNode::new(
                bookmark.title,
                XyzDestination::new(index, Point::from_xy(0.0, y - 12.0)),
            );
            match sections.last_mut().filter(|_| !bookmark.is_section) {
                Some(section) => section.push_child(node),
                None => sections.push(node),
            }
        }
    }
    let mut outline = Outline::new();
    sections.into_iter().for_each(|section| outline.push_child(section));
    outline
}

fn metadata(cover: &Cover) -> Metadata {
    let utc = Offset::UTC.to_datetime(cover.created);
    let day =
        DateTime::new(utc.year().unsigned_abs()).month(utc.month() as u8).day(utc.day() as u8);
    let created = day
        .hour(utc.hour() as u8)
        .minute(utc.minute() as u8)
        .second(utc.second() as u8)
        .utc_offset_hour(0);
    Metadata::new()
        .title(Face::Regular.printable(&cover.title))
        .language(cover.language.into())
        .creator(concat!("Sigilo ", env!("CARGO_PKG_VERSION")).into())
        .creation_date(created)
}
