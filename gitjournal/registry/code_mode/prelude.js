// Sets up `mj` and `console`, and defines `run`. Only JSON text crosses to and from the host.
const { host: { tools }, callTool, log } = globalThis;
for (const name of ["host", "callTool", "log"]) delete globalThis[name];
const MAX_NESTING = 40;

function toJson(whole) {
  const depths = new WeakMap();
  return JSON.stringify(whole, function (key, value) {
    if (typeof value === "bigint" || value instanceof Error) return String(value);
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Promise) return "[a Promise: await it]";
    if (value instanceof Set) value = [...value];
    if (value instanceof Map) value = Object.fromEntries(value);
    depths.set(value, (depths.get(this) ?? 0) + 1);
    if (depths.get(value) > MAX_NESTING) throw new RangeError(`a value is nested over ${MAX_NESTING} deep`);
    return value;
  }) ?? "null";
}

function help(wanted) {
  const listing = {};
  for (const { group, names, parameters, allowed } of tools) {
    if (allowed && (wanted ?? group) === group) {
      (listing[group] ??= []).push(`${names[0]}({${parameters.join(", ")}})`);
    }
  }
  return listing;
}

globalThis.mj = { help };
for (const { name, group, names, parameters } of tools) {
  const method = async (given, others) => {
    const isNamed = given == null || (typeof given === "object" && !Array.isArray(given));
    const named = isNamed ? { ...given } : { [parameters[0]?.replace("?", "")]: given, ...others };
    return JSON.parse(callTool(name, toJson(named)));
  };
  mj[group] ??= { help: () => help(group) };
  for (const alias of names) mj[group][alias] = method;
}

for (const level of ["log", "info", "debug", "warn", "error"]) {
  console[level] = (...values) =>
    log(values.map((value) => (typeof value === "string" ? value.toWellFormed() : toJson(value))).join(" "));
}

globalThis.run = async (script) => {
  delete globalThis.run;
  try {
    return { result: toJson(await script()) };
  } catch (error) {
    // With no memory left for an error, the engine throws null.
    if (error === null) return { error: "InternalError: out of memory" };
    const line = /eval_script:(\d+)/.exec(error?.stack)?.[1];
    const text = error instanceof Error || typeof error === "string" ? String(error) : toJson(error);
    return { error: text.slice(0, 2000).toWellFormed() + (line ? ` (line ${line})` : "") };
  }
};
