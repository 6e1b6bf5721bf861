// The page's two links to the demo: a stream of its state, and what the visitor does.

import { byId } from "./dom.js";

let source, toastTimer;
let lastPost = Promise.resolve();

// watch calls draw with each new state as a user sees it, until it is called for another user.
export function watch(user, draw) {
  source?.close();
  source = new EventSource("events?" + new URLSearchParams({ user }));
  source.onmessage = (event) => {
    byId("offline").hidden = true;
    draw(JSON.parse(event.data));
  };
  source.onerror = () => (byId("offline").hidden = false);
}

// post acts, shows any remark that comes back, and reports whether it worked. Acts arrive in the order in which they were done.
export const post = (path, form = {}) => (lastPost = lastPost.then(() => send(path, form)));

async function send(path, form) {
  try {
    const reply = await fetch(path, { method: "POST", body: new URLSearchParams(form) });
    toast(await reply.text());
    return reply.ok;
  } catch {
    toast("The demo is not answering.");
    return false;
  }
}

function toast(text) {
  if (!text) return;
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 6000);
}
