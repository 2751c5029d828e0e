//! The pages, as GitHub reads them.

use std::fs;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::ROOT;

#[derive(Default)]
pub struct Page {
    /// Its path in the repository.
    pub name: String,
    pub blocks: Vec<Block>,
    pub inline_code: Vec<String>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

pub struct Block {
    /// The page and the line.
    pub place: String,
    pub language: String,
    pub text: String,
}

pub fn all() -> Vec<Page> {
    let mut names = Vec::new();
    for folder in ["", "docs/"] {
        let files = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
        names.extend(files.map(|file| format!("{folder}{}", file.unwrap().file_name().display())));
    }
    names.retain(|name| name.ends_with(".md"));
    names.sort();
    names.iter().map(|name| Page::read(name)).collect()
}

impl Page {
    pub fn read(name: &str) -> Self {
        let source = fs::read_to_string(Path::new(ROOT).join(name)).unwrap();
        let (mut page, mut text) = (Self { name: name.into(), ..Self::default() }, String::new());
        for (event, span) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let language = match &kind {
                        CodeBlockKind::Fenced(info) => info.split(',').next().unwrap(),
                        CodeBlockKind::Indented => "",
                    };
                    let place = format!("{name}:{}", source[..span.start].lines().count() + 1);
                    page.blocks.push(Block { place, language: language.into(), text: "".into() });
                    text.clear();
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(part) => text += &part,
                Event::Code(code) => {
                    text += &code;
                    page.inline_code.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => page.blocks.last_mut().unwrap().text += &text,
                _ => {}
            }
        }
        page
    }
}

fn anchor(heading: &str) -> String {
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")
}
