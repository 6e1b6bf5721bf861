// The app's Home tab. As in Slack, the app hears when it is opened, and publishes it then.

import { renderBlocks } from "./blocks.js";
import { confirmed } from "./channel.js";
import { byId } from "./dom.js";
import { post } from "./server.js";

let reader, drawn;

function show(home) {
  byId("tab-channel").ariaPressed = String(!home);
  byId("tab-home").ariaPressed = String(home);
  byId("home").hidden = !home;
  byId("scroller").hidden = home;
  if (home) post("home", { user: reader });
}

byId("tab-channel").onclick = () => show(false);
byId("tab-home").onclick = () => show(true);
byId("composer").addEventListener("submit", () => show(false));
byId("examples").addEventListener("click", () => show(false));

export function drawHome({ home, names }, user) {
  if (user !== reader) {
    reader = user;
    if (!byId("home").hidden) show(true);
  }
  const content = user + JSON.stringify(home.blocks);
  if (content === drawn) return;
  drawn = content;
  byId("home").replaceChildren(...renderBlocks(home.blocks ?? [], { names, user, press }));
}

async function press(button) {
  if (button.confirm && !(await confirmed(button.confirm))) return;
  await post("home", { user: reader, action: button.action_id, label: button.text.text, value: button.value ?? "" });
}
