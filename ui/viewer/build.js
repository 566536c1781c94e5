import { rm } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "bundle/www";

await rm(outdir, { recursive: true, force: true });
await build({
  entryPoints: ["src/index.html", "src/main.ts"],
  loader: { ".html": "copy" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
});
