// Builds the page's elements. Strings only ever become text nodes, so no name can become markup.
/* exported byId, make, makeButton, readJson, clamp, showTooltip, hideTooltipIfScrolled */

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

function makeButton(text, action) {
  const button = make("button", text);
  button.addEventListener("click", action);
  return button;
}

// Null if the page has no such data.
function readJson(id) {
  return JSON.parse(byId(id)?.textContent ?? "null");
}

function clamp(number, min, max) {
  return Math.max(min, Math.min(number, max));
}

let tooltipScroll = 0;

// A scroll is reported late, so it may be one that ended before the tooltip was shown.
function hideTooltipIfScrolled() {
  if (scrollY !== tooltipScroll) showTooltip("");
}

// Beside the pointer, and inside the window. No text hides it.
function showTooltip(text, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !text;
  if (!text) return;
  tooltip.textContent = text;
  tooltipScroll = scrollY;
  const above = event.clientY - tooltip.offsetHeight - 12;
  const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
  tooltip.style.left = `${clamp(event.clientX + 12, 4, rightmost)}px`;
  tooltip.style.top = `${above < 0 ? event.clientY + 20 : above}px`;
}
