// node picture.js OUT.png CAPTION PAGE CAPTION PAGE...: the pages' traces side by side, for the docs.
// To redraw docs/heaps.png, after `make lint-page` has installed the browser's driver:
//
//     for fit in first best; do
//         make MM=allocators/mm-explicit.c FIT=$fit
//         ./mdriver --html build/$fit.html traces/synth-mix.rep
//     done
//     node tests/page/picture.js docs/heaps.png 'First fit' build/first.html 'Best fit' build/best.html
//     pngquant --nofs --strip --force --output docs/heaps.png 128 docs/heaps.png
import { withBrowser, withPage } from "./browser.js";

const [out, ...words] = process.argv.slice(2);
const STYLE =
  "#help, #facts, #marks { display: none } #heap { height: 200px } #picture { height: 280px }";

async function takePanel(page, caption) {
  await page.addStyleTag({ content: STYLE });
  await page.$eval("#name", (name, text) => name.prepend(`${text}: `), caption);
  await page.evaluate(() => dispatchEvent(new Event("resize")));
  const png = await page.locator("#viewer").screenshot();
  return `<img src="data:image/png;base64,${png.toString("base64")}">`;
}

await withBrowser(async (browser) => {
  const images = [];
  for (let i = 0; i < words.length; i += 2) {
    await withPage(
      browser,
      words[i + 1],
      { viewport: { width: 640, height: 1200 } },
      async (page) => images.push(await takePanel(page, words[i])),
    );
  }
  const page = await browser.newPage({ viewport: { width: 660 * images.length, height: 100 } });
  await page.setContent(
    `<body style="display: flex; justify-content: space-around; align-items: start; margin: 14px 0">${images.join("")}`,
  );
  await page.screenshot({ path: out, fullPage: true });
});
