// node checks.js CHECK PAGE: uses the page as a reader would. tests/full/view.sh makes the pages,
// and the offsets here follow from tests/allocators/known-layout.c.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { withPage } from "./browser.js";

const [check, file] = process.argv.slice(2);
const GUTTER = 64;
const HEAP_ROWS = 12;

async function shows(page, selector, expected) {
  const text = await page.innerText(selector);
  if (expected instanceof RegExp) assert.match(text, expected);
  else assert.equal(text, expected);
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

// The browser reports a scroll, a resize or a change of colours only as it starts its next frame.
function nextFrame(page) {
  return page.evaluate(() => new Promise((drawn) => requestAnimationFrame(drawn)));
}

// The tooltip at those shares of a picture's width and height, or "".
async function hover(page, selector, across, down) {
  await page.locator(selector).scrollIntoViewIfNeeded();
  await nextFrame(page); // or the scroll may be reported after the move, and hide the tooltip
  const box = await page.locator(selector).boundingBox();
  await page.mouse.move(box.x + GUTTER + across * (box.width - GUTTER), box.y + down * box.height);
  return (await page.isVisible("#tooltip")) ? page.innerText("#tooltip") : "";
}

// Where an offset is drawn, when the heap view starts at `start` and has `rowBytes` in a row.
function placeOf(offset, rowBytes, start = 0) {
  const rows = (offset - start) / rowBytes;
  return [rows % 1, (Math.floor(rows) + 0.4) / HEAP_ROWS];
}

// The name of the style's colour that a canvas has at that place.
function colourAt(page, selector, [across, down]) {
  return page.$eval(
    selector,
    (canvas, [x, y, gutter]) => {
      const pixel = canvas
        .getContext("2d")
        .getImageData(gutter + x * (canvas.width - gutter), y * canvas.height, 1, 1).data;
      const hex = [...pixel.slice(0, 3)]
        .map((value) => value.toString(16).padStart(2, "0"))
        .join("");
      const style = getComputedStyle(canvas);
      const names = ["payload", "overhead", "free", "unused_top"];
      return pixel[3]
        ? names.find((name) => style.getPropertyValue(`--${name}`) === `#${hex}`)
        : "nothing";
    },
    [across, down, GUTTER],
  );
}

const BIG_ID = "18446744073709551615";
const STEPS_ROW_BYTES = 688; // a heap of 8192 bytes

async function stepping(page) {
  await shows(page, "#request", "Line 7: block 9 = malloc(24)");
  await shows(page, "#totals", "After 6 of 7 requests: 3,024 bytes live in a heap of 8,192");
  await shows(page, "#sampling", "Exact at every request.");
  await press(page, "ArrowLeft");
  await shows(page, "#request", "Line 6: free(NULL)");
  await page.click("#back");
  await shows(page, "#request", `Line 5: realloc(block ${BIG_ID}, 3000)`);
  await page.locator("#slider").fill("3");
  await shows(page, "#request", "Line 4: free(block 7)");
  await shows(page, "#totals", "After 3 of 7 requests: 500 bytes live in a heap of 4,096");
  await press(page, "ArrowLeft");
  await shows(page, "#totals", /^After 2 of 7 requests: 1,500 bytes/);
  await press(page, "Shift+ArrowLeft");
  await shows(page, "#request", "After mm_init");
  await press(page, "Shift+ArrowRight");
  await shows(page, "#request", "Line 8: free(block 9)");
  await press(page, "p");
  await shows(page, "#request", /^Line 7:/);
  await hover(page, "#picture", 1.5 / 8, 0.5);
  await page.mouse.down();
  await shows(page, "#request", "Line 2: block 7 = malloc(1000)");
}

async function hovering(page) {
  const at = (offset, ...view) => hover(page, "#heap", ...placeOf(offset, ...view));
  assert.equal(
    await at(2000, STEPS_ROW_BYTES),
    `Block ${BIG_ID}: 3,000 bytes\nat heap+0x640, from line 5`,
  );
  assert.equal(await at(4628, STEPS_ROW_BYTES), "Block 9: 24 bytes\nat heap+0x1208, from line 7");
  assert.match(await at(500, STEPS_ROW_BYTES), /^Free at heap\+0x1f/);
  assert.match(await at(6000, STEPS_ROW_BYTES), /^Not used yet/);
  assert.match(
    await hover(page, "#picture", 2.5 / 8, 0.88),
    /^Block 7: 1,000 bytes\nat heap\+0x40, from line 2$/,
  );

  await page.locator("#slider").fill("2");
  assert.match(await at(500, STEPS_ROW_BYTES), /^Block 7:/);
  assert.equal(await at(6000, STEPS_ROW_BYTES), "");
  await press(page, "+", "+", "Shift+ArrowUp", "Shift+ArrowUp", "ArrowDown");
  await shows(page, "#zoom", "4×");
  assert.match(await at(1000, 176, 176), /^Block 7:/);
  assert.match(await at(1100, 176, 176), /^Block \d+: 500 bytes\nat heap\+0x438, from line 3$/);
  await press(page, "-", "-", "-");
  await shows(page, "#zoom", "1×");
}

async function painting(page) {
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await nextFrame(page);
    const parts = {
      30: "overhead",
      500: "free",
      2100: "payload",
      4608: "overhead",
      6000: "unused_top",
      8230: "nothing",
    };
    for (const [offset, part] of Object.entries(parts)) {
      assert.equal(await colourAt(page, "#heap", placeOf(offset, STEPS_ROW_BYTES)), part);
    }
    assert.equal(await colourAt(page, "#picture", [1.2 / 8, 0.9]), "payload");
    assert.equal(await colourAt(page, "#picture", [3.5 / 8, 0.9]), "free");
    assert.equal(await colourAt(page, "#picture", [3.5 / 8, 0.2]), "nothing");
  }
}

