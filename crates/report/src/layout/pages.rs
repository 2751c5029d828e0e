//! Deals strips onto pages.

use super::{Bookmark, HEIGHT, MARGIN, Mark, Strip, TOP};

#[derive(Default)]
pub struct Page {
    pub marks: Vec<Mark>,
    pub bookmarks: Vec<(Bookmark, f32)>,
    used: f32,
}

pub fn paginate(strips: &[Strip]) -> Vec<Page> {
    let (mut pages, mut page) = (Vec::new(), Page::default());
    for group in strips.split_inclusive(|strip| !strip.keep_with_next) {
        let together: f32 = group.iter().map(|strip| strip.gap + strip.height).sum();
        for (index, strip) in group.iter().enumerate() {
            let needs = if index == 0 { together } else { strip.gap + strip.height };
            if page.used > 0.0 && (strip.starts_page || page.used + needs > HEIGHT) {
                pages.push(std::mem::take(&mut page));
                strip.head.iter().flat_map(|head| head.iter()).for_each(|strip| page.place(strip));
            }
            page.place(strip);
        }
    }
    pages.push(page);
    pages
}

impl Page {
    fn place(&mut self, strip: &Strip) {
        if self.used > 0.0 {
            self.used += strip.gap;
        }
        let y = TOP + self.used;
        self.marks.extend(strip.marks.iter().map(|mark| mark.clone().moved(MARGIN, y)));
        self.bookmarks.extend(strip.bookmark.clone().map(|bookmark| (bookmark, y)));
        self.used += strip.height;
    }
}
