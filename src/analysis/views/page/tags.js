// A small heap block by block, with its tags decoded and its lists' links as arrows.
/* global byId, make, readJson, offsetText, bytesText */
/* exported tagsOf, showTags */

// page_tags.c writes a block that has not changed as its index in the heap before.
function tagsOf(trace) {
  const tags = readJson(`tags-${trace.number}`);
  if (!tags) return null;
  let before = [];
  for (const heap of tags.heaps) {
    heap.blocks = before = heap.blocks.map((block) =>
      typeof block === "number" ? before[block] : block,
    );
  }
  return { ...tags, heaps: new Map(tags.heaps.map((heap) => [heap.served, heap])) };
}

function placeText(offset) {
  return `+${offsetText(offset)}`;
}

function wordsOf({ blocks, stop }) {
  const words = blocks.flatMap(({ header, footer, links }) => [
    header,
    footer,
    ...links.map(({ word }) => word),
  ]);
  return [...words, stop].filter(Boolean);
}

// Lists one heap, and points out what differs from the heap before it.
class TagList {
  rows = new Map(); // by the offset of a block's payload
  arrows = [];

  constructor(tags, served, servedBefore, damage) {
    const before = tags.heaps.get(servedBefore);
    this.tags = tags;
    this.heap = tags.heaps.get(served);
    this.damage = damage;
    this.oldValues = before && new Map(wordsOf(before).map((word) => [word.offset, word.value]));
  }

  word(name, word, bytes, text = word.value ?? "not set") {
    const element = make("span.word", make("span.quiet", name), ` ${text}`);
    const isChanged = Boolean(this.oldValues) && this.oldValues.get(word.offset) !== word.value;
    element.classList.toggle("changed", isChanged);
    element.classList.toggle(
      "damaged",
      this.damage >= word.offset && this.damage < word.offset + bytes,
    );
    return element;
  }

  // Below the first block, a list may have a head or an end of its own.
  targetText(target) {
    const { blocks } = this.heap;
    const isStray = target > blocks[0]?.offset && !blocks.some(({ offset }) => offset === target);
    return `→ ${placeText(target)}${isStray ? ", where no block starts" : ""}`;
  }

  link({ word, target }, i) {
    const name = this.tags.isList ? ["next", "previous"][i] : `link ${i + 1}`;
    const plain = word.value === "0" ? "NULL" : undefined;
    return this.word(
      name,
      word,
      this.tags.linkBytes,
      target === undefined ? plain : this.targetText(target),
    );
  }

  blockRow(block) {
    const { tagBytes, hasPreviousBit, isList } = this.tags;
    const state = (used) => (used ? "in use" : "free");
    const says = [`${bytesText(block.bytes)}`, state(block.used)];
    if (hasPreviousBit) says.push(`previous ${state(block.previousUsed)}`);
    const row = make(
      block.used ? "li.used-block" : "li.free-block",
      make("b", `${placeText(block.offset)} ${block.id ? `block ${block.id}` : state(block.used)}`),
      this.word("header", block.header, tagBytes, `${block.header.value} (${says.join(", ")})`),
      ...block.links.map((link, i) => this.link(link, i)),
      block.footer && this.word("footer", block.footer, tagBytes),
    );
    this.rows.set(block.offset, row);
    for (const { target } of block.links.slice(0, isList ? 1 : undefined)) {
      this.arrows.push({ from: row, target });
    }
    return row;
  }

  rootRow({ name, target }) {
    const row = make("li", make("b", name), make("span.word", this.targetText(target)));
    this.arrows.push({ from: row, target });
    return row;
  }

  stopRow({ stop, whole }) {
    return make(
      "li",
      make("b", whole ? "epilogue" : placeText(stop.offset)),
      this.word("header", stop, this.tags.tagBytes),
      !whole && make("span.bad", "The headers lead no further than this."),
    );
  }

  items() {
    const { roots, blocks, stop } = this.heap;
    return [
      ...roots.map((root) => this.rootRow(root)),
      ...blocks.map((block) => this.blockRow(block)),
      ...(stop ? [this.stopRow(this.heap)] : []),
    ];
  }
}

// Each leaves a row below its middle and arrives above it. Longer ones swing wider.
function drawArrows(svg, { arrows, rows }) {
  const { width, top } = svg.getBoundingClientRect();
  const middle = (row) => row.getBoundingClientRect().top - top + row.offsetHeight / 2;
  const paths = arrows
    .filter(({ target }) => rows.has(target))
    .map(({ from, target }) => {
      const [start, end] = [middle(from) + 5, middle(rows.get(target)) - 5];
      const x = Math.max(width - 22 - 3 * Math.sqrt(Math.abs(end - start)), -14);
      const path = document.createElementNS(svg.namespaceURI, "path");
      const head = "m-6 -4l6 4l-6 4";
      path.setAttribute(
        "d",
        `M${width} ${start}C${x} ${start} ${x} ${end} ${width - 1} ${end}${head}`,
      );
      return path;
    });
  svg.replaceChildren(...paths);
}

// `damage` is the offset of a byte to point out, if there is one.
function showTags(tags, { served }, frame, damage) {
  byId("tags").hidden = !tags?.heaps.size;
  if (byId("tags").hidden) return;
  const list = new TagList(tags, served[frame], served[frame - 1], damage);
  const items = list.heap
    ? list.items()
    : [make("li.quiet", "This heap is not listed. Only small ones are.")];
  byId("tag-rows").replaceChildren(...items);
  drawArrows(byId("arrows"), list);
  // It never shrinks, or what is below it would jump under the pointer at each step.
  byId("tags").style.minHeight = `${byId("tags").offsetHeight}px`;
}
