// The page is built from elements and text nodes only, so nothing that a person or a cloud wrote can become markup.

export const byId = (id) => document.getElementById(id);

// el("p.note", {title: "…"}, "text", child) makes an element. Children that are false or missing are left out.
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const drawn = new WeakMap();

// sync gives a parent one child for each item. A child whose key is still there stays in place,
// and is filled again only if its item has changed, which keeps focus, selection and animations.
export function sync(parent, items, keyOf, create, fill = () => {}) {
  items ??= [];
  const keys = new Set(items.map(keyOf));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (keys.has(drawn.get(child).key)) kept.set(drawn.get(child).key, child);
    else child.remove();
  }
  items.forEach((item, index) => {
    const key = keyOf(item), content = JSON.stringify(item);
    const child = kept.get(key) ?? create(item);
    if (drawn.get(child)?.content !== content) fill(child, item);
    drawn.set(child, { key, content });
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

export const timeOfDay = (date) => date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
