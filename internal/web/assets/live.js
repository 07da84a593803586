// Keeps the page up to date. It edits the page in place, so that focus, typed text,
// open folds and scroll positions outlast each update.
"use strict";

const everyMs = 2000;
const main = document.getElementById("main");
const pulse = document.getElementById("pulse");

function morph(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (!fresh.data.startsWith(shown.data)) shown.data = fresh.data;
    else if (fresh.length > shown.length) shown.appendData(fresh.data.slice(shown.length));
    return;
  }
  const unchanged = shown.dataset.version && shown.dataset.version === fresh.dataset.version;
  if (unchanged || shown.matches("textarea, input:not([type=hidden])")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
}

// A button that decides something else is another button.
const kind = (node) => `${node.nodeName} ${node.id ?? ""} ${node.nodeName === "BUTTON" ? node.value : ""}`;

function morphChildren(shown, fresh) {
  const spare = new Map();
  for (const node of shown.childNodes) {
    if (!spare.has(kind(node))) spare.set(kind(node), []);
    spare.get(kind(node)).push(node);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = spare.get(kind(node))?.shift();
    if (kept) morph(kept, node);
    return kept ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // Moving a node takes its focus and its scroll position, so what is not an element moves around what is.
  let next = shown.firstChild;
  for (const node of wanted) {
    if (node.parentNode === shown && node.nodeType === Node.ELEMENT_NODE) {
      while (next !== node && next.nodeType !== Node.ELEMENT_NODE) next = next.nextSibling;
    }
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

function followLog() {
  const log = document.getElementById("log");
  if (log) log.scrollTop = log.scrollHeight;
}

async function update() {
  const url = new URL(main.dataset.live, location);
  for (const part of main.querySelectorAll("[data-version]")) url.searchParams.append("have", part.dataset.version);
  const response = await fetch(url, { signal: AbortSignal.timeout(60_000) });
  if (!response.ok) return response.status === 401 ? "Signed out; reload the page" : "Out of date; trying again";
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");

  const focused = document.activeElement;
  const log = document.getElementById("log");
  const atEnd = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  morphChildren(main, fresh.getElementById("main"));
  document.title = fresh.title;
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
  if (atEnd) followLog();
  return "Live";
}

async function keepUp() {
  if (!document.hidden) {
    const state = await update().catch(() => "Out of date; trying again");
    if (pulse.textContent !== state) pulse.textContent = state;
    pulse.className = state === "Live" ? "good" : "bad";
  }
  setTimeout(keepUp, everyMs);
}

// Reloading must not say again that a decision was accepted.
if (new URLSearchParams(location.search).has("done")) history.replaceState(null, "", location.pathname);
followLog();
keepUp();
