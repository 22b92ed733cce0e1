// Puts a timeline's frames and addresses into words.
/* global idOf, blockAt, holeAt, isBeforeFailure, marksOf, countText, bytesText, offsetText */
/* exported describeAddress, describeRequest, describeMarks, describeSampling */

function heapText(address) {
  return `heap+${offsetText(address)}`;
}

function describeHole(timeline, frame, address) {
  const { start, end } = holeAt(timeline, frame, address);
  const size = `${timeline.readsHeaders ? "" : "about "}${bytesText(end - start)}`;
  return `A hole of ${size}\nat ${heapText(start)}`;
}

function describeAddress(timeline, frame, address) {
  const { blocks, frames } = timeline;
  if (address < 0 || address >= frames.heap[frame]) return "";
  const block = blockAt(blocks, frame, address);
  if (block >= 0 && timeline.binBytes) {
    return `About ${Math.round(100 * blocks.weight[block])}% in use around ${heapText(address)}`;
  }
  if (block >= 0) {
    return (
      `Block ${idOf(blocks, block)}: ${bytesText(blocks.size[block])}\n` +
      `at ${heapText(blocks.offset[block])}, from line ${blocks.line[block]}`
    );
  }
  if (address < timeline.prologue) return `The allocator's own, at ${heapText(address)}`;
  if (address >= frames.reach[frame]) return `Not used yet, at ${heapText(address)}`;
  return describeHole(timeline, frame, address);
}

function describeRequest({ frames }, frame) {
  const [line, id, size] = [frames.line[frame], idOf(frames, frame), frames.size[frame]];
  if (line === 0) return "After mm_init";
  const calls = [
    `block ${id} = malloc(${size})`,
    `realloc(block ${id}, ${size})`,
    `free(block ${id})`,
    "free(NULL)",
    `block ${id} = realloc(NULL, ${size})`,
  ];
  const when = isBeforeFailure(frames, frame) ? "Just before it fails at line" : "Line";
  return `${when} ${line}: ${calls[frames.kind[frame]]}`;
}

// The same as the outlines in the picture, for readers who cannot make those out.
function describeMarks(timeline, frame) {
  const sentence = ({ offset, size, label, isDamage }) =>
    isDamage
      ? `Marked in red: ${heapText(offset)}, ${label}.`
      : `Outlined: ${label}, ${bytesText(size)} at ${heapText(offset)}.`;
  return marksOf(timeline, frame).map(sentence).join(" ");
}

function describeSampling({ frames, binBytes }) {
  const [requests, shown] = [frames.served.at(-1), new Set(frames.served).size - 1];
  if (shown === requests && !binBytes) return "Exact at every request.";
  const detail = binBytes
    ? `There are too many blocks to draw, so it shows how full each ${bytesText(binBytes)} is.`
    : "Each is exact, but a block that comes and goes between two is not shown.";
  return `Sampled at ${countText(shown)} of ${countText(requests)} requests, the peak among them. ${detail}`;
}
