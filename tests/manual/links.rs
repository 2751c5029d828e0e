use std::path::Path;

use crate::page::{self, Page};
use crate::{ROOT, assert_none};

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut faults = Vec::new();
    for page in page::all() {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = Path::new(&page.name);
            let target = if file.is_empty() { here.into() } else { here.with_file_name(file) };
            let has_anchor =
                || Page::read(target.to_str().unwrap()).anchors.iter().any(|it| it == anchor);
            if !Path::new(ROOT).join(&target).exists() || !anchor.is_empty() && !has_anchor() {
                faults.push(format!("{}: {link} leads nowhere", page.name));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    let names = page::all().into_iter().map(|page| page.name);
    assert_none(
        names.filter(|name| *name != readme.name && !readme.links.contains(name)).collect(),
    );
}
