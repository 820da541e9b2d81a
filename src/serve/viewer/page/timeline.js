// One call as a card: what the model wrote, beside what it was sent.

import { ask, button, fill, find, highlight, make, moment, number, plural, route, size, sum, tinted } from "./common.js";

/** @type {Record<string, string>} */
export const EVENTS = {
  to_model: "The model saw",
  from_model: "The model wrote",
  bridged_call: "Its code called",
  code_run: "Code ran",
  refusal: "Refused",
  stderr: "Server diagnostics",
  reveal: "Values revealed",
  search: "Person searched for",
  forget: "Values forgotten",
  allow: "Value allowed",
  key_rotation: "Key rotated",
  erase: "Records erased",
  prune: "Records pruned",
};

/** @param {Call} call */
export function card({ records, omitted }) {
  const headers = records.map((record) => record.header);
  const first = headers.find((header) => header.event === "from_model") ?? headers[0];
  const has = (/** @type {string} */ event) => headers.some((header) => header.event === event);
  const answers = records.filter(({ header }) => ["to_model", "stderr"].includes(header.event));
  const calls = records.filter((record) => !answers.includes(record));
  const hidden = hiddenIn(answers.map((record) => record.header));
  const isTraffic = answers.length > 0 || has("from_model") || has("refusal") || has("bridged_call");

  const time = make("time", "", moment(first.time));
  time.dateTime = time.title = first.time;
  const summary = make("summary", "",
    make("strong", "", isTraffic ? route(first.server, first.tool || first.method) : EVENTS[first.event]),
    has("refusal") && make("span", "badge bad", "Refused"),
    headers.some((header) => header.report_only) && make("span", "badge bad", "Report only: nothing was hidden"),
    ...Object.entries(hidden).map(([kind, count]) => tinted(kind, "badge", `${number(count)} ${kind} hidden`)),
    make("span", "who", [first.identity, first.scope].filter(Boolean).join(" · ")),
    time);
  const sides = [calls, answers].filter((side) => side.length).map((side) => make("div", "side", ...side.map(pane)));
  const note = omitted > 0 && make("p", "more", `${plural(omitted, "more record")} of this call. Filter by event or tool to see them.`);
  const details = make("details", "card call", summary, make("div", "sides", ...sides), note);
  // Handshakes and listings are on the record too, but folded.
  details.open = !first.method || Boolean(first.tool) || has("refusal") || sum(hidden) > 0;
  return make("li", "", details);
}

/** @param {Shown} record */
function pane({ id, header, text, is_cut, reason, restored }) {
  const output = make("pre", "", highlight(text ?? ""), is_cut && make("span", "cut", " … cut here"));
  output.hidden = !text;
  output.tabIndex = 0;
  const exact = make("pre", "exact");
  exact.hidden = true;
  const toggle = button("link", "Exact bytes", async () => {
    if (!exact.hasChildNodes()) {
      /** @type {Exact} */
      const bytes = await ask("bytes", { id });
      fill(exact, highlight(bytes.text), bytes.is_cut && make("span", "cut", " … `standin audit export` has the rest"));
    }
    exact.hidden = !exact.hidden;
    output.hidden = !exact.hidden || !text;
    toggle.textContent = exact.hidden ? "Exact bytes" : "Readable";
  });
  const read = button("link reveals", "Read with real names…", () => {
    find("#reveal-form textarea", HTMLTextAreaElement).value = text ?? "";
    location.hash = "#read";
  });

  const { run } = header;
  const rules = [...new Set(header.fired?.map((fired) => fired.rule))].join(", ");
  const facts = make("span", "", `Record ${header.chain}:${header.sequence}`, header.payload_size > 0 && ` · ${size(header.payload_size)}`, rules && ` · ${rules}`);
  facts.title = [header.time, rules, header.policy && `policy ${header.policy}`].filter(Boolean).join("\n");
  return make("section", `pane ${header.event}`,
    make("h4", "", EVENTS[header.event], header.event === "bridged_call" && make("code", "", route(header.server, header.tool))),
    reason && !text?.includes(reason) && make("p", "reason", highlight(reason)),
    run && make("p", "reason", `${number(run.milliseconds)} ms, ${size(run.memory)} of memory, ${plural(run.tool_calls, "tool call")}`),
    text === null && make("p", "erased", "The contents of this record were erased."),
    output, exact, destinations(header, restored),
    make("footer", "", facts, text !== null && header.payload_size > 0 && toggle, output.querySelector(".placeholder") && read));
}

/** @param {Header} header @param {Shown["restored"]} restored */
function destinations(header, restored) {
  const total = sum(header.restored ?? {});
  if (!total) return null;
  const items = restored.map(({ placeholder, argument }) => make("span", "", highlight(placeholder), argument && ` → ${argument}`));
  const rest = total > items.length && make("span", "", `${number(total - items.length)}${items.length ? " more" : ""}`);
  const isSent = ["from_model", "bridged_call"].includes(header.event);
  return make("p", "restored", make("b", "", isSent ? "Real values sent" : "Values"), ...items, rest);
}

/** @param {Header[]} headers */
function hiddenIn(headers) {
  /** @type {Counts} */
  const counts = {};
  for (const { kind, count } of headers.flatMap((header) => (!header.report_only && header.fired) || [])) {
    counts[kind] = (counts[kind] ?? 0) + count;
  }
  return counts;
}
