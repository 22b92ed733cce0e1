// Reads what timeline.c wrote about one trace, and answers questions about it.
/* global readJson */
/* exported timelineOf, idOf, isLive, blockAt, holeAt, frameAtLine, isBeforeFailure, marksOf */

const DIGITS = new Uint8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((digit, value) => {
  DIGITS[digit.charCodeAt(0)] = value;
});

// timeline.c has the format. The numbers outgrow 32 bits, which rules out the bitwise operators.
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
    start: weight.map((_, i) => (i % perFrame) * binBytes),
    end: weight.map((_, i) => ((i % perFrame) + 1) * binBytes),
    firstFrame: weight.map((_, i) => Math.floor(i / perFrame)),
    frames: weight.map(() => 1),
  };
}

// `offset` and `size` are the payload's, and `start` and `end` the whole block's.
function unpackBlocks({ blocks, alignment, headerBytes }) {
  const table = unpackTable(blocks);
  const offset = table.offsetHigh.map((high, i) => high * alignment + table.offsetLow[i]);
  const start = offset.map((payload) => Math.max(payload - headerBytes, 0));
  const end = table.size.map((size, i) => {
    const bytes = Math.ceil(size / alignment) * alignment + table.overhead[i];
    return Math.max(start[i] + bytes, offset[i] + size);
  });
  return { ...table, offset, start, end };
}

// A crash opens just before it happens. Damage to a payload is found late, so that opens where it
// was done.
function locateFailure(failure, frames, { kind }) {
  const frame = frames.count - 1;
  const damageFrame = failure.damageLine ? frameAtLine(frames, failure.damageLine) : frame;
  return {
    ...failure,
    frame,
    damageFrame,
    opening: ["payload-changed", "realloc-lost-data"].includes(kind) ? damageFrame : frame,
  };
}

function unpackTimeline(packed, trace) {
  const frames = unpackTable(packed.frames);
  const peakFrame = frames.served.indexOf(packed.peak);
  const failure = packed.failure && locateFailure(packed.failure, frames, trace.error);
  return {
    frames,
    blocks: packed.blocks ? unpackBlocks(packed) : blocksFromBins(packed, frames.count),
    binBytes: packed.binBytes,
    prologue: packed.prologue,
    readsHeaders: packed.readsHeaders,
    failure,
    peakFrame,
    openingFrame: failure ? failure.opening : peakFrame,
    heapBytes: Math.max(
      frames.heap.at(-1),
      (failure?.badWord ?? 0) + 1,
      (failure?.noticed ?? 0) + 1,
    ),
    peakBytes: frames.live[peakFrame],
  };
}

const timelines = new Map();

// A trace that has no pictures gives {problem}.
function timelineOf(trace) {
  if (!timelines.has(trace)) {
    const packed = readJson(`timeline-${trace.number}`);
    timelines.set(trace, packed.problem ? packed : unpackTimeline(packed, trace));
  }
  return timelines.get(trace);
}

function idOf(table, row) {
  return String((BigInt(table.idHigh[row]) << 32n) + BigInt(table.idLow[row]));
}

function isLive(blocks, block, frame) {
  const age = frame - blocks.firstFrame[block];
  return age >= 0 && age < blocks.frames[block];
}

// The last frame that is not past that line of the trace.
function frameAtLine(frames, line) {
  return frames.line.findLastIndex((other) => other <= line);
}

// Such a frame is about a request that was never served, and shows the heap that it met.
function isBeforeFailure(frames, frame) {
  return frames.served[frame] === frames.served[frame - 1];
}

// A payload wins over a neighbour's overhead, which may be only an estimate.
function blockAt(blocks, frame, address) {
  let found = -1;
  for (let block = 0; block < blocks.count; block++) {
    if (address < blocks.start[block] || address >= blocks.end[block]) continue;
    if (!isLive(blocks, block, frame)) continue;
    const into = address - blocks.offset[block];
    if (into >= 0 && into < blocks.size[block]) return block;
    found = block;
  }
  return found;
}

// The stretch between the live blocks on either side of an address that none of them holds.
function holeAt({ blocks, frames, prologue }, frame, address) {
  const hole = { start: prologue, end: frames.reach[frame] };
  for (let block = 0; block < blocks.count; block++) {
    if (!isLive(blocks, block, frame)) continue;
    if (blocks.end[block] <= address) hole.start = Math.max(hole.start, blocks.end[block]);
    else hole.end = Math.min(hole.end, blocks.start[block]);
  }
  return hole;
}

function requestMarks(frames, frame) {
  const name = `block ${idOf(frames, frame)}`;
  const [made, old] = [frames.made[frame] - 1, frames.old[frame] - 1];
  const oldBlock = { offset: old, size: frames.oldSize[frame] };
  if (isBeforeFailure(frames, frame)) return old < 0 ? [] : [{ ...oldBlock, label: name }];
  const oldLabel = made < 0 ? `${name}, freed` : `${name} was here`;
  return [
    made >= 0 && { offset: made, size: frames.size[frame], label: name },
    old >= 0 && old !== made && { ...oldBlock, label: oldLabel, isGone: true },
  ].filter(Boolean);
}

// The word that the diagnosis blames, and the byte that the driver found wrong if that is another.
function damageMarks(failure, frame) {
  const { badWord, noticed, damageLine, damageFrame } = failure;
  const blamed = damageLine ? `damaged at line ${damageLine}` : "the bad word";
  const isSameWord = noticed >= badWord && noticed < badWord + 8;
  return [
    frame === failure.frame && !isSameWord && { offset: noticed, label: "found wrong here" },
    frame >= damageFrame && { offset: badWord, label: blamed },
  ]
    .filter((mark) => mark && mark.offset !== undefined)
    .map((mark) => ({ ...mark, size: 1, isDamage: true }));
}

// What a frame points out, the most important first: any damage, and its request's blocks.
function marksOf({ frames, failure }, frame) {
  return [...(failure ? damageMarks(failure, frame) : []), ...requestMarks(frames, frame)];
}
