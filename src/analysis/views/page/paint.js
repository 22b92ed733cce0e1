// What the pictures share: a canvas to draw on, and the colour of a pixel that holds many blocks.
/* global clamp */
/* exported Surface, Coverage, gutterWidth */

function styleOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// The room for labels on the left of every picture.
function gutterWidth() {
  return parseFloat(styleOf("gutter"));
}

// A cleared canvas, drawn on in CSS pixels.
class Surface {
  constructor(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
    this.width = width;
    this.height = height;
    this.density = Math.min(devicePixelRatio, 2);
    canvas.width = this.pixels(width);
    canvas.height = this.pixels(height);
    this.pen = canvas.getContext("2d");
    this.pen.scale(this.density, this.density);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
    const names = [
      "page",
      "ink",
      "quiet",
      "payload",
      "overhead",
      "mixed",
      "free",
      "unused_top",
      "bad",
    ];
    this.colours = Object.fromEntries(names.map((name) => [name, styleOf(name)]));
  }

  pixels(length) {
    return Math.max(1, Math.round(length * this.density));
  }

  label(text, x, y, align = "left", colour = this.colours.quiet) {
    this.pen.textAlign = align;
    this.pen.fillStyle = colour;
    this.pen.fillText(text, x, y);
  }

  // A label that can be read over anything.
  badge(text, x, y, colour = this.colours.ink, background = this.colours.page) {
    this.pen.fillStyle = background;
    this.pen.fillRect(x - 4, y - 8, this.badgeWidth(text), 15);
    this.label(text, x, y, "left", colour);
  }

  badgeWidth(text) {
    return this.pen.measureText(text).width + 8;
  }

  // A line on a band of the page's colour. One of the two stands out, whatever lies beneath.
  outline(rectangle, colour, dashes) {
    this.pen.strokeStyle = this.colours.page;
    this.pen.lineWidth = 4;
    this.pen.strokeRect(...rectangle);
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = 2;
    this.pen.setLineDash(dashes);
    this.pen.strokeRect(...rectangle);
    this.pen.setLineDash([]);
  }

  // Outlines a payload, and names it if there is room. Payloads are dark in both themes.
  box(name, x, y, width, height) {
    this.pen.strokeStyle = this.colours.overhead;
    this.pen.lineWidth = 0.5;
    this.pen.strokeRect(x, y, width, height);
    if (height >= 11 && width > 7 * name.length + 4) {
      this.label(name, x + width / 2, y + height / 2 + 0.5, "center", "#fff");
    }
  }

  // Stretches an image over a rectangle, without blurring it.
  place(image, x, y, width, height) {
    const source = new OffscreenCanvas(image.width, image.height);
    source.getContext("2d").putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(source, x, y, width, height);
  }
}

function channelsOf(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

// How much of each cell is payload and how much is in use at all. The cells are `strips` strips
// of `cells` each, and every strip covers the same `range` of addresses, each at its own time.
class Coverage {
  constructor(timeline, range, cells, strips) {
    Object.assign(this, { timeline, range, cells, strips });
    this.payload = new Float32Array(cells * (strips + 1));
    this.used = new Float32Array(cells * (strips + 1));
  }

  cellOf(address) {
    return ((address - this.range.start) * this.cells) / this.range.span;
  }

  add(shares, strip, start, bytes, weight) {
    const [from, to] = [
      Math.max(this.cellOf(start), 0),
      Math.min(this.cellOf(start + bytes), this.cells),
    ];
    for (let cell = Math.floor(from); cell < to; cell++) {
      shares[strip * this.cells + cell] += weight * (Math.min(to, cell + 1) - Math.max(from, cell));
    }
  }

  addBlock(block, strip, sign) {
    const { offset, size, start, end, weight } = this.timeline.blocks;
    const amount = weight ? sign * weight[block] : sign;
    this.add(this.payload, strip, offset[block], size[block], amount);
    this.add(this.used, strip, start[block], end[block] - start[block], amount);
  }

  // For when each strip was given only its changes from the one before.
  accumulate() {
    for (let i = this.cells; i < this.used.length; i++) {
      this.payload[i] += this.payload[i - this.cells];
      this.used[i] += this.used[i - this.cells];
    }
  }

  // Mixes each cell's colours by their shares. Past the break it is transparent.
  paint(image, colours, frameOf, pixelOf) {
    const [payload, overhead, mixed, free, unused] = [
      "payload",
      "overhead",
      "mixed",
      "free",
      "unused_top",
    ].map((name) => channelsOf(colours[name]));
    const { frames, prologue } = this.timeline;
    const prologueEnd = this.cellOf(prologue);

    for (let strip = 0; strip < this.strips; strip++) {
      const reach = this.cellOf(frames.reach[frameOf(strip)]);
      const top = this.cellOf(frames.heap[frameOf(strip)]);
      for (let cell = 0; cell < Math.min(top, this.cells); cell++) {
        const i = strip * this.cells + cell;
        const inHeap = Math.min(top - cell, 1);
        const inPayload = clamp(this.payload[i], 0, inHeap);
        const inUse = clamp(this.used[i] + clamp(prologueEnd - cell, 0, 1), inPayload, inHeap);
        const inHoles = clamp(reach - cell, inUse, inHeap) - inUse;
        // Blue and orange would average to grey, so as much of each as pairs off gets a third colour.
        const paired = Math.min(inUse, inHoles);
        const unpaired = inUse > 0 ? 1 - paired / inUse : 0;
        const at = 4 * pixelOf(strip, cell);
        for (let c = 0; c < 3; c++) {
          const taken = unpaired * (inPayload * payload[c] + (inUse - inPayload) * overhead[c]);
          const spare = (inHoles - paired) * free[c] + (inHeap - inUse - inHoles) * unused[c];
          image.data[at + c] = (taken + 2 * paired * mixed[c] + spare) / inHeap;
        }
        image.data[at + 3] = 255 * inHeap;
      }
    }
  }
}
