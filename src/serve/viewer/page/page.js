// Wires the page's four sections to the server.

import { chart, figures, matrix } from "./charts.js";
import { ask, attempt, fill, find, kindOf, make, moment, number, onSubmit, plural, route, size, table, tinted } from "./common.js";
import { report } from "./person.js";
import { EVENTS, card } from "./timeline.js";

const byId = (/** @type {string} */ id) => find(`#${id}`, HTMLElement);
const control = (/** @type {string} */ id) => find(`#${id}`, HTMLButtonElement);
const field = (/** @type {string} */ name) => find(`#filters input[name=${name}]`, HTMLInputElement);
const menu = (/** @type {string} */ name) => find(`#filters select[name=${name}]`, HTMLSelectElement);
const period = find("#period", HTMLSelectElement);

/** Where each page up to the one on show starts. @type {(string | null)[]} */
let starts = [null];
/** @type {Page["next"]} */
let next = null;
/** Counts requests for the timeline, so that a slow answer cannot replace a later one. */
let latest = 0;

const since = () => (period.value === "0" ? null : `${period.value}d`);

async function showOverview() {
  /** @type {Overview} */
  const overview = await ask("overview", { since: since() });
  const { total, extent } = overview;
  const { unit, drawing } = chart(overview, Number(period.value));
  fill(byId("figures"), ...figures(total));
  fill(byId("bucket"), unit);
  fill(byId("chart"), drawing);
  fill(byId("flows"), matrix(total.flows, showRoute));
  const sent = Object.values(total.flows).flatMap(Object.values).flatMap(Object.keys);
  const listed = [...menu("kind").options].map((option) => option.value);
  for (const kind of [...new Set([...Object.keys(total.hidden), ...sent])].sort()) {
    if (!listed.includes(kind)) menu("kind").add(new Option(kind, kind));
  }
  control("reveal").disabled = !overview.may_reveal;
  byId("forbidden").hidden = overview.may_reveal;
  document.body.classList.toggle("no-reveal", !overview.may_reveal);
  fill(byId("extent"), extent && describe(extent));
  return extent;
}

/** @param {(string | null)[]} pages */
async function showTimeline(pages = [null]) {
  const request = ++latest;
  const [server, tool] = [field("server").value, field("tool").value];
  const filter = {
    since: since(),
    until: field("day").value ? new Date(`${field("day").value}T24:00`).toISOString() : null,
    events: [menu("event").value].filter(Boolean),
    kind: menu("kind").value || null,
    text: field("text").value.trim() || null,
    server: server || null,
    tool: tool || null,
  };
  fill(control("route"), `${route(server, tool)} ✕`).hidden = !server && !tool;
  /** @type {Page} */
  let page = await ask("timeline", { filter, before: pages.at(-1) });
  // The server gives up a long search now and then, so that it can be seen to move, and be replaced.
  while (request === latest && page.next && !page.calls.length) {
    fill(byId("timeline"), make("li", "empty", `Searching, back to ${moment(page.next.time)}…`));
    page = await ask("timeline", { filter, before: page.next.id });
  }
  if (request !== latest) return;
  [starts, next] = [pages, page.next];
  const nothing = Object.values(filter).flat().some(Boolean) ? "No record matches." : "Nothing has been recorded yet.";
  const empty = !page.calls.length && make("li", "empty", pages.length > 1 ? "There is nothing older." : nothing);
  fill(byId("timeline"), ...page.calls.map(card), empty);
  fill(byId("position"), `Page ${number(starts.length)}`);
  control("newer").disabled = starts.length === 1;
  control("older").disabled = !next;
}

/** @param {(string | null)[]} pages */
async function turnTo(pages) {
  await showTimeline(pages);
  byId("filters").scrollIntoView();
}

/** @param {{server: string, tool: string, kind: string}} filter */
function showRoute({ server, tool, kind }) {
  [field("server").value, field("tool").value, menu("kind").value] = [server, tool, kind];
  return turnTo([null]);
}

/** @param {Extent} extent */
function describe({ key, records, bytes, pruned_until, chains }) {
  const rows = Object.entries(chains).map(([chain, { pruned, end }]) => [
    chain, number(end.sequence - pruned.sequence), number(pruned.sequence), make("code", "", `${end.hash.slice(0, 32)}…`),
  ]);
  const pruned = pruned_until && ` Retention has removed records up to ${moment(pruned_until)}.`;
  return make("article", "card",
    make("h3", "", "Chains", make("small", "", `${plural(records, "record")}, about ${size(bytes)}.`, pruned)),
    table(["Chain", "Records", "Pruned", "Hash of the last record"], rows),
    make("p", "key", "Public key ", make("code", "", key)));
}

