//! Turns the word lists into the dictionary's hash table.

#[path = "src/rules/word_table.rs"]
mod word_table;

use std::path::PathBuf;
use std::{env, fs, io};

use word_table::{Place, SLOTS, find, fingerprint};

/// The most frequent words go in first, so that they are found in the first slot tried.
const LISTS: [(&str, u32); 11] = [
    (sigilo_patterns::COMMON_WORDS, word_table::COMMON),
    (sigilo_patterns::GIVEN_NAMES, word_table::GIVEN),
    (sigilo_patterns::SURNAMES, word_table::SURNAME),
    (sigilo_patterns::TERMS, word_table::TERM),
    (sigilo_patterns::OFFICES, word_table::OFFICE),
    (sigilo_patterns::NAMESAKES, word_table::NAMESAKE),
    (sigilo_patterns::NAMESAKE_ENDINGS, word_table::NAMESAKE_ENDING),
    (sigilo_patterns::DICTIONARY, word_table::RARE_WORD),
    (sigilo_patterns::RARE_GIVEN_NAMES, word_table::RARE_GIVEN),
    (sigilo_patterns::RARE_SURNAMES, word_table::RARE_SURNAME),
    (sigilo_patterns::PLACES, word_table::PLACE),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/rules/word_table.rs");
    let count: usize = LISTS.iter().map(|(list, _)| list.lines().count()).sum();
    assert!(count < SLOTS * 2 / 3, "the word lists have outgrown the table");
    let mut table: Box<[u8; 4 * SLOTS]> =
        vec![0; 4 * SLOTS].try_into().expect("the length is the array's");
    for (list, bit) in LISTS {
        for entry in list.lines() {
            let letters = entry.replace(' ', "");
            let is_plain =
                !entry.is_empty() && letters.bytes().all(|byte| byte.is_ascii_lowercase());
            let fingerprint = fingerprint(letters.as_bytes()).filter(|_| is_plain);
            let fingerprint =
                fingerprint.unwrap_or_else(|| panic!("{entry:?} is not a to z alone"));
            let Place { lists, slot, tag } = find(&table, fingerprint);
            table.as_chunks_mut().0[slot] = (tag | lists | bit).to_le_bytes();
        }
    }
    fs::write(
        PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("words.bin"),
        table.as_slice(),
    )
}
