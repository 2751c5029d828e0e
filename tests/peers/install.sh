#!/usr/bin/env bash
# Installs the official MCP clients, reference servers, conformance suite and uv in target/peers, unless they are there.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
peers=$here/../../target/peers

wanted=$(cat "$here/package.json" "$0" | cksum)
[ "$(cat "$peers/installed" 2>/dev/null)" != "$wanted" ] || exit 0
echo "Installing MCP clients and servers in target/peers" >&2
rm -rf "$peers"
mkdir -p "$peers"
cd "$peers"

cp "$here/package.json" .
npm install --no-package-lock --no-audit --no-fund --loglevel=error >/dev/null

# The two major versions of the Python SDK cannot share an environment.
environment() { python3 -m venv "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"; }
environment python-1 mcp==1.30.0
environment python-2 mcp==2.4.1 mcp-server-time==2026.10.19 uv==0.14.0
echo "$wanted" >installed
