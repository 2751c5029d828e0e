#!/usr/bin/env bash
# Each way of installing works away from the checkout, and the demo shows the job.
# Name checks (from_path, from_git, library, demo) to run only those.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# All of it shares the checkout's builds.
CARGO_TARGET_DIR=$(cd "$checkout" && mkdir -p "${CARGO_TARGET_DIR:-target}" && cd "${CARGO_TARGET_DIR:-target}" && pwd)
export CARGO_TARGET_DIR SIGILO_HOME=$scratch/home
unset SIGILO_CONFIG RUST_LOG
commit=$(git -C "$checkout" rev-parse HEAD)
cd "$scratch"

expect() {
    grep -qF -- "$1" <<<"$2" || { printf 'expected %s in:\n%s\n' "$1" "$2" >&2; exit 1; }
}

installs() {
    local root=$scratch/$1
    shift
    cargo install --quiet --locked --root "$root" "$@"
    expect "doc [CPF] de [NAME]" "$(echo "doc 529.982.247-25 de Marina Teles" | "$root/bin/sigilo" redact)"
    expect " 0 failures" "$("$root/bin/sigilo" rules test)"
}

from_path() { installs from-path --path "$checkout"; }

# What this adds is that the commit holds every file, which a debug build shows sooner.
from_git() {
    # Cargo cannot tell the clone's crates from the checkout's, and would take either for the other.
    cargo clean --quiet --workspace --manifest-path "$checkout/Cargo.toml"
    installs from-git --debug --git "file://$checkout" --rev "$commit" sigilo
    cargo clean --quiet --workspace --manifest-path "$checkout/Cargo.toml"
}

# Like any project that depends on Sigilo, this one resolves its own versions, without our lock file.
library() {
    cargo new --quiet --vcs none server
    printf '\n[profile.dev]\ndebug = "line-tables-only"\n' >>server/Cargo.toml
    cat >server/src/main.rs <<'RUST'
fn main() {
    sigilo_tracing::init();
    tracing::error!("doc 529.982.247-25 de Marina Teles");
}
RUST
    (
        cd server
        cargo add --quiet tracing
        cargo add --quiet sigilo-tracing --git "file://$checkout" --rev "$commit"
        expect "doc [CPF] de [NAME]" "$(cargo run --quiet 2>&1)"
        if grep -E '^name = "(libsqlite3-sys|pcap)"' Cargo.lock; then
            echo "the layer must bring no system library and no SQLite" >&2
            exit 1
        fi
    )
}

demo() {
    local shown
    shown=$(make -s -C "$checkout" demo 2>&1)
    for part in "[NAME]" "[CPF]" "[SSN]" "[BIRTH_DATE]" "[ADDRESS]" "Exit code 1"; do
        expect "$part" "$shown"
    done
}

[ $# -gt 0 ] || set -- from_path from_git library demo
for check in "$@"; do
    "$check"
    echo "$check: ok"
done
