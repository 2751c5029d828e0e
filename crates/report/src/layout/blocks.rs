//! Headings, paragraphs, call-outs, tables and pictures, as strips.

use std::num::NonZeroU16;
use std::rc::Rc;

use krilla::tagging::{ListNumbering, TableHeaderScope, Tag};

use super::*;

const BODY: f32 = 9.5;
const SMALL: f32 = 8.5;
const LEADING: f32 = 1.42;
const PADDING: f32 = 6.0;
/// A block of up to this many lines is kept on one page.
const SHORT: usize = 6;
/// And so is a table of up to this height.
const SHORT_TABLE: f32 = 150.0;

#[derive(Clone, Copy)]
pub enum Tone {
    Note,
    Warning,
}

/// Text in a column: where it starts, how wide it is, and its element.
struct Column<'a>(&'a Text, f32, f32, usize);

impl Sheet {
    pub fn new_page(&mut self) {
        self.strips.push(Strip { starts_page: true, keep_with_next: true, ..Strip::default() });
    }

    pub fn title(&mut self, title: &str) {
        self.heading(1, title, 19.0, 0.0);
    }

    pub fn section(&mut self, title: &str) {
        self.heading(2, title, 13.0, 20.0);
        let marks = vec![Mark::block(0.0, 1.0, WIDTH, 0.8, NAVY)];
        self.strips.push(Strip { height: 3.0, marks, keep_with_next: true, ..Strip::default() });
    }

    pub fn subsection(&mut self, title: &str) {
        self.heading(3, title, 10.5, 13.0);
    }

    pub fn paragraph(&mut self, text: impl Into<Text>) {
        let element = self.element(Tag::P, None);
        self.add(7.0, lines(&[Column(&text.into(), 0.0, WIDTH, element)], BODY));
    }

    /// A paragraph that stays with what it introduces.
    pub fn lead(&mut self, text: impl Into<Text>) {
        self.paragraph(text);
        self.hold();
    }

    /// Small print that stays with what it follows.
    pub fn footnote(&mut self, text: &str) {
        self.hold();
        let element = self.element(Tag::P, None);
        self.add(5.0, lines(&[Column(&Text::new(Style::MUTED, text), 0.0, WIDTH, element)], 8.0));
    }

    pub fn bullets(&mut self, items: impl IntoIterator<Item = Text>) {
        let mut list = None;
        for text in items {
            let list = *list.get_or_insert_with(|| self.element(Tag::L(ListNumbering::Disc), None));
            let item = Some(self.element(Tag::LI, Some(list)));
            let (label, body) = (self.element(Tag::Lbl, item), self.element(Tag::LBody, item));
            let columns =
                [Column(&"• ".into(), 4.0, 12.0, label), Column(&text, 16.0, WIDTH - 16.0, body)];
            self.add(3.5, lines(&columns, BODY));
        }
    }

    pub fn callout(&mut self, tone: Tone, text: Text) {
        let (bar, ground) = match tone {
            Tone::Note => (NAVY, PALE),
            Tone::Warning => (AMBER, PALE_AMBER),
        };
        let element = self.element(Tag::P, None);
        let mut strips = padded(lines(&[Column(&text, 11.0, WIDTH - 20.0, element)], 9.0), 5.5);
        shade(&mut strips, ground);
        for strip in &mut strips {
            strip.marks.push(Mark::block(0.0, 0.0, 2.5, strip.height + 0.3, bar));
        }
        self.add(9.0, strips);
    }

    /// Figures to take in at a glance, side by side, each above its caption.
    pub fn tiles(&mut self, tiles: &[(String, String)]) {
        let width = (WIDTH + PADDING) / tiles.len() as f32;
        let mut marks = Vec::new();
        for (index, (figure, caption)) in tiles.iter().enumerate() {
            let (x, inner, element) =
                (index as f32 * width, width - PADDING - 18.0, self.element(Tag::P, None));
            marks.push(Mark::block(x, 0.0, width - PADDING, 55.0, PALE));
            let size = (inner / Face::Heading.width(figure, 1.0)).min(15.0);
            let figure = Mark::words(
                x + 9.0,
                22.0,
                0.0,
                &format!("{figure} "),
                Style::new(Face::Heading, NAVY),
                size,
            );
            marks.push(Mark { element: Some(element), ..figure });
            let caption = Text::new(Style::MUTED, caption).clamped(2);
            for (row, line) in
                lines(&[Column(&caption, x + 9.0, inner, element)], 8.0).into_iter().enumerate()
            {
                marks.extend(
                    line.marks.into_iter().map(|mark| mark.moved(0.0, 27.0 + 10.5 * row as f32)),
                );
            }
        }
        self.add(9.0, vec![Strip { height: 55.0, marks, ..Strip::default() }]);
    }

