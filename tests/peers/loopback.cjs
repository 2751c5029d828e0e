// Preloaded into the reference server, which would otherwise listen on every interface and not say which port it got.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (_port, ready) {
  this.once("listening", () => console.error(`listening at http://127.0.0.1:${this.address().port}/mcp`));
  return listen.call(this, 0, "127.0.0.1", ready);
};
