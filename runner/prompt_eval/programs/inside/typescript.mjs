// Import hooks for a project without tsx. Types are removed by its own `typescript`, or by Node from 22.13.
import { readFile } from "node:fs/promises";
import nodeModule from "node:module";

let compiler;

export function initialize(path) {
  compiler = path;
}

export async function resolve(specifier, context, next) {
  try {
    return await next(specifier, context);
  } catch (error) {
    const stem = specifier.replace(/\.[cm]?js$/, "");
    for (const ending of /^[./]/.test(specifier) ? [".ts", ".tsx", ".mts", ".js", "/index.ts", "/index.js"] : []) {
      try {
        return await next(stem + ending, context);
      } catch {}
    }
    throw error;
  }
}

export async function load(url, context, next) {
  // TypeScript imports JSON without saying so.
  if (url.endsWith(".json")) return next(url, { ...context, importAttributes: { type: "json" } });
  if (!/^file:.*\.m?tsx?$/.test(url)) return next(url, context);
  const typed = await readFile(new URL(url), "utf8");
  return { format: "module", source: withoutTypes(typed, url), shortCircuit: true };
}

function withoutTypes(typed, fileName) {
  const typescript = compiler && nodeModule.createRequire(compiler)(compiler);
  if (typescript?.transpileModule) {
    const compilerOptions = { module: "ESNext", target: "ES2022", jsx: "react-jsx" };
    return typescript.transpileModule(typed, { fileName, compilerOptions }).outputText;
  }
  if (nodeModule.stripTypeScriptTypes) return nodeModule.stripTypeScriptTypes(typed);
  throw new Error("this Node.js does not read TypeScript without the package tsx");
}
