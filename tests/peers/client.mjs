// `client.mjs 1|2 WAYS`: with that major version of the official TypeScript client, lists the tools and makes a call by
// each way, and prints what it heard. A way is {tool, arguments} with a `command` or a `url`.
import { createRequire } from "node:module";

const require = createRequire(new URL("../../target/peers/", import.meta.url));
const [major, ways] = process.argv.slice(2);
const modules = {
  1: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"],
  2: ["client", "client/stdio"],
}[major];
const sdk = Object.assign({}, ...modules.map((name) => require(`@modelcontextprotocol/${name}`)));

const heard = [];
for (const way of JSON.parse(ways)) {
  const client = new sdk.Client({ name: "peer", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(
    way.url
      ? new sdk.StreamableHTTPClientTransport(new URL(way.url))
      : new sdk.StdioClientTransport({ command: way.command[0], args: way.command.slice(1), env: process.env }),
  );
  const { tools } = await client.listTools();
  const { content, isError } = await client.callTool({ name: way.tool, arguments: way.arguments });
  heard.push({ tools, content, failed: Boolean(isError), revision: client.getNegotiatedProtocolVersion?.() });
  await client.close();
}
console.log(JSON.stringify(heard));
