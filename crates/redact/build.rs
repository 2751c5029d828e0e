//! Turns the word lists into the dictionary's hash table.

#[path = "src/rules/word_table.rs"]
mod word_table;

use std::path::PathBuf;
use std::{env, fs, io};

use sigilo_patterns::{COMMON_WORDS, GIVEN_NAMES, SURNAMES};
use word_table::{COMMON, GIVEN, Place, SLOTS, SURNAME, find, fingerprint};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/rules/word_table.rs");
    let lists = [(GIVEN_NAMES, GIVEN), (SURNAMES, SURNAME), (COMMON_WORDS, COMMON)];
    let words: Vec<_> =
        lists.iter().flat_map(|&(list, bit)| list.lines().map(move |word| (word, bit))).collect();
    assert!(words.len() < SLOTS / 2, "the word lists have outgrown the table");
    let mut table: Box<[u8; 4 * SLOTS]> =
        vec![0; 4 * SLOTS].try_into().expect("the length is the array's");
    for (word, bit) in words {
        assert!(
            !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase()),
            "{word:?} is not a to z alone"
        );
        let Place { lists, slot, tag } = find(&table, fingerprint(word.bytes()));
        table.as_chunks_mut().0[slot] = (tag | u32::from(lists | bit)).to_le_bytes();
    }
    fs::write(
        PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("words.bin"),
        table.as_slice(),
    )
}
