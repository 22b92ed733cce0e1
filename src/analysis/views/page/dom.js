// Builds the page's elements. Strings only ever become text nodes, so no name can become markup.
/* exported byId, make, readJson, clamp, showTooltip */

function byId(id) {
  return document.getElementById(id);
}

// `kind` is a tag, with any classes after it: "p.quiet". Children that are falsy are left out.
function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

function readJson(id) {
  return JSON.parse(byId(id).textContent);
}

function clamp(number, least, most) {
  return Math.max(least, Math.min(number, most));
}

// Beside the pointer, and inside the window. No text hides it.
function showTooltip(text, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !text;
  if (!text) return;
  tooltip.textContent = text;
  const above = event.clientY - tooltip.offsetHeight - 12;
  const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
  tooltip.style.left = `${clamp(event.clientX + 12, 4, rightmost)}px`;
  tooltip.style.top = `${above < 0 ? event.clientY + 20 : above}px`;
}
