// The heap after one request, wrapped into rows like text.
/* global Surface, Coverage, gutterWidth, idOf, isLive, marksOf, offsetText, clamp */
/* exported drawHeap, heapAddress, ROWS, bytesInRow */

const ROWS = 12;
const ROW_GAP = 3;
const MIN_MARK_WIDTH = 8;

// Rows start at round addresses, so together they may cover a little more than `range`.
function bytesInRow(range) {
  return 8 * Math.ceil(range.span / ROWS / 8);
}

function layOut(width, height, range) {
  const rowBytes = bytesInRow(range);
  const x = gutterWidth();
  return {
    x,
    width: width - x,
    pitch: height / ROWS,
    rowBytes,
    start: range.start,
    span: rowBytes * ROWS,
  };
}

// The address under the pointer, or -1.
function heapAddress(canvas, range, event) {
  const bounds = canvas.getBoundingClientRect();
  const grid = layOut(bounds.width, bounds.height, range);
  const across = (event.clientX - bounds.x - grid.x) / grid.width;
  const row = Math.floor((event.clientY - bounds.y) / grid.pitch);
  if (across < 0 || across >= 1 || row < 0 || row >= ROWS) return -1;
  return Math.floor(grid.start + (row + across) * grid.rowBytes);
}

function paintRows(surface, timeline, frame, grid, live) {
  const image = new ImageData(surface.pixels(grid.width), ROWS);
  const coverage = new Coverage(timeline, grid, image.width * ROWS, 1);
  for (const block of live) coverage.addBlock(block, 0, 1);
  coverage.paint(
    image,
    surface.colours,
    () => frame,
    (strip, cell) => cell,
  );
  surface.place(image, grid.x, 0, grid.width, surface.height);

  for (let row = 0; row < ROWS; row++) {
    surface.pen.clearRect(0, (row + 1) * grid.pitch - ROW_GAP, surface.width, ROW_GAP);
    const y = (row + 0.5) * grid.pitch - ROW_GAP / 2;
    surface.label(offsetText(grid.start + row * grid.rowBytes), grid.x - 6, y, "right");
  }
}

// The rectangles of a payload: one for each row that it touches.
function piecesOf(offset, size, grid) {
  const from = Math.max((offset - grid.start) / grid.rowBytes, 0);
  const to = Math.min((offset + Math.max(size, 1) - grid.start) / grid.rowBytes, ROWS);
  const pieces = [];
  for (let row = Math.floor(from); row < to; row++) {
    const [left, right] = [Math.max(from - row, 0), Math.min(to - row, 1)];
    pieces.push([
      grid.x + left * grid.width,
      row * grid.pitch,
      (right - left) * grid.width,
      grid.pitch - ROW_GAP,
    ]);
  }
  return pieces;
}

function outlineBlocks(surface, { blocks }, grid, live) {
  const minBytes = (6 * grid.rowBytes) / grid.width;
  for (const block of live.filter((block) => blocks.size[block] >= minBytes)) {
    for (const piece of piecesOf(blocks.offset[block], blocks.size[block], grid)) {
      surface.box(idOf(blocks, block), ...piece);
    }
  }
}

// Wide enough to be seen, and with its line inside the canvas.
function outlineOf([x, y, width, height], surface) {
  const shown = Math.max(width, MIN_MARK_WIDTH);
  const left = Math.min(x - (shown - width) / 2, surface.width - MIN_MARK_WIDTH - 1);
  return [left, y + 1, Math.min(shown, surface.width - 1 - left), height - 1];
}

function overlaps([x, y, width], [otherX, otherY, otherWidth]) {
  return Math.abs(y - otherY) < 2 && x < otherX + otherWidth && otherX < x + width;
}

// On its own block if it fits, or else in the nearest row where it hides no outline or label.
function placeLabel(outlines, width, grid, taken) {
  const [x, y] = outlines[0];
  const left = clamp(x, grid.x, grid.x + grid.width - width);
  const inside = outlines
    .filter(([, , room]) => room >= width)
    .map(([x, y, room]) => [x + (room - width) / 2, y, width]);
  const beside = [1, -1, 2, -2].map((rows) => [left, y + rows * grid.pitch, width]);
  const others = taken.filter((other) => !outlines.includes(other));
  const isClear = (place) =>
    place[1] > 0 && place[1] < ROWS * grid.pitch && !others.some((other) => overlaps(place, other));
  return [...inside, ...beside].find(isClear) ?? [left, y, width];
}

function drawMarks(surface, marks, grid) {
  const { ink, bad, page } = surface.colours;
  const shown = marks
    .map((mark) => ({
      ...mark,
      colour: mark.isDamage ? bad : ink,
      outlines: piecesOf(mark.offset, mark.size, grid).map((piece) => outlineOf(piece, surface)),
    }))
    .filter(({ outlines }) => outlines.length > 0);
  for (const { outlines, colour, isGone, isDamage } of shown.toReversed()) {
    for (const outline of outlines) surface.outline(outline, colour, isGone ? [5, 3] : []);
    surface.pen.fillStyle = colour;
    if (isDamage) surface.pen.fillRect(...outlines[0]);
  }
  const taken = shown.flatMap(({ outlines }) => outlines);
  for (const { outlines, colour, label } of shown) {
    const [x, y, width] = placeLabel(outlines, surface.badgeWidth(label), grid, taken);
    taken.push([x, y, width]);
    surface.badge(label, x + 4, y + outlines[0][3] / 2, page, colour);
  }
}

function drawHeap(canvas, timeline, frame, range) {
  const surface = new Surface(canvas);
  const grid = layOut(surface.width, surface.height, range);
  const live = [];
  for (let block = 0; block < timeline.blocks.count; block++) {
    if (isLive(timeline.blocks, block, frame)) live.push(block);
  }
  paintRows(surface, timeline, frame, grid, live);
  if (!timeline.binBytes) outlineBlocks(surface, timeline, grid, live);
  drawMarks(surface, marksOf(timeline, frame), grid);
}
