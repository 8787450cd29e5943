// Loads the team's function and calls it for each line of JSON. It runs on the team's Node.js, from 20.6.
import { Session } from "node:inspector";
import { createRequire, register } from "node:module";
import { Socket } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

const side = JSON.parse(process.env.PROMPT_EVAL_SIDE);
const channel = new Socket({ fd: Number(process.argv.pop()) });
const require = createRequire(side.file);

function installed(name) {
  try {
    return require.resolve(name);
  } catch {
    return null;
  }
}

// An application's libraries need the real time, as to sign a request. Only its own `new Date()` stands still.
function stopTheClock() {
  const now = side.clock * 1000;
  const isOwn = (frame = "") => frame.includes(side.root) && !frame.includes("/node_modules/");
  const standsStill = () => side.kind === "builder" || isOwn(String(new Error().stack).split("\n")[3]);
  globalThis.Date = new Proxy(Date, {
    construct: (real, given, made) => Reflect.construct(real, given.length || !standsStill() ? given : [now], made),
    apply: (real) => (standsStill() ? new real(now).toString() : real()),
    get: (real, key) => (key === "now" && side.kind === "builder" ? () => now : real[key]),
  });
}

async function load() {
  if (installed("tsx/esm/api")) {
    require("tsx/cjs/api").register();
    (await import(pathToFileURL(installed("tsx/esm/api").replace(/\.cjs$/, ".mjs")))).register();
  } else {
    register("./typescript.mjs", import.meta.url, { data: installed("typescript") });
  }
  const module = await import(pathToFileURL(side.file));
  const path = side.function.split(".");
  let [owner, found] = [null, path[0] in module && !module.default?.__esModule ? module : module.default];
  for (const name of path) [owner, found] = [found, found?.[name]];
  if (typeof found !== "function") throw new TypeError(`the file exports no function ${side.function}`);
  return found.bind(owner);
}

async function call(run, values) {
  if (side.kind === "builder") {
    let seed = 1;
    Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  }
  let result = await run(values);
  if (result?.[Symbol.asyncIterator]) {
    const pieces = [];
    for await (const piece of result) pieces.push(piece);
    result = pieces.every((each) => typeof each === "string") ? pieces.join("") : pieces;
  }
  return JSON.parse(JSON.stringify(result ?? null, function (key, value) { return plain(this[key]) ?? value; }));
}

// Messages and schemas are known by what they have, as no framework is imported here.
function plain(value) {
  if (value instanceof Uint8Array) return `data:;base64,${Buffer.from(value).toString("base64")}`;
  if (value?.["~standard"]?.jsonSchema) return value["~standard"].jsonSchema.input({ target: "draft-07" });
  if (value?._zod) return require("zod/v4/core").toJSONSchema(value);
  if (value?._def && value.safeParse) return require("zod-to-json-schema").zodToJsonSchema(value);
  if (value?.jsonSchema && "validate" in value) return value.jsonSchema;
  if (typeof value?.toChatMessages === "function") return value.toChatMessages();
  if (typeof value?.getType === "function") return { role: value.getType(), content: value.content, tool_calls: value.tool_calls };
}

function scriptsOutside() {
  const [session, files] = [new Session(), []];
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => files.push(url.startsWith("file:") ? fileURLToPath(url) : url));
  session.post("Debugger.enable");
  session.disconnect();
  const ours = dirname(fileURLToPath(import.meta.url));
  return files.filter((file) => file.startsWith(side.workspace) && !file.startsWith(ours));
}

function crashOf(error) {
  const text = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
  const where = String(error?.stack).split(`${side.root}/`)[1]?.match(/^[^\s?:]+:\d+/);
  // A relative path that leads nowhere is the code's fault.
  const isMissing = /Cannot find package|Cannot find module '[^./]|without the package tsx/.test(text);
  return { crash: text.split("\nRequire stack")[0].slice(0, 2000) + (where ? ` (${where})` : ""), is_missing: isMissing };
}

function send(message) {
  channel.write(`${JSON.stringify(message)}\n`);
}

stopTheClock();
let run;
try {
  run = await load();
  send({ ready: true });
} catch (error) {
  send(crashOf(error));
}
let calls = 0;
for await (const line of createInterface({ input: channel })) {
  const said = await call(run, JSON.parse(line).values).then((value) => ({ value }), crashOf);
  send({ ...said, loaded: calls++ ? [] : scriptsOutside() });
}
process.exit(0);
