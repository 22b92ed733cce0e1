// Reads what film.c wrote about one trace, and answers questions about it.
/* global readJson, countText, bytesText, offsetText */
/* exported filmOf, idOf, isLive, describeAddress, describeRequest, describeSampling */

const DIGITS = new Uint8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((digit, value) => {
  DIGITS[digit.charCodeAt(0)] = value;
});

// column.h has the format. The numbers outgrow 32 bits, which rules out the bitwise operators.
function unpackColumn(text) {
  const numbers = [];
  let at = 0;
  const readNumber = () => {
    for (let number = 0, scale = 1; ; scale *= 32) {
      const digit = DIGITS[text.charCodeAt(at++)];
      number += (digit % 32) * scale;
      if (digit < 32) return number;
    }
  };
  for (let last = 0; at < text.length;) {
    const change = readNumber();
    last += change % 2 ? -(change + 1) / 2 : change / 2;
    for (let times = change ? 1 : 1 + readNumber(); times > 0; times--) numbers.push(last);
  }
  return Float64Array.from(numbers);
}

function unpackTable(packed) {
  const table = {};
  for (const [name, text] of Object.entries(packed)) table[name] = unpackColumn(text);
  return { ...table, count: table.line.length };
}

// Each bin of each frame becomes a block that is partly there, so that one painter serves both.
function blocksFromBins({ bins, binBytes }, frameCount) {
  const FULL_BIN = 15;
  const weight = unpackColumn(bins).map((fullness) => fullness / FULL_BIN);
  const perFrame = weight.length / frameCount;
  return {
    count: weight.length,
    weight,
    offset: weight.map((_, i) => (i % perFrame) * binBytes),
    size: weight.map(() => binBytes),
    footprint: weight.map(() => binBytes),
    firstFrame: weight.map((_, i) => Math.floor(i / perFrame)),
    frames: weight.map(() => 1),
  };
}

function unpackBlocks({ blocks, alignment }) {
  const table = unpackTable(blocks);
  const aligned = (size) => Math.ceil(size / alignment) * alignment;
  return {
    ...table,
    offset: table.offsetHigh.map((high, i) => high * alignment + table.offsetLow[i]),
    footprint: table.size.map((size, i) => aligned(size) + table.overhead[i]),
  };
}

function unpackFilm(packed) {
  const frames = unpackTable(packed.frames);
  return {
    frames,
    blocks: packed.blocks ? unpackBlocks(packed) : blocksFromBins(packed, frames.count),
    binBytes: packed.binBytes,
    prologue: packed.prologue,
    peakFrame: frames.moment.indexOf(packed.peak),
    heapBytes: Math.max(frames.heap.at(-1), 1),
    peakBytes: frames.live.reduce((most, live) => Math.max(most, live)),
  };
}

const films = new Map();

// A trace that has no pictures gives {problem}.
function filmOf(trace) {
  if (!films.has(trace)) {
    const packed = readJson(`film-${trace.number}`);
    films.set(trace, packed.problem ? packed : unpackFilm(packed));
  }
  return films.get(trace);
}

function idOf(table, row) {
  return String((BigInt(table.idHigh[row]) << 32n) + BigInt(table.idLow[row]));
}

function isLive(blocks, block, frame) {
  const age = frame - blocks.firstFrame[block];
  return age >= 0 && age < blocks.frames[block];
}

// A payload wins over a neighbour's overhead, which is only an estimate.
function blockAt(blocks, frame, address) {
  let found = -1;
  for (let block = 0; block < blocks.count; block++) {
    const into = address - blocks.offset[block];
    if (into < 0 || into >= blocks.footprint[block] || !isLive(blocks, block, frame)) continue;
    if (into < blocks.size[block]) return block;
    found = block;
  }
  return found;
}

function describeAddress(film, frame, address) {
  const { blocks, frames } = film;
  const place = `heap+${offsetText(address)}`;
  if (address < 0 || address >= frames.heap[frame]) return "";
  const block = blockAt(blocks, frame, address);
  if (block >= 0 && film.binBytes) {
    return `About ${Math.round(100 * blocks.weight[block])}% in use around ${place}`;
  }
  if (block >= 0) {
    return (
      `Block ${idOf(blocks, block)}: ${bytesText(blocks.size[block])}\n` +
      `at heap+${offsetText(blocks.offset[block])}, from line ${blocks.line[block]}`
    );
  }
  if (address < film.prologue) return `The allocator's own, at ${place}`;
  return `${address < frames.reach[frame] ? "Free" : "Not used yet,"} at ${place}`;
}

function describeRequest({ frames }, frame) {
  if (frames.moment[frame] === 0) return "After mm_init";
  const [id, size] = [idOf(frames, frame), frames.size[frame]];
  const calls = [
    `block ${id} = malloc(${size})`,
    `realloc(block ${id}, ${size})`,
    `free(block ${id})`,
    "free(NULL)",
  ];
  return `Line ${frames.line[frame]}: ${calls[frames.kind[frame]]}`;
}

function describeSampling({ frames, binBytes }) {
  const requests = frames.moment.at(-1);
  if (frames.count === requests + 1 && !binBytes) return "Exact at every request.";
  const detail = binBytes
    ? `There are too many blocks to draw, so it shows how full each ${bytesText(binBytes)} is.`
    : "Each is exact, but a block that comes and goes between two is not shown.";
  return `Sampled at ${countText(frames.count - 1)} of ${countText(requests)} requests, the peak among them. ${detail}`;
}
