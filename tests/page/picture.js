// node picture.js OUT.png CAPTION PAGE CAPTION PAGE...: the pages' traces side by side, for the docs.
import { withPage } from "./browser.js";

const [out, ...words] = process.argv.slice(2);
const viewport = { width: 640, height: 1200 };
const panels = [];

for (let i = 0; i < words.length; i += 2) {
  await withPage(words[i + 1], { viewport }, async (page) => {
    await page.addStyleTag({
      content:
        "#sampling, .keys, #facts { display: none } #heap { height: 170px } #picture { height: 280px }",
    });
    await page.$eval("#name", (name, caption) => name.prepend(`${caption}: `), words[i]);
    await page.evaluate(() => dispatchEvent(new Event("resize")));
    panels.push(await page.locator("#viewer").screenshot());
  });
}

await withPage(
  words[1],
  { viewport: { width: 660 * panels.length, height: 100 } },
  async (page) => {
    const images = panels.map(
      (png) => `<img src="data:image/png;base64,${png.toString("base64")}">`,
    );
    await page.setContent(
      `<body style="display: flex; justify-content: space-around; align-items: start; margin: 14px 0">${images.join("")}`,
    );
    await page.screenshot({ path: out, fullPage: true });
  },
);
