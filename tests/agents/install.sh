#!/usr/bin/env bash
# Installs four real agents in target/agents, unless they are there. None of their code runs here.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
agents=$here/../../target/agents

wanted=$(cat "$here/package.json" "$0" | cksum)
[ "$(cat "$agents/installed" 2>/dev/null)" != "$wanted" ] || exit 0
echo "Installing Claude Code, Codex, Gemini CLI and opencode in target/agents" >&2
rm -rf "$agents"
mkdir -p "$agents"
cd "$agents"

cp "$here/package.json" .
npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error >/dev/null
# What their install scripts would do: put this processor's binary in place of a stub.
cd node_modules
arch=$(node -p process.arch)
ln -f "@anthropic-ai/claude-code-linux-$arch/claude" @anthropic-ai/claude-code/bin/claude.exe
ln -f "opencode-linux-$arch/bin/opencode" opencode-ai/bin/opencode.exe
echo "$wanted" >../installed
