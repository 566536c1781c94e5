// An MCP client on the official SDK, which a test drives: each line of input is a
// tool call, and each line of output its result. The first line lists the tools.
//
//   mcp.ts CONFIG_FILE       starts the server that the file names, as an editor would
//   mcp.ts URL TOKEN         uses streamable HTTP
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [where = "", token] = process.argv.slice(2);
const transport = token
  ? new StreamableHTTPClientTransport(new URL(where), {
      requestInit: { headers: { Authorization: `Bearer ${token}` } },
    })
  : new StdioClientTransport(JSON.parse(readFileSync(where, "utf8")).mcpServers.belljar);

const client = new Client({ name: "test", version: "1" });
await client.connect(transport);
const pid = transport instanceof StdioClientTransport ? transport.pid : null;
console.log(JSON.stringify({ pid, ...(await client.listTools()) }));

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession();
await client.close();
