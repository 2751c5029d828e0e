//! Writes the sample captures beside this file: `cargo run --example captures`.

mod samples;

use std::path::Path;

fn main() -> std::io::Result<()> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/captures");
    for (name, contents) in samples::samples() {
        std::fs::write(directory.join(name), contents)?;
    }
    Ok(())
}
