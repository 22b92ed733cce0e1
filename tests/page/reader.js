// What a reader does to the page and sees on it. Nothing here waits for a length of time.
import assert from "node:assert/strict";

const GUTTER = 64;
const HEAP_ROWS = 12;
const COLOURS = ["payload", "overhead", "mixed", "free", "unused_top", "ink", "page", "bad"];

export async function shows(page, selector, expected) {
  const text = await page.innerText(selector);
  if (expected instanceof RegExp) assert.match(text, expected);
  else assert.equal(text, expected);
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

export async function goToLine(page, line) {
  await page.fill("#line", String(line));
  await press(page, "Enter");
}

// The browser reports a resize or a change of colours only as it starts its next frame.
export function nextFrame(page) {
  return page.evaluate(() => new Promise((drawn) => requestAnimationFrame(drawn)));
}

// Where in the window those shares of a picture's width and height are, once it is in view.
export async function pointOn(page, selector, [across, down]) {
  const box = await page.$eval(selector, (element) => {
    element.scrollIntoView({ block: "center" });
    return element.getBoundingClientRect().toJSON();
  });
  return [box.x + GUTTER + across * (box.width - GUTTER), box.y + down * box.height];
}

export async function tooltip(page) {
  return (await page.isVisible("#tooltip")) ? page.innerText("#tooltip") : "";
}

export async function hover(page, selector, place) {
  await page.mouse.move(...(await pointOn(page, selector, place)));
  return tooltip(page);
}

// A touch reaches what was last drawn, so the scroll to its place must be drawn first.
async function fingerOn(page, selector, place) {
  const point = await pointOn(page, selector, place);
  await nextFrame(page);
  await nextFrame(page);
  return point;
}

export async function tap(page, selector, place) {
  await page.touchscreen.tap(...(await fingerOn(page, selector, place)));
}

// Moves a finger by that many pixels, and rests it before it lifts, so that nothing glides on.
// A swipe up or down must scroll the page.
export async function swipe(page, selector, place, [across, down]) {
  const STEPS = 4;
  const [x, y] = await fingerOn(page, selector, place);
  const session = await page.context().newCDPSession(page);
  let timestamp = Date.now() / 1000;
  const touch = (type, ...touchPoints) =>
    session.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: (timestamp += 0.5) });
  await page.evaluate(() => {
    const start = scrollY;
    window.hasScrolled = false;
    onscrollend = () => (window.hasScrolled = scrollY !== start);
  });
  await touch("touchStart", { x, y });
  for (let step = 1; step <= STEPS; step++) {
    await touch("touchMove", { x: x + (across * step) / STEPS, y: y + (down * step) / STEPS });
  }
  await touch("touchEnd");
  if (down) await page.waitForFunction(() => window.hasScrolled);
}

// Where an offset is drawn, when the heap view starts at `start` and has `rowBytes` in a row.
export function placeOf(offset, rowBytes, start = 0) {
  const rows = (offset - start) / rowBytes;
  return [rows % 1, (Math.floor(rows) + 0.4) / HEAP_ROWS];
}

// How many pixels of a canvas have each of the style's colours: in the rectangle of that size
// around `place`, or else in all of the picture. Transparent ones count as "nothing".
export function countColours(page, selector, place, size = [1, 1]) {
  const count = (canvas, [place, [width, height], gutter, names]) => {
    const across = canvas.width - gutter;
    const area = place
      ? [
          gutter + place[0] * across - (width >> 1),
          place[1] * canvas.height - (height >> 1),
          width,
          height,
        ]
      : [gutter, 0, across, canvas.height];
    const { data } = canvas.getContext("2d").getImageData(...area);
    const style = getComputedStyle(canvas);
    const rgbOf = (name) => parseInt(style.getPropertyValue(`--${name}`).slice(1), 16);
    const nameOf = new Map(names.map((name) => [rgbOf(name), name]));
    const counts = {};
    for (let at = 0; at < data.length; at += 4) {
      const rgb = (data[at] << 16) | (data[at + 1] << 8) | data[at + 2];
      const spread =
        Math.max(...data.subarray(at, at + 3)) - Math.min(...data.subarray(at, at + 3));
      const name = data[at + 3]
        ? (nameOf.get(rgb) ?? (spread < 60 ? "greyish" : "blend"))
        : "nothing";
      counts[name] = (counts[name] ?? 0) + 1;
    }
    return counts;
  };
  return page.$eval(selector, count, [place, size, GUTTER, COLOURS]);
}

export async function colourAt(page, selector, place) {
  return Object.keys(await countColours(page, selector, place))[0];
}

// An outline is a line of ink on a band of the page's colour, so it shows on any block.
export async function isOutlined(page, place) {
  const counts = await countColours(page, "#heap", place, [12, 20]);
  return counts.ink > 0 && counts.page > 0;
}
