// Node 20 cannot import TypeScript, so a module is bundled first.
import { join } from "node:path";
import { build } from "esbuild";

/** Imports a module of web/src. */
export async function load(path) {
  const { outputFiles } = await build({ entryPoints: [join(import.meta.dirname, "../src", path)], bundle: true, format: "esm", write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
