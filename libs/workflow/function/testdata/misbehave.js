// Does what params.do says, and otherwise returns its parameters.
const { spawn } = require("node:child_process");

console.log("loading");

exports.handler = async (params) => {
  switch (params.do) {
    case "throw":
      throw new Error("boom");
    case "exit":
      return process.exit(3);
    case "crash":
      return new Promise(() => setTimeout(() => null.boom));
    case "hang":
      for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    case "print":
      console.log("V\0\0\0\x01" + "x".repeat(200_000));
      console.error("to stderr");
      break;
    case "hoard":
      return Buffer.alloc(200 << 20, 1).length;
    case "spawn":
      return spawn(params.command[0], params.command.slice(1)).pid;
    case "huge":
      return "x".repeat(5 << 20);
    case "unencodable":
      params.self = params;
      break;
    case "env":
      return process.env;
  }
  return params;
};
