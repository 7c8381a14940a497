// Making elements. Strings become text nodes and never markup, whoever wrote them.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function setVisible(element, visible) {
  element.toggleAttribute("hidden", !visible);
}

/** Unlike a hidden element, an absent one keeps its place, so that nothing else moves into it. */
export function setPresent(element, present) {
  element.classList.toggle("absent", !present);
}

/** Leaves equal text alone, or screen readers would say it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A stone, as a key to a colour. */
export function chip(fill = "") {
  const element = html("span", { class: "chip" });
  element.style.background = fill;
  return element;
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (share) => `${Math.round(100 * share)}%`;
