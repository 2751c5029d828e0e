#!/usr/bin/env bash
# Fails if a dependency has a RustSec advisory. Without a way to the database, it says that nothing was checked.
set -euo pipefail
cd "$(dirname "$0")/.."
deny=target/cargo-deny/bin/cargo-deny

if timeout 120 "$deny" fetch db; then
    "$deny" --locked check --disable-fetch advisories
else
    echo "advisories: NOT CHECKED, since the RustSec database could not be fetched" >&2
fi
