// Shows one trace, and keeps the frame and the range of addresses that its pictures share.
/* global byId, make, makeButton, clamp, showTooltip, countText, percentText, sizeText, bytesText */
/* global timelineOf, frameAtLine, marksOf, describeRequest, describeMarks, describeSampling */
/* global drawCurves, drawPicture, drawHeap, bytesInRow, tagsOf, showTags */
/* exported Viewer */

const PART_NAMES = {
  payload: "payload",
  padding: "padding",
  overhead: "overhead*",
  free: "free*",
  unused_top: "unused top*",
  later_growth: "later growth",
};

const NARROWEST_RANGE = 256;

function showSplit({ split, heap_bytes }) {
  const parts = Object.keys(PART_NAMES);
  const segment = (part) => {
    const bar = make(`div.${part}`);
    bar.style.flexGrow = split[part];
    bar.title = `${PART_NAMES[part]}: ${bytesText(split[part])}`;
    return bar;
  };
  const entry = (part) =>
    make(
      "li",
      make(`i.${part}`),
      split && make("b", `${percentText(split[part] / heap_bytes)} `),
      PART_NAMES[part],
    );
  byId("split-bar").replaceChildren(...parts.filter((part) => split?.[part]).map(segment));
  byId("split-bar").style.display = split ? "" : "none";
  const mixed = make("li", make("i.mixed"), "blocks and holes, finely mixed");
  byId("split-key").replaceChildren(...parts.map(entry), mixed);
}

function showNotes(trace, timeline) {
  const notes = [
    trace.output &&
      make(
        "details.note",
        make("summary", "What the allocator printed"),
        make("pre", trace.output),
      ),
    timeline.problem && make("div.note", `There are no pictures, since ${timeline.problem}.`),
  ];
  byId("notes").replaceChildren(...notes.filter(Boolean));
}

function describeTrace(trace, { peakBytes }) {
  const requests = `${countText(trace.ops)} request${trace.ops === 1 ? "" : "s"}.`;
  if (peakBytes === undefined) return requests;
  const peak = `${sizeText(peakBytes)} is live`;
  if (trace.error?.timed_pass) {
    return `${requests} The pictures are of the first pass, which passed, not the one that fails.`;
  }
  if (!trace.split) return `${requests} The pictures end where it fails. At their peak, ${peak}.`;
  return `${requests} At the peak, ${peak}; the heap grows to ${sizeText(trace.heap_bytes)}:`;
}

// A way to each of the two requests that matter.
function failureLinks({ failure, frames }, goTo) {
  const link = (text, frame) =>
    makeButton(`${text} (line ${frames.line[frame]})`, () => goTo(frame));
  return make(
    "p.links",
    failure.damageFrame < failure.frame && link("Where the damage was done", failure.damageFrame),
    link("Where it fails", failure.frame),
  );
}

// The explanation quotes the source. Traces that fail for one cause have one between them.
function showCause(trace, timeline, goTo) {
  byId("cause").hidden = !trace.error;
  if (!trace.error) return;
  const { explanation, hint } = trace.explainedIn.error;
  const details = [explanation, hint].filter(Boolean).join("\n");
  const parts = [
    make("p.bad", trace.error.message),
    trace.explainedIn !== trace &&
      make("p", `The cause is the same as in ${trace.explainedIn.label}:`),
    details && make("pre", details),
    timeline.failure && failureLinks(timeline, goTo),
  ];
  byId("cause").replaceChildren(...parts.filter(Boolean));
}

// The range's start, moved if need be so that it holds all the marks, or else the first of them.
function startToShow(marks, { start, span }) {
  if (marks.length === 0) return start;
  const from = Math.min(...marks.map(({ offset }) => offset));
  const to = Math.max(...marks.map(({ offset, size }) => offset + Math.max(size, 1)));
  if (to - from > span - 8)
    return marks.length > 1 ? startToShow(marks.slice(0, -1), { start, span }) : from - span / 4;
  return from >= start && to <= start + span ? start : Math.min((from + to - span) / 2, from - 8);
}

class Viewer {
  trace = null;
  timeline = null; // while the trace has no pictures
  frame = 0;
  range = { start: 0, span: 1 };

  // `onChange` is called when the reader has stepped, zoomed or moved.
  constructor(onChange) {
    this.onChange = onChange;
  }

  // `place` is one that the getter gave, perhaps for an earlier run.
  show(trace, { line, from = 0, bytes = Infinity } = {}) {
    const timeline = timelineOf(trace);
    this.trace = trace;
    byId("name").textContent = trace.label;
    byId("facts").textContent = describeTrace(trace, timeline);
    byId("viewer").classList.toggle("failed", Boolean(timeline.failure));
    showNotes(trace, timeline);
    showCause(trace, timeline, (frame) => this.goTo(frame));
    showSplit(trace);
    this.timeline = timeline.problem ? null : timeline;
    for (const id of ["split", "pictures", "request-view", "help"])
      byId(id).hidden = !this.timeline;
    if (!this.timeline) return;

    this.tags = tagsOf(trace);
    byId("sampling").textContent = describeSampling(timeline);
    byId("slider").max = timeline.frames.count - 1;
    this.frame = line === undefined ? timeline.openingFrame : frameAtLine(timeline.frames, line);
    this.setRange(from, bytes);
    this.redraw();
  }

