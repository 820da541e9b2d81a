// The official TypeScript client, as a filter that speaks like client.py.
// Its first argument is the SDK's major version. Copy it beside the SDKs' node_modules to run it.

import { createInterface } from "node:readline";

const [major, command, ...args] = process.argv.slice(2);
const server = { command, args, env: /** @type {Record<string, string>} */ (process.env) };
const me = { name: "test", version: "1" };

async function connect() {
  if (major === "1") {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    const client = new Client(me);
    await client.connect(new StdioClientTransport(server));
    return { client, revision: undefined };
  }
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(me, { versionNegotiation: { mode: "auto" } });
  await client.connect(new StdioClientTransport(server));
  return { client, revision: client.getNegotiatedProtocolVersion() };
}

const { client, revision } = await connect();
const { tools } = await client.listTools();
console.log(JSON.stringify({ instructions: client.getInstructions(), revision, tools }));
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
await client.close();
