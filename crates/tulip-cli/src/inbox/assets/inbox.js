// Keeps a page up to date without disturbing whoever is using it.
//
// Only elements marked `data-live` are rewritten. None of them holds a field, and each either has a
// fixed size or comes after every control. No row moves while someone may be about to press it.

const EVERY_MS = 2000;
const MAX_ROWS = 200;

const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);
let isLeaving = false;

// For sign-in.js.
localStorage.setItem("root", document.querySelector("header.top").dataset.root);

function load(url) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.responseType = "document";
    request.timeout = 30000;
    request.onloadend = () => resolve(request);
    request.send();
  });
}

// Makes `old` like `fresh`. It stays the same element, so it keeps the focus.
function rewrite(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old !== document.activeElement && old.contains(document.activeElement)) return;
  if (!getSelection().isCollapsed && getSelection().containsNode(old, true)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && old !== document.activeElement) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  old.replaceChildren(...fresh.cloneNode(true).childNodes);
}

function updateRows(rows, page) {
  const fresh = [...page.getElementById(rows.id).children];
  const added = fresh.filter((row) => !byId(row.id));
  const grows = "grows" in rows.dataset;
  // A mouse says where it is before it clicks. A finger does not.
  const isOutOfReach = !matchMedia("(any-pointer: coarse)").matches && !rows.matches(":hover");
  const mayMove = document.hidden || !rows.children.length || (!grows && isOutOfReach && added.length);
  if (mayMove && !rows.matches(":focus-within")) {
    rows.replaceChildren(...fresh.map((row) => row.cloneNode(true)));
  } else if (grows) {
    for (const row of rows.children) row.classList.toggle("gone", !page.getElementById(row.id));
    const room = Math.max(MAX_ROWS - rows.children.length, 0);
    rows.append(...added.slice(0, room).map((row) => row.cloneNode(true)));
  }
  // What cannot be added at the end waits to be asked for.
  byId("newer").classList.toggle("idle", added.every((row) => byId(row.id)));
}

function isTyping() {
  return [...document.querySelectorAll("textarea")].some((it) => it.value !== it.defaultValue);
}

async function update() {
  const { status, response: page } = await load(main.dataset.update || location.href);
  if (isLeaving) return;
  if (status === 401 && !isTyping()) {
    // With `replace`, a page that came from a form is not sent again.
    return location.replace(main.dataset.update.replace("?update", "") || location.pathname);
  }
  const trouble = {
    200: "",
    401: "Your session has ended. Copy what you typed, then reload.",
    404: "This has been settled.",
  };
  const message = trouble[status] ?? "The inbox is not answering, so this may be out of date.";
  if (byId("connection").textContent !== message) byId("connection").textContent = message;
  if (status !== 200 || !page) return;

  document.title = page.title;
  if (byId("rows")) updateRows(byId("rows"), page);
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (fresh) rewrite(old, fresh);
  }
}

async function keepUpdating() {
  try {
    await update();
  } finally {
    setTimeout(keepUpdating, document.hidden ? 5 * EVERY_MS : EVERY_MS);
  }
}
setTimeout(keepUpdating, EVERY_MS);

// A second press would be refused, and that refusal would hide the first one's success.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (isLeaving) event.preventDefault();
  isLeaving = true;
  setTimeout(() => (isLeaving = false), 5000);
});

// While an edit or a rejection is being written, Approve would pass the original by mistake.
const panels = [...document.querySelectorAll(".decide details")];
function guardApprove() {
  if (byId("approve")) byId("approve").disabled = panels.some((panel) => panel.open);
}
guardApprove();
for (const panel of panels) panel.addEventListener("toggle", guardApprove);