  // Only what differs from how the trace opens, so that a new run can open at its own failure.
  get place() {
    if (!this.timeline) return {};
    const { frames, openingFrame } = this.timeline;
    return {
      ...(this.frame !== openingFrame && { line: frames.line[this.frame] }),
      ...(this.isZoomed && { from: this.range.start, bytes: this.range.span }),
    };
  }

  get isZoomed() {
    return this.range.span < this.timeline.heapBytes;
  }

  setRange(start, wantedSpan) {
    const { heapBytes } = this.timeline;
    const span = Math.min(Math.max(Math.round(wantedSpan), NARROWEST_RANGE), heapBytes);
    this.range = { start: 8 * Math.ceil(clamp(start, 0, heapBytes - span) / 8), span };
  }

  redraw() {
    if (!this.timeline) return;
    byId("tags").style.minHeight = "";
    drawCurves(byId("curves"), this.timeline);
    this.drawRange();
    this.drawFrame();
  }

  drawRange() {
    const { start, span } = this.range;
    byId("zoom").textContent = `${countText(Math.round(this.timeline.heapBytes / span))}×`;
    byId("zoom-in").disabled = span <= NARROWEST_RANGE;
    byId("zoom-out").disabled = !this.isZoomed;
    byId("up").disabled = start === 0;
    byId("down").disabled = start + span >= this.timeline.heapBytes;
    byId("heap").classList.toggle("zoomed", this.isZoomed);
    drawPicture(byId("picture"), this.timeline, this.range);
  }

  drawFrame() {
    const { timeline, frame } = this;
    const { frames } = timeline;
    showTooltip("");
    byId("slider").value = frame;
    byId("slider").ariaValueText = byId("request").textContent = describeRequest(timeline, frame);
    byId("totals").textContent =
      `After ${countText(frames.served[frame])} of ${countText(this.trace.ops)} requests: ` +
      `${bytesText(frames.live[frame])} live in a heap of ${countText(frames.heap[frame])}`;
    byId("marks").textContent = describeMarks(timeline, frame);
    byId("line-note").textContent = "";
    byId("back").disabled = frame === 0;
    byId("forward").disabled = frame === frames.count - 1;
    byId("cursor").style.setProperty("--position", (frame + 0.5) / frames.count);
    drawHeap(byId("heap"), timeline, frame, this.range);
    const damage = marksOf(timeline, frame).findLast(({ isDamage }) => isDamage);
    showTags(this.tags, frames, frame, damage?.offset);
  }

  // With `follows`, the range moves as need be to keep the request's blocks in view.
  moveTo(frame, { start, span }, follows) {
    const before = this.range;
    this.frame = clamp(frame, 0, this.timeline.frames.count - 1);
    this.setRange(start, span);
    if (follows) this.setRange(startToShow(marksOf(this.timeline, this.frame), this.range), span);
    if (this.range.start !== before.start || this.range.span !== before.span) this.drawRange();
    this.drawFrame();
    this.onChange();
  }

  goTo(frame, follows = true) {
    this.moveTo(frame, this.range, follows);
  }

  goToLine(line) {
    const { frames } = this.timeline;
    const frame = frameAtLine(frames, line);
    this.goTo(frame);
    if (frames.line[frame] === line) return;
    const reason =
      frame === frames.count - 1
        ? "is past the last request that was made"
        : frames.served[frame + 1] - frames.served[frame] > 1
          ? "is not among the samples (a page of fewer traces has more)"
          : "holds no request";
    byId("line-note").textContent = `Line ${line} ${reason}, so this is the nearest before it.`;
  }

  // `anchor` is the address that stays where it is. Without one, the request's block stays in view.
  zoom(factor, anchor = -1) {
    const { start, span } = this.range;
    const [mark] = marksOf(this.timeline, this.frame);
    const end = clamp(this.timeline.frames.reach[this.frame], start, start + span);
    const fixed = anchor >= 0 ? anchor : mark ? mark.offset : (start + end) / 2;
    const newSpan = Math.max(span / factor, NARROWEST_RANGE);
    const newStart = fixed - ((fixed - start) * newSpan) / span;
    this.moveTo(this.frame, { start: newStart, span: newSpan }, anchor < 0);
  }

  pan(rows) {
    const start = this.range.start + rows * bytesInRow(this.range);
    this.moveTo(this.frame, { ...this.range, start }, false);
  }
}