/** @param {string} tone @param {string} label */
function setState(tone, label) {
  fill(byId("state"), label).className = `state ${tone}`;
}

async function verify() {
  setState("", "Verifying…");
  /** @type {Verdict} */
  const { verified, fault } = await ask("verify").catch((error) => {
    setState("warn", "Not verified");
    throw error;
  });
  if (!verified) {
    setState("bad", "The log was altered");
    fill(byId("verdict"), make("p", "notice bad", make("strong", "", "The log was altered."), `The first fault: ${fault}.`));
    return;
  }
  const erased = verified.erased ? ` ${number(verified.erased)} had their contents erased, under signature.` : "";
  const checked = `${plural(verified.records, "record")} in ${plural(verified.chains, "chain")} checked on ${moment(new Date().toISOString())}.`;
  setState("good", `Intact · ${plural(verified.records, "record")}`);
  fill(byId("verdict"), make("p", "notice good", make("strong", "", "Intact."), checked + erased));
}

async function refresh() {
  const [extent] = await Promise.all([showOverview(), showTimeline()]);
  // A large log takes a while, and is verified when asked.
  if (!extent || extent.bytes < 200e6) await verify();
  else if (!byId("verdict").hasChildNodes()) setState("", `${plural(extent.records, "record")} · not yet verified`);
}

async function downloadCheckpoint() {
  const link = make("a", "");
  link.href = URL.createObjectURL(new Blob([await ask("checkpoint"), "\n"], { type: "application/json" }));
  link.download = `standin-checkpoint-${new Date().toISOString().slice(0, 10)}.json`;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** @param {string} text */
async function reveal(text) {
  /** @type {Stretch[]} */
  const stretches = await ask("reveal", { text });
  const answer = make("pre", "card answer");
  for (const { text, placeholder, is_known } of stretches) {
    const mark = placeholder && (is_known ? tinted(kindOf(placeholder), "placeholder", text) : make("span", "unknown", text));
    if (mark) mark.title = is_known ? placeholder : "Not in the vault: invented, or forgotten";
    answer.append(mark || text);
  }
  const unknown = stretches.filter((stretch) => stretch.placeholder && !stretch.is_known).length;
  fill(byId("revealed"), answer, unknown > 0 && make("p", "lead", `${plural(unknown, "placeholder")} not in the vault: invented, or forgotten.`));
  control("conceal").hidden = false;
}

function conceal() {
  fill(byId("revealed"));
  control("conceal").hidden = true;
}

function showTab() {
  const tabs = [...document.querySelectorAll("section[data-tab]")].filter((tab) => tab instanceof HTMLElement);
  const current = tabs.find((tab) => `#${tab.dataset.tab}` === location.hash) ?? tabs[0];
  for (const tab of tabs) {
    tab.hidden = tab !== current;
    find(`nav a[href="#${tab.dataset.tab}"]`, HTMLElement).ariaCurrent = tab.hidden ? null : "page";
  }
  conceal();
  scrollTo(0, 0);
}

/** @type {Record<string, () => unknown>} */
const ACTIONS = {
  refresh,
  verify,
  conceal,
  checkpoint: downloadCheckpoint,
  newer: () => turnTo(starts.slice(0, -1)),
  older: () => next && turnTo([...starts, next.id]),
  route: () => showRoute({ server: "", tool: "", kind: menu("kind").value }),
};
for (const [id, act] of Object.entries(ACTIONS)) control(id).addEventListener("click", () => attempt(act, control(id)));
for (const [event, label] of Object.entries(EVENTS)) menu("event").add(new Option(label, event));
for (const choice of [menu("event"), menu("kind"), field("day")]) choice.addEventListener("change", () => attempt(showTimeline));
period.addEventListener("change", () => attempt(() => Promise.all([showOverview(), showTimeline()])));
onSubmit("#filters", () => void attempt(showTimeline));
onSubmit("#reveal-form", (field) => reveal(field("text")));
onSubmit("#person-form", async (field) => {
  fill(byId("person-result"));
  fill(byId("person-result"), ...report(await ask("person", { value: field("value") })));
});
addEventListener("hashchange", showTab);
showTab();
attempt(refresh);