    /// Each column has a heading and a share of the width. With empty headings, the first column heads the rows.
    pub fn table<const N: usize>(
        &mut self,
        columns: [(&str, f32); N],
        rows: impl IntoIterator<Item = [Text; N]>,
    ) {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() {
            return;
        }
        let table = self.element(Tag::Table, None);
        let shares = columns.map(|(_, share)| share);
        let has_head = columns.iter().any(|(heading, _)| !heading.is_empty());
        let mut head = Vec::new();
        if has_head {
            let cells =
                columns.map(|(heading, _)| Text::new(Style::new(Face::Bold, NAVY), heading));
            head = self.row(table, &shares, &cells, |_| Some(TableHeaderScope::Column));
            shade(&mut head, PALE);
        } else {
            let marks = vec![Mark::block(0.0, 0.0, WIDTH, 0.5, RULE)];
            head.push(Strip { height: 0.5, marks, ..Strip::default() });
        }
        head.iter_mut().for_each(|strip| strip.keep_with_next = true);
        let start = self.strips.len();
        self.add(7.0, head.clone());
        head.iter_mut().flat_map(|strip| &mut strip.marks).for_each(|mark| mark.element = None);
        let head: Rc<[Strip]> = head.into();
        for cells in rows {
            let scope = |column| (column == 0 && !has_head).then_some(TableHeaderScope::Row);
            let strips = self.row(table, &shares, &cells, scope);
            self.strips.extend(
                strips.into_iter().map(|strip| Strip { head: Some(head.clone()), ..strip }),
            );
        }
        if let [all_but_last @ .., _] = &mut self.strips[start..]
            && all_but_last.iter().map(|strip| strip.height).sum::<f32>() < SHORT_TABLE
        {
            all_but_last.iter_mut().for_each(|strip| strip.keep_with_next = true);
        }
    }

    /// `described` is what a screen reader says instead.
    pub fn picture(&mut self, height: f32, mut marks: Vec<Mark>, described: &str) {
        let element = self.element(Tag::Figure(Some(described.into())), None);
        marks.iter_mut().for_each(|mark| mark.element = Some(element));
        self.add(10.0, vec![Strip { height, marks, ..Strip::default() }]);
    }

    fn heading(&mut self, level: u16, title: &str, size: f32, gap: f32) {
        let printable = Face::Heading.printable(title);
        let element = self.element(
            Tag::Hn(NonZeroU16::MIN.saturating_add(level - 1), Some(printable.clone())),
            None,
        );
        let text = Text::new(Style::new(Face::Heading, NAVY), title);
        let mut strips = lines(&[Column(&text, 0.0, WIDTH, element)], size);
        strips.iter_mut().for_each(|strip| strip.keep_with_next = true);
        strips[0].bookmark = Some(Bookmark { title: printable, is_section: level < 3 });
        self.add(gap, strips);
    }

    fn row(
        &mut self,
        table: usize,
        shares: &[f32],
        cells: &[Text],
        scope: impl Fn(usize) -> Option<TableHeaderScope>,
    ) -> Vec<Strip> {
        let row = Some(self.element(Tag::TR, Some(table)));
        let (mut columns, mut x) = (Vec::new(), 0.0);
        for (index, (cell, share)) in cells.iter().zip(shares).enumerate() {
            let element = match scope(index) {
                Some(scope) => self.element(Tag::TH(scope), row),
                None => self.element(Tag::TD, row),
            };
            columns.push(Column(cell, x + PADDING, share * WIDTH - 2.0 * PADDING, element));
            x += share * WIDTH;
        }
        let mut strips = padded(lines(&columns, SMALL), 3.5);
        if let Some(last) = strips.last_mut() {
            last.marks.push(Mark::block(0.0, last.height - 0.5, WIDTH, 0.5, RULE));
        }
        strips
    }

    /// Keeps what comes next on the same page as the last line.
    fn hold(&mut self) {
        if let Some(last) = self.strips.last_mut() {
            last.keep_with_next = true;
        }
    }

    fn add(&mut self, gap: f32, mut strips: Vec<Strip>) {
        let follows_heading = self.strips.last().is_some_and(|strip| strip.bookmark.is_some());
        strips[0].gap = if follows_heading { gap.min(3.0) } else { gap };
        self.strips.extend(strips);
    }
}

/// One strip for each line of the longest column; never none.
fn lines(columns: &[Column], size: f32) -> Vec<Strip> {
    let mut strips: Vec<Strip> = Vec::new();
    let (height, baseline) = (size * LEADING, size * 1.06);
    for &Column(text, left, width, element) in columns {
        for (row, pieces) in text.wrap(size, width).into_iter().enumerate() {
            if row == strips.len() {
                strips.push(Strip { height, ..Strip::default() });
            }
            let marks = &mut strips[row].marks;
            for piece in pieces {
                let (x, style) = (left + piece.x, piece.style);
                let width = style.face.width(piece.text.trim_end(), size);
                marks.extend(
                    style
                        .highlight
                        .map(|colour| Mark::block(x - 1.0, 0.5, width + 2.0, height - 1.0, colour)),
                );
                marks.extend(
                    style.line.map(|rise| {
                        Mark::block(x, baseline - rise * size, width, 0.5, style.colour)
                    }),
                );
                marks.push(Mark {
                    element: Some(element),
                    ..Mark::words(x, baseline, 0.0, &piece.text, style, size)
                });
            }
        }
    }
    let count = strips.len();
    for (row, strip) in strips.iter_mut().enumerate().take(count - 1) {
        strip.keep_with_next = count <= SHORT || row == 0 || row == count - 2;
    }
    strips
}

fn padded(mut strips: Vec<Strip>, padding: f32) -> Vec<Strip> {
    let last = strips.len() - 1;
    strips[0].marks.iter_mut().for_each(|mark| mark.y += padding);
    strips[0].height += padding;
    strips[last].height += padding;
    strips
}

fn shade(strips: &mut [Strip], colour: Colour) {
    for strip in strips {
        // Overlapping a little, or viewers show a seam between the strips.
        strip.marks.insert(0, Mark::block(0.0, 0.0, WIDTH, strip.height + 0.3, colour));
    }
}
