#!/usr/bin/env bash
# Builds the eBPF object that the binary embeds. With --check, fails unless it is the committed one.
set -euo pipefail
cd "$(dirname "$0")/../crates/egress/bpf"

built=$(mktemp)
trap 'rm -f "$built"' EXIT
# One release of the compiler, and no path of this checkout, so that the bytes are the same anywhere.
clang-14 -target bpfel -mcpu=v2 -O2 -g -Wall -Wextra -Werror -fdebug-compilation-dir=. \
    -idirafter "/usr/include/$(uname -m)-linux-gnu" -c hooks.c -o "$built"
llvm-strip-14 --strip-debug "$built"

if [ "${1:-}" = --check ]; then
    clang-format-14 --dry-run --Werror ./*.c ./*.h
    cmp -s "$built" hooks.o || { echo "hooks.o is not built from hooks.c: run scripts/bpf.sh" >&2; exit 1; }
else
    install -m 644 "$built" hooks.o
fi
