// The official TypeScript client: `client.mjs first|legacy|auto TARGETS`, where `first` is the 1.x SDK.
// TARGETS is a JSON list of URLs and commands. One line is printed for each.
const [era, targets] = process.argv.slice(2);
const modules =
  era === "first"
    ? ["sdk/client/index.js", "sdk/client/streamableHttp.js", "sdk/client/stdio.js"]
    : ["client", "client/stdio"];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))));

for (const target of JSON.parse(targets)) {
  const headers = { Authorization: `Bearer ${process.env.GATEWAY_TOKEN}` };
  const transport = Array.isArray(target)
    ? new sdk.StdioClientTransport({ command: target[0], args: target.slice(1), env: process.env })
    : new sdk.StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } });
  const seen = [];
  const setVersion = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (revision) => {
    seen[0] = revision;
    setVersion?.(revision);
  };
  const client = new sdk.Client({ name: "test", version: "1" }, { versionNegotiation: { mode: era } });
  await client.connect(transport);
  await client.listTools();

  const options = { onprogress: ({ message }) => seen.push(message) };
  const call = async (request) =>
    (await (era === "first" ? client.callTool(request, undefined, options) : client.callTool(request, options)))
      .content[0].text;
  const owner = await call({ name: "find_owner", arguments: {} });
  const greeting = await call({ name: "greet", arguments: { to: owner.split(" ")[1] } });
  console.log([...seen, owner, greeting].join(" | "));
  await client.close();
}
