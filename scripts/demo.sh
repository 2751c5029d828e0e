#!/usr/bin/env bash
# Shows the main job with the debug build, in a home that is removed afterwards.
set -euo pipefail
cd "$(dirname "$0")/.."
built=${CARGO_TARGET_DIR:-target}/debug
SIGILO_HOME=$(mktemp -d)
export SIGILO_HOME
unset SIGILO_CONFIG RUST_LOG
trap 'rm -rf "$SIGILO_HOME"' EXIT

step() { printf '\n== %s\n\n' "$1"; }

step "An MCP server logs its upstream's whole error body. This is what reaches stderr:"
"$built/examples/hr_server" <examples/hr_server/requests.jsonl 2>&1 >/dev/null

step "A baseline is learned from one capture:"
"$built/sigilo" watch --learn --read examples/captures/usual.pcap
"$built/sigilo" baseline show

step "A second capture reaches an endpoint that is not in it:"
status=0
"$built/sigilo" watch --read examples/captures/novel.pcap || status=$?
printf '\nExit code %s; 1 means that something was found.\n' "$status"
[ "$status" = 1 ]
