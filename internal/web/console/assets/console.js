// Makes the admin API's requests for the buttons, and keeps the page fresh. Text goes into the page
// only as textContent, or as nodes that the server's templates have escaped.
"use strict";

const REFRESH_MS = 5000;
const byId = (id) => document.getElementById(id);
const selected = () => [...document.querySelectorAll("input[name=job]:checked")];
const plural = (n) => `${n.toLocaleString("en")} job${n === 1 ? "" : "s"}`;

// A relative address would inherit any user:password@ of the page's, which fetch refuses.
const request = (path, options) => fetch(location.origin + path, options);

let toastTimer;
function say(text, failed) {
  const toast = byId("toast");
  toast.textContent = text;
  toast.classList.toggle("broken", Boolean(failed));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), failed ? 15000 : 5000);
}

// settle answers the open question. A dialog tells of its closing late, perhaps after the next one has opened.
let settle;
byId("ask").addEventListener("close", ({ target }) => target.open || settle(target.returnValue === "yes"));

function ask(question, button) {
  settle?.(false);
  const dialog = byId("ask");
  byId("question").textContent = question;
  byId("yes").textContent = button.textContent;
  byId("yes").className = button.className || "primary";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (settle = resolve));
}

// call makes a request such as "POST /jobs/x/requeue", and throws the API's own words on a refusal.
async function call(line, body) {
  const [method, path] = line.split(" ");
  const response = await request(path, { method, body, headers: body ? { "Content-Type": "application/json" } : {} }).catch(() => {
    throw new Error("The hub didn't answer. Look whether it took effect before you try again.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail ?? `The hub answered ${response.status}.`);
  return answer;
}

// callEach acts on ticked jobs, oldest first, unless they have changed. It answers as a bulk action does.
async function callEach(line, boxes) {
  const result = { count: 0, skipped: {} };
  for (const box of boxes.toReversed()) {
    await call(`${line.replace("{id}", encodeURIComponent(box.value))}?${new URLSearchParams({ ...box.dataset })}`).then(
      () => result.count++,
      (error) => (result.skipped[box.value] = error.message),
    );
    box.checked = false;
  }
  return result;
}

// bodyOf sends the field's own text, since parsing it would change the digits of numbers.
function bodyOf(form) {
  const text = form.elements.json.value;
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`That isn't valid JSON: ${error.message}`);
  }
  return form.dataset.field ? `{"${form.dataset.field}":${text}}` : text;
}

function report(verb, answer) {
  const skipped = Object.values(answer.skipped ?? {});
  if (answer.jobs?.length) location.assign(`/console/jobs/${encodeURIComponent(answer.jobs[0].id)}`);
  else if (answer.jobs) say("No job was made: the agent's condition said no to this event.", true);
  else if (skipped.length) say(`${verb} ${plural(answer.count)}, but not all. ${skipped[0]}`, true);
  else say("count" in answer ? `${verb} ${plural(answer.count)}.` : `${verb}.`);
}

async function act(source, button) {
  // These are read first, as the page may change while the question is open.
  const { call: line, body, ask: question, say: verb, each } = source.dataset;
  const boxes = selected();
  const editor = document.querySelector("form[data-field]");
  if (editor !== source && editor?.dataset.call === line && editor.elements.json.value !== editor.elements.json.defaultValue) {
    return say("This would ignore your edit of the input. Use the button below it, or reload the page.", true);
  }
  if (button.ariaBusy || (question && !(await ask(question.replace("{jobs}", `the ${plural(boxes.length)}`), button)))) return;
  button.ariaBusy = "true";
  try {
    const isForm = source !== button;
    const answer = await (each === undefined ? call(line, isForm ? bodyOf(source) : body || undefined) : callEach(line, boxes));
    report(verb, answer);
    if (isForm) source.elements.json.defaultValue = source.elements.json.value;
    if (answer.jobs?.length) return; // the button stays busy until the job's page has come
  } catch (error) {
    say(error.message, true);
  }
  button.ariaBusy = null;
  await refresh();
  setTimeout(refresh, 800); // lists follow a change by a moment
}

// identity keeps a node from being reused for another job, queue or action under someone's finger.
const identity = (node) => [node.nodeName, node.dataset?.key, node.dataset?.call, node.getAttribute?.("href")].join("|");

// patch makes a node like another in place, so that focus, scrolling and typed text survive.
function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if (node.ariaBusy || node.isEqualNode(fresh)) return;
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const old = Map.groupBy(node.childNodes, identity);
  const children = [...fresh.childNodes].map((child) => {
    const kept = old.get(identity(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const gone of [...old.values()].flat()) gone.remove();
  children.forEach((child, i) => node.childNodes[i] === child || node.insertBefore(child, node.childNodes[i] ?? null));
}

let latestRefresh = 0;
async function refresh() {
  const number = ++latestRefresh;
  const response = await request(location.pathname + location.search).catch(() => null);
  const html = await response?.text().catch(() => "");
  if (number !== latestRefresh) return;
  const fresh = html && response.status < 500 && new DOMParser().parseFromString(html, "text/html").getElementById("main");
  byId("stale").hidden = Boolean(fresh);
  if (!fresh || selected().length) return;
  const focused = document.activeElement;
  const row = focused.closest("[data-key]");
  localize(fresh);
  patch(byId("main"), fresh);
  if (!focused.isConnected) ((row?.isConnected && row.querySelector("button")) || byId("main")).focus({ preventScroll: true });
  showSelection();
}

async function keepFresh() {
  const live = byId("live").ariaPressed === "true";
  if (live && !document.hidden && !byId("ask").open && getSelection().isCollapsed) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

const formats = {
  date: new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" }),
  clock: new Intl.DateTimeFormat(undefined, { timeStyle: "short" }),
};

// localize puts times in the browser's zone.
function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    time.title = formats.date.format(moment);
    if (time.dataset.show) time.textContent = formats[time.dataset.show].format(moment);
  }
}

function showSelection() {
  const none = selected().length === 0;
  for (const button of document.querySelectorAll("[data-each]")) button.disabled = none;
  if (none && byId("all")) byId("all").checked = false;
}

// The second click of a double click, or a key that is held, would land on whatever has taken the button's place.
function once(event) {
  const repeats = event.detail > 1 || (event.repeat && event.key === "Enter");
  if (!repeats || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
document.addEventListener("click", once, true);
document.addEventListener("keydown", once, true);

// A page that Back brings out of the browser's memory has old jobs, and the ticks and menus that it was left with.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-call]");
  if (button) act(button, button);
  if (target.id === "live") sessionStorage.live = target.ariaPressed = String(target.ariaPressed !== "true");
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.call) return;
  event.preventDefault();
  act(event.target, event.target.querySelector("button"));
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "all") for (const box of document.querySelectorAll("input[name=job]")) box.checked = target.checked;
  showSelection();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    byId("find").focus();
  }
});

byId("live").ariaPressed = sessionStorage.live ?? "true";
const tab = document.querySelector(".band [aria-current]");
tab?.parentElement.scrollTo({ left: tab.offsetLeft - innerWidth / 3 });
localize(document);
setTimeout(keepFresh, REFRESH_MS);
