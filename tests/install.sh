#!/usr/bin/env bash
# Both ways of installing give a binary that works away from the checkout, and the demo shows the job.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export SIGILO_HOME=$scratch/home
unset SIGILO_CONFIG

expect() {
    grep -qF -- "$1" <<<"$2" || { printf 'expected %s in:\n%s\n' "$1" "$2" >&2; exit 1; }
}

check() {
    local root=$scratch/$1
    shift
    cargo install --quiet --root "$root" --target-dir "$checkout/target/install" "$@"
    expect "doc [CPF] de [NAME]" "$(cd / && echo "doc 529.982.247-25 de Marina Teles" | "$root/bin/sigilo" redact)"
    expect " 0 failures" "$(cd / && "$root/bin/sigilo" rules test)"
}

check from-path --path "$checkout"
check from-git --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)"

shown=$(make -s -C "$checkout" demo 2>&1)
for part in "[NAME]" "[CPF]" "[SSN]" "[BIRTH_DATE]" "[ADDRESS]" "Exit code 1"; do
    expect "$part" "$shown"
done
echo "install and demo: ok"