async function sorting(page) {
  const orderBy = async (title) => {
    await page.click(`th:has-text("${title}") button`);
    return (await page.locator("td button").allInnerTexts()).map((name) => name[0]).join("");
  };
  assert.equal(await orderBy("Requests"), "zsa");
  assert.equal(await orderBy("Requests"), "asz");
  assert.equal(await orderBy("Trace"), "asz");
  assert.equal(await orderBy("Free"), "azs");
  assert.equal(await orderBy("Util"), "asz");
  await shows(page, "#rows tr:nth-child(2)", /^steps.rep\s+7\s+36.9%\s+1.2%\s+18.8%/);
  await page.click("#rows tr:last-child");
  await page.reload();
  await shows(page, "#name", "z-large.rep");
}

// Block N of long.rep has 8 + N % 5 * 8 bytes, straight after the one before.
async function sampling(page) {
  await shows(page, "#sampling", /^Sampled at 1,000 of 99,900 requests.*Each is exact/);
  await page.locator("#slider").fill("501");
  await shows(page, "#totals", /^After 50,000 of 99,900 requests: 2,400 bytes live/);
  const tooltip = await hover(page, "#heap", ...placeOf(64 + 24 * 25000, 100016));
  const [, id, size, offset, line] = tooltip
    .match(/^Block (\d+): (\d+) bytes\nat heap\+(\w+), from line (\d+)$/)
    .map(Number);
  assert.ok(Math.abs(id - 25000) < 20);
  assert.equal(size, 8 + (id % 5) * 8);
  assert.equal(offset, 64 + 120 * Math.floor(id / 5) + 4 * (id % 5) * ((id % 5) + 1));
  assert.equal(line, 2 * id - 99);

  await page.click("text=vast.rep");
  await shows(page, "#sampling", /too many blocks to draw/);
  assert.match(await hover(page, "#heap", 0.5, 0.5), /^About 100% in use/);
}

async function failure(page) {
  const name = '<img src=x onerror=alert(1)>"&amp;.rep';
  await shows(page, "#name", name);
  await shows(page, "#problems .bad", /^<img .*\.rep:3: malloc\(77\) .*overlaps block 0/);
  await shows(page, "#problems pre", /shortest trace/);
  await shows(page, "#rows tr:last-child td", `${name} failed`);
  await shows(page, "#scores", /^0\/ 100 index[^]*1\/ 2 passed/);
  await shows(page, "#request", "Line 3: block 2 = malloc(77)");
  assert.equal(await page.locator("img").count(), 0);
}

async function timedFailure(page) {
  await shows(page, "#facts", /pictures are of the first pass, which passed/);
}

async function output(page) {
  await page.click("summary");
  await shows(page, "#notes pre", /^<\/script><script>alert\(8\)<\/script>/);
}

// ./out has the same run's JSON.
async function suite(page) {
  const result = JSON.parse(readFileSync("out", "utf8"));
  await shows(page, ".score b >> nth=0", String(Math.round(result.index)));
  for (const trace of result.traces) {
    await page.getByRole("button", { name: trace.name, exact: true }).click();
    await shows(
      page,
      "#totals",
      new RegExp(`: ${trace.peak_bytes.toLocaleString("en-US")} bytes live`),
    );
    assert.doesNotMatch(await page.innerText("#viewer"), /too many blocks|NaN|undefined/);
  }
  for (const width of [320, 375, 700, 1240]) {
    await page.setViewportSize({ width, height: 800 });
    await nextFrame(page);
    const overflow = (element) => element.scrollWidth - element.clientWidth;
    assert.equal(await page.$eval("html", overflow), 0);
    assert.equal(await page.$eval("#traces", overflow), 0);
  }
}

const fragments = new Map([
  ...[stepping, hovering, painting, sorting].map((use) => [use, "steps.rep"]),
  [sampling, "long.rep"],
  ...[failure, timedFailure, output, suite].map((use) => [use, ""]),
]);
const [use, fragment] = [...fragments].find(([{ name }]) => name === check);
await withPage(file, { fragment }, use);
