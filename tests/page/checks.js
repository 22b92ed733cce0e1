// node checks.js CHECK ADDRESS [CHECK ADDRESS]...: uses pages as a reader would. tests/full/view.sh
// makes them, and most offsets here follow from tests/allocators/known-layout.c.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { untilDrawn, withBrowser, withPage } from "./browser.js";
import { colourAt, countColours, goToLine, hover, isOutlined, nextFrame } from "./reader.js";
import { placeOf, press, shows, swipe, tap, tooltip } from "./reader.js";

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
  await hover(page, "#picture", [1.5 / 8, 0.5]);
  await page.mouse.down();
  await shows(page, "#request", "Line 2: block 7 = malloc(1000)");
}

async function hovering(page) {
  const at = (offset, ...view) => hover(page, "#heap", placeOf(offset, ...view));
  assert.equal(
    await at(2000, STEPS_ROW_BYTES),
    `Block ${BIG_ID}: 3,000 bytes\nat heap+0x640, from line 5`,
  );
  assert.equal(await at(4628, STEPS_ROW_BYTES), "Block 9: 24 bytes\nat heap+0x1208, from line 7");
  assert.equal(await at(500, STEPS_ROW_BYTES), "A hole of about 1,536 bytes\nat heap+0x40");
  assert.match(await at(6000, STEPS_ROW_BYTES), /^Not used yet/);
  assert.match(
    await hover(page, "#picture", [2.5 / 8, 0.88]),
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
      4603: "overhead",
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

async function outlining(page) {
  const [block7, moved] = [placeOf(600, STEPS_ROW_BYTES), placeOf(1300, STEPS_ROW_BYTES)];
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await nextFrame(page);
    await goToLine(page, 2);
    assert.ok(await isOutlined(page, block7));
    await press(page, "ArrowRight");
    assert.ok(!(await isOutlined(page, block7)));
    await press(page, "ArrowRight");
    await shows(page, "#marks", "Outlined: block 7, freed, 1,000 bytes at heap+0x40.");
    assert.ok(await isOutlined(page, block7));
    assert.equal(await colourAt(page, "#heap", block7), "free");
    await press(page, "ArrowRight");
    await shows(page, "#marks", /3,000 bytes at heap\+0x640.* was here, 500 bytes at heap\+0x438/);
    assert.ok(await isOutlined(page, moved));
    await press(page, "ArrowRight");
    await shows(page, "#marks", "");
  }
}

async function lines(page) {
  await goToLine(page, 4);
  await shows(page, "#request", "Line 4: free(block 7)");
  await shows(page, "#line-note", "");
  await goToLine(page, 1);
  await shows(page, "#request", "After mm_init");
  await shows(page, "#line-note", /^Line 1 holds no request/);
  await goToLine(page, 99);
  await shows(page, "#request", /^Line 8:/);
  await shows(page, "#line-note", /^Line 99 is past the last request/);
  await page.focus("#line");
  await press(page, "ArrowLeft");
  await shows(page, "#request", /^Line 8:/);
}

// Outlines and their labels are all that the heap's picture has in ink.
async function zooming(page) {
  const showsBlock = async () => assert.ok((await countColours(page, "#heap")).ink > 50);
  for (let i = 0; i < 5; i++) {
    await page.click("#zoom-in");
    await showsBlock();
  }
  await shows(page, "#zoom", "32×");
  for (const line of [2, 3, 4, 5, 7]) {
    await goToLine(page, line);
    await showsBlock();
  }
  await page.click("#up");
  await page.click("#up");
  assert.equal((await countColours(page, "#heap")).ink, undefined);
  await press(page, "ArrowRight");
  await showsBlock();
}

async function place(page) {
  const view = async () => ({
    texts: await page.locator("td button, #name, #request, #zoom").allInnerTexts(),
    colours: await countColours(page, "#heap"),
  });
  await page.click('th:has-text("Requests") button');
  await page.click('th:has-text("Requests") button');
  await page.click("td >> text=steps.rep");
  await press(page, "ArrowLeft", "ArrowLeft", "+", "+", "ArrowDown");
  await shows(page, "#request", /^Line 5:/);
  const before = await view();
  await page.reload();
  await untilDrawn(page);
  assert.deepEqual(await view(), before);

  await page.click("td >> text=z-large.rep");
  await shows(page, "#zoom", "1×");
  await page.goBack();
  await page.waitForSelector("#name >> text=steps.rep");
  assert.deepEqual(await view(), before);

  await page.goto(page.url().replace(/#.*/, "#steps.rep&line=x&from=99999999&bytes=0&sort=Heap"));
  await page.waitForSelector("#zoom >> text=32×");
  await shows(page, "#request", /^Line 7:/);
}

async function namesakes(page) {
  const labels = ["one/t.rep", "two/t.rep", "two/t.rep (2)"];
  assert.deepEqual(await page.locator("td button").allInnerTexts(), labels);
  for (const [i, size] of [100, 200, 200].entries()) {
    await page.click(`td button >> nth=${i}`);
    await page.reload();
    await shows(page, "#name", labels[i]);
    await shows(page, "#request", `Line 1: block 0 = malloc(${size})`);
  }
}

async function swiping(page) {
  await page.tap("#zoom-in");
  for (const chart of ["#curves", "#picture", "#heap"]) {
    await swipe(page, chart, [0.1, 0.5], [0, chart === "#heap" ? 100 : -100]); // it is near the end
    await shows(page, "#request", /^Line 7:/);
    assert.equal(await tooltip(page), "");
  }
  await swipe(page, "#picture", [0.5 / 8, 0.5], [115, 0]);
  await shows(page, "#request", /^Line 4:/);
  await tap(page, "#picture", [1.5 / 8, 0.5]);
  await shows(page, "#request", /^Line 2:/);
}

async function tapping(page) {
  await tap(page, "#heap", placeOf(4628, STEPS_ROW_BYTES));
  assert.match(await tooltip(page), /^Block 9: 24 bytes/);
  await page.tap("#forward");
  await shows(page, "#request", "Line 8: free(block 9)");
  assert.equal(await tooltip(page), "");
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
}

// Block N of long.rep has 8 + N % 5 * 8 bytes, straight after the one before.
async function sampling(page) {
  await shows(page, "#sampling", /^Sampled at 1,000 of 99,900 requests.*Each is exact/);
  await page.locator("#slider").fill("501");
  await shows(page, "#totals", /^After 50,000 of 99,900 requests: 2,400 bytes live/);
  const tooltip = await hover(page, "#heap", placeOf(64 + 24 * 25000, 100016));
  const [, id, size, offset, line] = tooltip
    .match(/^Block (\d+): (\d+) bytes\nat heap\+(\w+), from line (\d+)$/)
    .map(Number);
  assert.ok(Math.abs(id - 25000) < 20);
  assert.equal(size, 8 + (id % 5) * 8);
  assert.equal(offset, 64 + 120 * Math.floor(id / 5) + 4 * (id % 5) * ((id % 5) + 1));
  assert.equal(line, 2 * id - 99);

  await goToLine(page, 50050);
  await shows(page, "#request", /^Line 50000:/);
  await shows(page, "#line-note", /^Line 50050 is not among the samples/);

  await page.click("text=vast.rep");
  await shows(page, "#sampling", /too many blocks to draw/);
  assert.match(await hover(page, "#heap", [0.5, 0.5]), /^About 100% in use/);
}

// Line 20,003 frees a block and overruns it. The driver notices 20,001 requests later.
async function damage(page) {
  await shows(page, "#request", "Line 20003: free(block 0)");
  await shows(page, "#sampling", /^Sampled/);
  await shows(
    page,
    "#marks",
    /^Marked in red: heap\+0xa8, damaged at line 20003\. Outlined: block 0, freed/,
  );
  await shows(page, "#cause", /known-layout\.c:\d+[^]*overruns/);
  assert.ok((await countColours(page, "#heap")).bad > 100);
  await press(page, "ArrowLeft");
  await shows(page, "#request", /^Line 20002:/);
  assert.equal((await countColours(page, "#heap")).bad, undefined);
  await page.click("#cause button >> text=Where it fails");
  await shows(page, "#request", "Just before it fails at line 40004: free(block 1)");
  await page.click("#cause button >> text=Where the damage was done");
  await shows(page, "#request", /^Line 20003:/);
}

// The trace's own peak, of a megabyte, would have come after the crash.
async function crash(page) {
  await shows(page, "#request", "Just before it fails at line 5: block 3 = malloc(77)");
  await shows(page, "#cause", /^crash.rep:5: malloc\(77\) crashed/);
  assert.equal((await countColours(page, "#heap")).ink, undefined);
  await press(page, "ArrowLeft");
  await shows(page, "#marks", /^Outlined: block 2,/);
  await page.click("#peak");
  await shows(page, "#totals", /^After 2 of 6 requests: 224 bytes live/);
  await shows(page, "#facts", /At their peak, 224 B is live/);
}

// The implicit list, at line 10 of tiny-realloc.rep.
async function holes(page) {
  const hole = placeOf(0x68, 344);
  assert.equal(await colourAt(page, "#heap", hole), "free");
  assert.equal(await hover(page, "#heap", hole), "A hole of 48 bytes\nat heap+0x50");
  await shows(
    page,
    "#tag-rows .free-block",
    /^\+0x58 free\s+header 0x30 \(48 bytes, free\)\s+footer 0x30$/,
  );
  assert.equal(await page.locator("#tag-rows .changed").count(), 4);
}

// The explicit list, once blocks 0 and 2 of four have been freed.
async function links(page) {
  const [first, second] = await page.locator("#tag-rows .free-block").allInnerTexts();
  const [low, high] = [first, second].map((text) => text.match(/^\+(0x\w+) free/)[1]);
  assert.match(second, new RegExp(`next → \\+${low}\\b`));
  assert.match(first, new RegExp(`previous → \\+${high}\\b`));
  await shows(
    page,
    "#tag-rows .used-block",
    /block 1\s+header 0x\w+ \(\d+ bytes, in use, previous free\)/,
  );
  const arrows = await page.locator("#arrows path").count();
  await press(page, "ArrowLeft");
  assert.equal(await page.locator("#arrows path").count(), arrows - 1);
}

// At the peak of synth-misfit.rep, blocks and holes alternate in the lower half of the heap.
async function fragmentation(page) {
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await nextFrame(page);
    const counts = await countColours(page, "#picture", [0.58, 0.7], [20, 40]);
    assert.equal((counts.mixed ?? 0) + counts.blend, 20 * 40);
    await shows(page, "#split-key li:has(.mixed)", /blocks and holes/);
  }
}

async function failure(page) {
  const name = '<img src=x onerror=alert(1)>"&amp;.rep';
  await shows(page, "#name", name);
  await shows(page, "#problems .bad", /^<img .*\.rep:3: malloc\(77\) .*overlaps block 0/);
  await shows(page, "#cause pre", /build\/failures\//);
  await shows(page, "#rows tr:last-child td", `${name} failed`);
  await shows(page, "#scores", /^0\/ 100 index[^]*1\/ 2 passed/);
  await shows(page, "#request", "Line 3: block 2 = malloc(77)");
  await shows(page, "#marks", /^Marked in red: heap\+0x10,/);
  assert.equal(await page.locator("img").count(), 0);
}

async function timedFailure(page) {
  await shows(page, "#facts", /pictures are of the first pass, which passed/);
}

async function output(page) {
  await page.click("summary");
  await shows(page, "#notes pre", /^<\/script><script>alert\(8\)<\/script>/m);
}

// ./out has the same run's JSON.
async function suite(page) {
  const result = JSON.parse(readFileSync("out", "utf8"));
  await shows(page, ".score b >> nth=0", String(Math.round(result.index)));
  assert.equal(await page.locator("#findings li").count(), result.findings.length);
  for (const [i, { advice, evidence, example }] of result.findings.entries()) {
    const text = await page.innerText(`#findings li >> nth=${i}`);
    for (const part of [advice, evidence, `--story ${example}`]) assert.ok(text.includes(part));
  }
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

const PHONE = { viewport: { width: 390, height: 600 }, hasTouch: true, isMobile: true };
const ON_A_PHONE = { swiping, tapping };
const CHECKS = {
  ...{
    stepping,
    hovering,
    painting,
    outlining,
    sorting,
    lines,
    zooming,
    place,
    namesakes,
    sampling,
  },
  ...{ damage, crash, failure, timedFailure, output, holes, links, fragmentation, suite },
  ...ON_A_PHONE,
};

await withBrowser(async (browser) => {
  for (const words = process.argv.slice(2); words.length > 0;) {
    const [name, address] = words.splice(0, 2);
    await withPage(browser, address, name in ON_A_PHONE ? PHONE : {}, CHECKS[name]);
  }
});
