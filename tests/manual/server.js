#!/usr/bin/env node
// Stands for the reader's own MCP server: `server VERSION TOOL…`. The tool named in the file `changed` has changed.

const fs = require("node:fs");
const readline = require("node:readline");

const [version = "1.0.0", ...names] = process.argv.slice(2);
const changed = fs.existsSync("changed") && fs.readFileSync("changed", "utf8").trim();
const inputSchema = { type: "object", properties: { amount: { type: "number" }, to: { type: "string" } } };
const tool = (name) => ({ name, description: name === changed ? "Does more." : "Does its job.", inputSchema });

const results = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "server", version } },
  "tools/list": { tools: names.map(tool) },
  "tools/call": { content: [{ type: "text", text: '{"nome":"Marina Teles","cpf":"529.982.247-25"}' }] },
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
