import { readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "bundle/www";

// xterm.js writes <style> elements and style attributes, which the page's
// content security policy forbids. These edits send both through the CSS object
// model; see src/terminal/adopted-style.ts.
const xtermEdits = [
  [/createElement\("style"\)/g, 'createElement("adopted-style")'],
  [/\.setAttribute\("style",/g, ".style.cssText=("],
];

const xtermWithoutInlineStyles = {
  name: "xterm-without-inline-styles",
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]xterm\.mjs$/ }, async ({ path }) => {
      let contents = await readFile(path, "utf8");
      for (const [pattern, replacement] of xtermEdits) {
        if (!contents.match(pattern))
          throw new Error(`xterm.js no longer holds ${pattern}: update build.js.`);
        contents = contents.replace(pattern, replacement);
      }
      return { contents };
    });
  },
};

const licences = [
  "@novnc/novnc/LICENSE.txt",
  "@novnc/novnc/vendor/pako/LICENSE",
  "@xterm/xterm/LICENSE",
  "@xterm/addon-fit/LICENSE",
  "lucide/LICENSE",
];

await rm(outdir, { recursive: true, force: true });
await build({
  entryPoints: [
    { in: "src/index.html", out: "index" },
    { in: "src/main.ts", out: "main" },
    { in: "src/styles/main.css", out: "main" },
    { in: "../../assets/icons/small.svg", out: "icon" },
    { in: "../../assets/icons/app.svg", out: "logo" },
  ],
  loader: { ".html": "copy", ".svg": "copy" },
  plugins: [xtermWithoutInlineStyles],
  outdir,
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
});
const texts = licences.map(async (path) => `${path}\n\n${await readFile(`node_modules/${path}`, "utf8")}`);
await writeFile(`${outdir}/licenses.txt`, (await Promise.all(texts)).join("\n\n"));
