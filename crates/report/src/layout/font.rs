//! The embedded typefaces, and what can be printed with them.

use std::sync::LazyLock;

use krilla::text::{Font, GlyphId, KrillaGlyph};
use skrifa::charmap::Charmap;
use skrifa::instance::{LocationRef, Size};
use skrifa::metrics::GlyphMetrics;
use skrifa::{FontRef, MetadataProvider};
use unicode_normalization::UnicodeNormalization;

/// In the order of [`Face`].
const FILES: [&[u8]; 4] = [
    include_bytes!("../../fonts/NotoSans-Regular.ttf"),
    include_bytes!("../../fonts/NotoSans-Bold.ttf"),
    include_bytes!("../../fonts/NotoSerif-Bold.ttf"),
    include_bytes!("../../fonts/NotoSansMono-Regular.ttf"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Face {
    Regular,
    Bold,
    Heading,
    /// For names that machines chose, where `rn` must not pass for `m`.
    Mono,
}

impl Face {
    pub fn font(self) -> Font {
        self.loaded().font.clone()
    }

    /// The text with accents composed, and with a code point in place of each character that the face lacks.
    pub fn printable(self, text: &str) -> String {
        let mut shown = String::new();
        for letter in text.nfc() {
            match letter {
                '\n' => shown.push(letter),
                '\t' => shown.push(' '),
                _ if self.loaded().letters.map(letter).is_some() => shown.push(letter),
                _ => shown += &format!("<U+{:04X}>", u32::from(letter)),
            }
        }
        shown
    }

    pub fn width(self, text: &str, size: f32) -> f32 {
        self.glyphs(text).map(|glyph| glyph.x_advance).sum::<f32>() * size
    }

    pub fn glyphs(self, printable: &str) -> impl Iterator<Item = KrillaGlyph> {
        let face = self.loaded();
        printable.char_indices().map(move |(at, letter)| {
            let id = face.letters.map(letter).unwrap_or_default();
            let advance =
                face.metrics.advance_width(id).unwrap_or_default() / face.font.units_per_em();
            KrillaGlyph::new(
                GlyphId::new(id.to_u32()),
                advance,
                0.0,
                0.0,
                0.0,
                at..at + letter.len_utf8(),
                None,
            )
        })
    }

    fn loaded(self) -> &'static Loaded {
        static FACES: LazyLock<[Loaded; 4]> = LazyLock::new(|| {
            FILES.map(|file| Loaded::new(file).expect("the embedded fonts are valid"))
        });
        &FACES[self as usize]
    }
}

struct Loaded {
    font: Font,
    letters: Charmap<'static>,
    metrics: GlyphMetrics<'static>,
}

impl Loaded {
    fn new(file: &'static [u8]) -> Option<Self> {
        let tables = FontRef::new(file).ok()?;
        Some(Self {
            font: Font::new(file.into(), 0)?,
            letters: tables.charmap(),
            metrics: tables.glyph_metrics(Size::unscaled(), LocationRef::default()),
        })
    }
}
