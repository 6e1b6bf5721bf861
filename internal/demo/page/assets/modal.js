// The modal that the app has opened for the visitor, drawn from its blocks.

import { renderBlocks } from "./blocks.js";
import { byId } from "./dom.js";
import { post } from "./server.js";

const dialog = byId("modal");
const form = dialog.querySelector("form");
let drawn = ""; // the hash of the view. Drawing it again would lose what was typed.

export function drawModal({ modal, names }, user) {
  if (!modal) {
    drawn = "";
    return dialog.close();
  }
  if (modal.hash !== drawn) {
    drawn = modal.hash;
    open(modal, { names, user });
  }
  showErrors(modal.errors ?? {});
}

function open({ title, blocks, submit, close }, context) {
  const { user } = context;
  byId("modal-title").textContent = title;
  byId("modal-body").replaceChildren(...renderBlocks(blocks, context));
  byId("modal-close").textContent = close ?? "Close";
  Object.assign(byId("modal-submit"), { textContent: submit ?? "", hidden: !submit });
  dialog.oncancel = byId("modal-close").onclick = () => {
    dialog.close();
    post("dismiss", { user });
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const typed = [...new FormData(form)].map(([block, value]) => ["block:" + block, value]);
    post("submit", [["user", user], ...typed]);
  };
  if (!dialog.open) dialog.showModal();
}

function showErrors(errors) {
  for (const field of form.querySelectorAll(".field")) {
    const control = field.querySelector("[name]"), shown = field.querySelector(".error");
    const error = errors[control.name] ?? "";
    if (shown.textContent === error) continue;
    shown.textContent = error;
    control.ariaInvalid = String(error !== "");
    if (error) control.focus();
  }
}
