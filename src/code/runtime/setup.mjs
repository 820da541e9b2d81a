// Loaded before a program that imports anything, to teach Node about wrappers and TypeScript.

import module from "node:module";

import { load, resolve } from "./hooks.mjs";

// The hooks suit both interfaces. The older one costs a thread, and newer Node warns of it.
const { registerHooks } = /** @type {{ registerHooks?: (hooks: object) => void }} */ (module);
if (registerHooks) registerHooks({ load, resolve });
else module.register("./hooks.mjs", import.meta.url);

Object.assign(globalThis, { require: module.createRequire(`${process.cwd()}/program`) });
