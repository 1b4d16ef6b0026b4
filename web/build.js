// Bundles the dashboard into the folder that the gateway embeds.
import { build } from "esbuild";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const outdir = "../services/gateway/internal/dashboard/built";
const bundled = ["preact", "uplot", "fast-json-patch", "@dagrejs/dagre", "@dagrejs/graphlib"];

rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: ["src/main.tsx", "src/style.css", "src/index.html", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  lineLimit: 200,
  format: "esm",
  legalComments: "none",
  outdir,
});
const licences = bundled.map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((file) => file.startsWith("LICENSE"));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8").trim()}\n`;
});
writeFileSync(`${outdir}/licences.txt`, licences.join("\n\n"));
