#!/usr/bin/env bash
# Type-checks the workspace for macOS, and its libraries for Windows. Nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."
# A standard library works only with the compiler that built it, so both are conda-forge's.
export PATH=$PWD/target/cross-rust/bin:$PATH CARGO_TARGET_DIR=target/cross RUSTFLAGS='-D warnings'
# Build scripts compile C that only a linker would read, and that needs each system's own SDK.
export TARGET_CC=true TARGET_AR=$PWD/scripts/empty-archive.sh
# A compiler cache would refuse that compiler.
export RUSTC_WRAPPER=

cargo check --locked --target aarch64-apple-darwin --workspace --all-features "$@"
cargo check --locked --target x86_64-pc-windows-msvc --workspace --exclude sigilo --exclude sigilo-testing --all-features "$@"
