// The heap after one request, wrapped into rows like text.
/* global Surface, Coverage, gutterWidth, idOf, isLive, offsetText */
/* exported drawHeap, heapAddress, ROWS, bytesInRow */

const ROWS = 12;
const ROW_GAP = 3;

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

function paintRows(surface, film, frame, grid, live) {
  const image = new ImageData(surface.pixels(grid.width), ROWS);
  const coverage = new Coverage(film, grid, image.width * ROWS, 1);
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
function piecesOf(blocks, block, grid) {
  const from = Math.max((blocks.offset[block] - grid.start) / grid.rowBytes, 0);
  const to = Math.min(
    (blocks.offset[block] + blocks.size[block] - grid.start) / grid.rowBytes,
    ROWS,
  );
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

function outlineBlocks(surface, film, frame, grid, live) {
  const { blocks } = film;
  const leastBytes = (6 * grid.rowBytes) / grid.width;
  for (const block of live.filter((block) => blocks.size[block] >= leastBytes)) {
    for (const piece of piecesOf(blocks, block, grid)) surface.box(idOf(blocks, block), ...piece);
  }
  const newest = live.at(-1);
  if (blocks.line[newest] !== film.frames.line[frame]) return;
  surface.pen.strokeStyle = surface.colours.ink;
  surface.pen.lineWidth = 2;
  for (const piece of piecesOf(blocks, newest, grid)) surface.pen.strokeRect(...piece);
}

function drawHeap(canvas, film, frame, range) {
  const surface = new Surface(canvas);
  const grid = layOut(surface.width, surface.height, range);
  const live = [];
  for (let block = 0; block < film.blocks.count; block++) {
    if (isLive(film.blocks, block, frame)) live.push(block);
  }
  paintRows(surface, film, frame, grid, live);
  if (!film.binBytes) outlineBlocks(surface, film, frame, grid, live);
}
