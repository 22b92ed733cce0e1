// Opens a saved page in headless Chromium, and fails if it logs an error or asks for anything.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function findChromium() {
  return (
    process.env.CHROMIUM ??
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim()
  );
}

export async function withBrowser(use) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: OFFLINE,
    chromiumSandbox: process.getuid() !== 0,
  });
  try {
    await use(browser);
  } finally {
    await browser.close();
  }
}

// The last thing that the page does by itself is to draw its thumbnails.
export function untilDrawn(page) {
  return page.waitForSelector("#traces[aria-busy=false]");
}

// `address` is a file, with any fragment. `options` are Playwright's, such as `viewport`.
export async function withPage(browser, address, options, use) {
  const [file, fragment] = address.split("#");
  const page = await browser.newPage({
    viewport: { width: 1440, height: 1100 },
    offline: true,
    ...options,
  });
  const url = pathToFileURL(file).href;
  const complaints = [];
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("dialog", (dialog) => complaints.push(`a dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
  await page.goto(fragment ? `${url}#${fragment}` : url);
  assert.deepEqual(complaints, []);
  await untilDrawn(page);
  await use(page);
  assert.deepEqual(complaints, []);
  await page.close();
}
