#!/usr/bin/env bash
# Every crate documents and packages without a warning, and builds from its own archive.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=${CARGO_TARGET_DIR:-target}
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Cargo has no switch that makes its own warnings fatal. Those of a retried download say nothing of ours.
without_warnings() {
    cargo --color never "$@" 2>&1 | tee "$log"
    if grep '^warning' "$log" | grep -v 'spurious network error'; then
        echo "cargo $1 gave the warnings above" >&2
        exit 1
    fi
}

without_warnings doc --workspace --no-deps --all-features --locked

# Cargo takes an archive's version to fix its contents, and would build on the last run's copies.
rm -rf "${CARGO_HOME:-$HOME/.cargo}"/registry/src/-*/sigilo-* "$target"/package
cargo clean --quiet --workspace

# An archive is built without the workspace's profile. With this much of it, other builds are reused.
export CARGO_PROFILE_DEV_DEBUG=${CARGO_PROFILE_DEV_DEBUG:-line-tables-only}
without_warnings package --workspace --exclude sigilo-testing --locked --allow-dirty

holds() { tar -tzf "$1" "$(basename "$1" .crate)/$2" >/dev/null; }
for archive in "$target"/package/sigilo*.crate; do
    holds "$archive" LICENSE
    holds "$archive" README.md
    case $archive in
        */sigilo-report-*) holds "$archive" fonts/OFL.txt ;;
        */sigilo-patterns-*) holds "$archive" words/README.md ;;
        */sigilo-egress-*) holds "$archive" bpf/hooks.c ;;
    esac
done
echo "documentation and archives: ok"
