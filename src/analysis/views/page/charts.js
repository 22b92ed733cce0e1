// The pictures that have time across them: the two curves, and address against time.
/* global Surface, Coverage, gutterWidth, idOf, clamp, countText, sizeText, offsetText */
/* exported drawCurves, drawPicture, drawThumbnail, chartPoint */

const MARGIN = 7; // above the plot, for half of its top label
const AXIS_HEIGHT = 18;

function plotArea(width, height, below) {
  const x = gutterWidth();
  return { x, y: MARGIN, width: width - x, height: height - MARGIN - below };
}

function frameAt(timeline, share) {
  return clamp(Math.floor(share * timeline.frames.count), 0, timeline.frames.count - 1);
}

// The frame and the address under the pointer.
function chartPoint(canvas, timeline, range, event) {
  const bounds = canvas.getBoundingClientRect();
  const area = plotArea(bounds.width, bounds.height, AXIS_HEIGHT);
  const across = (event.clientX - bounds.x - area.x) / area.width;
  const up = 1 - (event.clientY - bounds.y - area.y) / area.height;
  const inside = across >= 0 && up >= 0 && up < 1;
  return {
    frame: frameAt(timeline, across),
    address: inside ? Math.floor(range.start + up * range.span) : -1,
  };
}

// Each block is entered once where it starts and once where it ends, however long it lives.
function paintBlocks(surface, timeline, range, area) {
  const image = new ImageData(surface.pixels(area.width), surface.pixels(area.height));
  const { width, height } = image;
  const coverage = new Coverage(timeline, range, height, width);
  const stripOf = (frame) => Math.ceil((frame * width) / timeline.frames.count - 0.5);
  const { count, firstFrame, frames } = timeline.blocks;

  for (let block = 0; block < count; block++) {
    const born = stripOf(firstFrame[block]);
    const gone = stripOf(firstFrame[block] + frames[block]);
    if (born === gone) continue;
    coverage.addBlock(block, born, 1);
    coverage.addBlock(block, gone, -1);
  }
  coverage.accumulate();
  coverage.paint(
    image,
    surface.colours,
    (strip) => frameAt(timeline, (strip + 0.5) / width),
    (strip, cell) => (height - 1 - cell) * width + strip,
  );
  surface.place(image, area.x, area.y, area.width, area.height);
}

function drawThumbnail(canvas, timeline) {
  const area = { x: 0, y: 0, width: 84, height: 26 };
  paintBlocks(
    new Surface(canvas, area.width, area.height),
    timeline,
    { start: 0, span: timeline.heapBytes },
    area,
  );
}

function heightOf(address, range, area) {
  return area.y + area.height * clamp(1 - (address - range.start) / range.span, 0, 1);
}

function outlineLargeBlocks(surface, timeline, range, area) {
  const { blocks } = timeline;
  const step = area.width / timeline.frames.count;
  for (let block = 0; block < blocks.count; block++) {
    const top = heightOf(blocks.offset[block] + blocks.size[block], range, area);
    const height = heightOf(blocks.offset[block], range, area) - top;
    const width = blocks.frames[block] * step;
    if (height < 6 || width < 6) continue;
    surface.box(idOf(blocks, block), area.x + blocks.firstFrame[block] * step, top, width, height);
  }
}

// Every picture fills its height, so this line is what lets two allocators be compared by eye.
function markPerfectHeap(surface, timeline, range, area) {
  const { pen, colours } = surface;
  const y = Math.round(heightOf(timeline.peakBytes, range, area)) + 0.5;
  if (timeline.peakBytes <= range.start || timeline.peakBytes > range.start + range.span) return;
  pen.fillStyle = colours.page;
  pen.fillRect(area.x, y - 0.5, area.width, 1);
  pen.fillStyle = colours.ink;
  for (let x = 0; x < area.width; x += 10) pen.fillRect(area.x + x, y - 0.5, 6, 1);
  surface.badge("a perfect heap would end here", area.x + 10, y + (y < 30 ? 11 : -10));
}

function labelAxes(surface, timeline, range, area) {
  const addressText = range.span < timeline.heapBytes ? offsetText : sizeText;
  const step = 2 ** Math.ceil(Math.log2(range.span / 7 + 1));
  const end = range.start + range.span;
  for (let address = step * Math.ceil(range.start / step); address <= end; address += step) {
    surface.label(addressText(address), area.x - 6, heightOf(address, range, area), "right");
  }
  const y = area.y + area.height + AXIS_HEIGHT / 2 + 2;
  surface.label("mm_init", area.x, y);
  surface.label(
    `request ${countText(timeline.frames.served.at(-1))}`,
    area.x + area.width,
    y,
    "right",
  );
}

function drawPicture(canvas, timeline, range) {
  const surface = new Surface(canvas);
  const area = plotArea(surface.width, surface.height, AXIS_HEIGHT);
  paintBlocks(surface, timeline, range, area);
  if (!timeline.binBytes) outlineLargeBlocks(surface, timeline, range, area);
  markPerfectHeap(surface, timeline, range, area);
  labelAxes(surface, timeline, range, area);
}

// Where frames outnumber pixels, each pixel's column shows the largest of its values.
function traceSteps(values, range, area) {
  const path = new Path2D();
  const step = area.width / values.length;
  const stride = Math.max(Math.floor(1 / step), 1);
  for (let frame = 0; frame < values.length; frame += stride) {
    const together = values.subarray(frame, frame + stride);
    const y = heightOf(Math.max(...together), range, area);
    path.lineTo(area.x + frame * step, y);
    path.lineTo(area.x + (frame + together.length) * step, y);
  }
  return path;
}

function fillUnder(surface, steps, area, colour) {
  const shape = new Path2D(steps);
  shape.lineTo(area.x + area.width, area.y + area.height);
  shape.lineTo(area.x, area.y + area.height);
  surface.pen.fillStyle = colour;
  surface.pen.fill(shape);
}

function drawCurves(canvas, timeline) {
  const surface = new Surface(canvas);
  const { pen, colours } = surface;
  const area = plotArea(surface.width, surface.height, MARGIN);
  const range = { start: 0, span: timeline.heapBytes };
  const heap = traceSteps(timeline.frames.heap, range, area);

  fillUnder(surface, traceSteps(timeline.frames.live, range, area), area, colours.payload);
  pen.strokeStyle = colours.ink;
  pen.lineWidth = 1.5;
  pen.stroke(heap);
  surface.label(sizeText(timeline.heapBytes), area.x - 6, area.y, "right");
  surface.label(sizeText(0), area.x - 6, area.y + area.height, "right");
}
