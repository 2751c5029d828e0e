//! Styled text, and its breaking into lines.

use super::font::Face;
use super::{Colour, INK, MUTED};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub face: Face,
    pub colour: Colour,
    pub highlight: Option<Colour>,
    /// A line at this height above the baseline, as a share of the size.
    pub line: Option<f32>,
}

impl Style {
    pub const PLAIN: Self = Self::new(Face::Regular, INK);
    pub const BOLD: Self = Self::new(Face::Bold, INK);
    pub const MUTED: Self = Self::new(Face::Regular, MUTED);
    pub const MONO: Self = Self::new(Face::Mono, INK);

    pub const fn new(face: Face, colour: Colour) -> Self {
        Self { face, colour, highlight: None, line: None }
    }

    pub const fn on(self, highlight: Colour) -> Self {
        Self { highlight: Some(highlight), ..self }
    }

    pub const fn struck(self) -> Self {
        Self { line: Some(0.28), ..self }
    }

    pub const fn underlined(self) -> Self {
        Self { line: Some(-0.14), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    runs: Vec<(Style, String)>,
    most_lines: Option<usize>,
}

/// Letters of one style on one line.
#[derive(Clone, Debug)]
pub struct Piece {
    pub x: f32,
    pub style: Style,
    pub text: String,
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(text: T) -> Self {
        Self::default().plain(text)
    }
}

impl Text {
    pub fn new(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().with(style, text)
    }

    /// A sentence with each `{}` replaced by the next part.
    pub fn filled<const N: usize>(sentence: &str, parts: [Self; N]) -> Self {
        let mut parts = parts.into_iter();
        let mut text = Self::default();
        for words in sentence.split("{}") {
            text = text.plain(words).then(parts.next().unwrap_or_default());
        }
        text
    }

    pub fn with(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.runs.push((style, style.face.printable(&text.as_ref().replace("\r\n", "\n"))));
        self
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.with(Style::PLAIN, text)
    }

    pub fn then(mut self, other: Self) -> Self {
        self.runs.extend(other.runs);
        self
    }

    pub fn join(parts: impl IntoIterator<Item = Self>, between: &str) -> Self {
        parts.into_iter().reduce(|all, part| all.plain(between).then(part)).unwrap_or_default()
    }

    /// What does not fit in so many lines gives way to an ellipsis.
    pub fn clamped(self, lines: usize) -> Self {
        Self { most_lines: Some(lines), ..self }
    }

    /// Breaks at spaces, and inside a word only if it is wider than a whole line.
    pub fn wrap(&self, size: f32, width: f32) -> Vec<Vec<Piece>> {
        let letters = self.runs.iter().flat_map(|(style, text)| {
            let glyphs = text.chars().zip(style.face.glyphs(text));
            glyphs.map(|(letter, glyph)| Letter {
                letter,
                style: *style,
                width: glyph.x_advance * size,
            })
        });
        let letters: Vec<_> = letters.collect();
        let mut lines = Vec::new();
        let mut line = Line::default();
        for word in letters.split_inclusive(|letter| matches!(letter.letter, ' ' | '\n')) {
            let needs: f32 =
                word.iter().filter(|letter| letter.shows()).map(|letter| letter.width).sum();
            if line.width + needs > width && needs > 0.0 && needs <= width {
                lines.push(std::mem::take(&mut line));
            }
            for letter in word {
                if letter.letter == '\n'
                    || letter.shows() && line.width + letter.width > width + 0.01
                {
                    lines.push(std::mem::take(&mut line));
                }
                if letter.letter != '\n' && line.width <= width {
                    line.push(*letter);
                }
            }
        }
        lines.push(line);
        if let Some(most) = self.most_lines.filter(|most| lines.len() > *most) {
            lines.truncate(most);
            if let Some(last) = lines.last_mut() {
                last.trail_off(size, width);
            }
        }
        lines.iter().map(Line::pieces).collect()
    }
}

#[derive(Clone, Copy)]
struct Letter {
    letter: char,
    style: Style,
    width: f32,
}

impl Letter {
    fn shows(&self) -> bool {
        !matches!(self.letter, ' ' | '\n')
    }
}

#[derive(Default)]
struct Line {
    letters: Vec<Letter>,
    width: f32,
}

impl Line {
    fn push(&mut self, letter: Letter) {
        self.width += letter.width;
        self.letters.push(letter);
    }

    fn trail_off(&mut self, size: f32, width: f32) {
        let ellipsis =
            Letter { letter: '…', style: Style::PLAIN, width: Face::Regular.width("…", size) };
        while let Some(last) =
            self.letters.pop_if(|last| !last.shows() || self.width + ellipsis.width > width)
        {
            self.width -= last.width;
        }
        self.push(ellipsis);
    }

    fn pieces(&self) -> Vec<Piece> {
        let mut x = 0.0;
        let piece = |run: &[Letter]| {
            let piece = Piece {
                x,
                style: run[0].style,
                text: run.iter().map(|letter| letter.letter).collect(),
            };
            x += run.iter().map(|letter| letter.width).sum::<f32>();
            piece
        };
        self.letters.chunk_by(|one, next| one.style == next.style).map(piece).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_fit_and_keep_every_letter() {
        let mut random = fastrand::Rng::with_seed(8);
        let long = "w".repeat(253);
        let words = [
            " ",
            " ",
            "   ",
            "\n",
            "ação",
            "a\u{303}",
            "\u{202e}",
            "漢",
            "i",
            "exemplo.com.br",
            &long,
        ];
        for _ in 0..200 {
            let mut text = Text::default();
            for _ in 0..random.usize(..30) {
                let style = [Style::PLAIN, Style::BOLD, Style::MONO][random.usize(..3)];
                text = text.with(style, words[random.usize(..words.len())]);
            }
            let width = 40.0 + random.f32() * 400.0;
            let (whole, short) =
                (text.wrap(10.0, width), text.clone().clamped(2).wrap(10.0, width));
            assert_eq!(short.len(), whole.len().min(2));
            for piece in
                whole.iter().chain(&short).flatten().filter(|piece| !piece.text.trim().is_empty())
            {
                assert!(
                    piece.x + piece.style.face.width(piece.text.trim_end(), 10.0) <= width + 0.1,
                    "{piece:?}"
                );
            }
            let printed: String =
                whole.iter().flatten().flat_map(|piece| piece.text.split_whitespace()).collect();
            let given: String =
                text.runs.iter().flat_map(|(_, text)| text.split_whitespace()).collect();
            assert_eq!(printed, given);
        }
    }
}
