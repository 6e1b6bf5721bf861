// The command box, with a history like a shell's, and the examples.

import { scrollToEnd } from "./channel.js";
import { byId, el, sync } from "./dom.js";
import { post } from "./server.js";

const input = byId("command");
const history = [];
let position = 0; // in history; its length stands for the draft
let draft = "";
let sender;

export function drawComposer({ examples }, user) {
  sender = user;
  sync(byId("examples"), examples, (example) => example.command, ({ command, shows }) =>
    el("button", { title: `${shows}: ${command}`, onclick: () => send(command) }, command.replace(/ --reason .*/, "")));
}

function send(text) {
  if (text !== history.at(-1)) history.push(text);
  position = history.length;
  scrollToEnd();
  return post("slash", { user: sender, text });
}

byId("composer").onsubmit = async (event) => {
  event.preventDefault();
  const text = input.value;
  if (!text.trim()) return;
  input.value = "";
  if (!(await send(text))) input.value ||= text;
};

input.onkeydown = (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  if (position === history.length) draft = input.value;
  position = Math.min(Math.max(position + step, 0), history.length);
  input.value = history[position] ?? draft;
};

// As in Slack, a slash typed anywhere starts a command.
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !document.querySelector("dialog[open]")) input.focus();
});
