// The sandbox's end of the bridge: one line of JSON each way per call, on descriptor 3.

import { Socket } from "node:net";

export class ToolError extends Error {
  name = "ToolError";
}

/** @type {(server: string, tool: string, input?: object) => Promise<unknown>} */
export const call = (server, tool, input = {}) => exchange({ server, tool, arguments: input });

/** @type {(api: string, method: string, path: string, options?: object) => Promise<unknown>} */
export const request = (api, method, written, options = {}) => {
  // Spelled so, a placeholder is restored percent-encoded, and its value stays one segment.
  const path = written.replaceAll("[", "%5B").replaceAll("]", "%5D");
  return exchange({ api, method, arguments: { ...options, path } });
};

/** @typedef {{ id: number | null, value?: unknown, error?: string }} Answer */

/** @type {Map<number, (answer: Answer) => void>} */
const waiting = new Map();
const socket = new Socket({ fd: 3 }).setEncoding("utf8").unref();
let sent = 0;
let unfinished = "";

socket.on("data", (chunk) => {
  const lines = String(chunk).split("\n");
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop() ?? "";
  for (const line of lines) settle(JSON.parse(line));
});
socket.on("error", () => socket.destroy());
socket.on("close", () => settle({ id: null, error: "the bridge has closed" }));

/** @param {object} message */
async function exchange(message) {
  if (socket.destroyed) throw new ToolError("the bridge has closed");
  const id = ++sent;
  socket.ref().write(`${JSON.stringify({ id, ...message })}\n`);
  /** @type {Answer} */
  const answer = await new Promise((resolve) => waiting.set(id, resolve));
  if (answer.error === undefined) return answer.value;
  const error = new ToolError(answer.error);
  Error.captureStackTrace(error, exchange);
  throw error;
}

/** @param {Answer} answer One with no id is for every call. */
function settle(answer) {
  for (const id of answer.id === null ? [...waiting.keys()] : [answer.id]) {
    waiting.get(id)?.(answer);
    waiting.delete(id);
  }
  // An idle bridge must not keep the program from ending.
  if (waiting.size === 0) socket.unref();
}
