// Makes a sandbox, types into its terminal, reads back what that wrote and saves
// screen.png, with the agent token alone. Every path and field is checked by tsc.
import { writeFileSync } from "node:fs";
import createClient from "openapi-fetch";
import type { paths } from "./belljar";
import { baseUrl, headers } from "./daemon";

const api = createClient<paths>({ baseUrl, headers });

function ok<T>({ data, error }: { data?: T; error?: unknown }): T {
  if (data === undefined) throw new Error(JSON.stringify(error));
  return data;
}

const sandbox = ok(await api.POST("/v1/sandboxes", { body: { profile: "offline" } }));
const params = { path: { ref: sandbox.id } };
try {
  const batch = ok(
    await api.POST("/v1/sandboxes/{ref}/actions", {
      params,
      body: {
        actions: [
          { type: "open", target: "terminal" },
          { type: "type", text: "echo Hello from TypeScript, $USER >hello.txt\n" },
        ],
        screenshot: {},
      },
    }),
  );
  const failed = batch.results?.find((result) => !result.ok);
  if (failed || !batch.screenshot) throw new Error(JSON.stringify(failed));
  writeFileSync("screen.png", Buffer.from(batch.screenshot.data, "base64"));

  const command = "until test -s hello.txt; do sleep 0.1; done; cat hello.txt";
  const result = ok(await api.POST("/v1/sandboxes/{ref}/exec", { params, body: { command } }));
  if ("stdout" in result) process.stdout.write(result.stdout);
} finally {
  await api.DELETE("/v1/sandboxes/{ref}", { params });
}
