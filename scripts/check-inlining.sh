#!/usr/bin/env bash
# Fails if a release binary calls a function for each vector operation, which halves the speed of masking.
# That happens to any operation inside a closure that is not inlined into its level's code.
set -euo pipefail
symbols=$(nm --demangle "${1:?usage: check-inlining.sh BINARY}")
grep -q 'fearless_simd.*vectorize' <<<"$symbols" || { echo "$1 has no symbols of the scanner" >&2; exit 2; }
if grep 'fearless_simd.*::kernel::' <<<"$symbols" >&2; then
    echo "these vector operations are not inlined" >&2
    exit 1
fi
