// Preloaded into each Node shop: it listens on loopback alone, and can connect to nothing else.
const net = require("node:net");

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, Number(port), "127.0.0.1", ...rest.filter((argument) => typeof argument === "function"));
};

const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...given) {
  const [first, second] = given.flat();
  const host = typeof first === "object" ? first.host : second;
  if (typeof host === "string" && !["127.0.0.1", "::1", "localhost"].includes(host)) {
    throw new Error(`a test shop may not connect to ${host}`);
  }
  return connect.apply(this, given);
};
