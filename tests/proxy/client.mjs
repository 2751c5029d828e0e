// Posts "hello" through the proxy. Node's own fetch does that where it heeds NODE_USE_ENV_PROXY.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import tls from "node:tls";

const url = new URL(process.argv[2]);
const { hostname: host, port } = new URL(process.env.HTTPS_PROXY);

if (process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  const response = await fetch(url, { method: "POST", body: "hello" });
  if (!response.ok) throw new Error(response.statusText);
  process.stdout.write(await response.text());
} else {
  let route = { host, port, path: url.href };
  if (url.protocol === "https:") {
    const tunnel = http.request({ host, port, method: "CONNECT", path: url.host }).end();
    const [answer, socket] = await once(tunnel, "connect");
    if (answer.statusCode !== 200) throw new Error(answer.statusMessage);
    route = { createConnection: () => tls.connect({ socket, servername: url.hostname }) };
  }
  const [response] = await once(http.request({ ...route, method: "POST" }).end("hello"), "response");
  if (response.statusCode !== 200) throw new Error(response.statusMessage);
  process.stdout.write(await text(response));
}
