// Shows one trace, and keeps the frame and the range of addresses that its pictures share.
/* global byId, make, clamp, filmOf, describeRequest, describeSampling, drawCurves, drawPicture */
/* global drawHeap, bytesInRow, failureNote, countText, percentText, sizeText, bytesText */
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
  byId("split-key").replaceChildren(...parts.map(entry));
}

function showNotes(trace, film) {
  const notes = [
    trace.error && failureNote({ error: { message: trace.error.message } }),
    trace.output &&
      make(
        "details.note",
        make("summary", "What the allocator printed"),
        make("pre", trace.output),
      ),
    film.problem && make("div.note", `There are no pictures, since ${film.problem}.`),
  ];
  byId("notes").replaceChildren(...notes.filter(Boolean));
}

function describeTrace(trace) {
  const facts = `${countText(trace.ops)} requests. At the peak, ${sizeText(trace.peak_bytes)} is live`;
  if (trace.error?.timed_pass)
    return `${facts}. Any pictures are of the first pass, which passed, not the one that fails.`;
  if (trace.error && !trace.split) return `${facts}. Any pictures end where it fails.`;
  return trace.split ? `${facts}; the heap grows to ${sizeText(trace.heap_bytes)}:` : `${facts}.`;
}

class Viewer {
  film = null; // while the trace has no pictures
  frame = 0;
  range = { start: 0, span: 1 };

  show(trace) {
    const film = filmOf(trace);
    byId("name").textContent = trace.name;
    byId("facts").textContent = describeTrace(trace);
    showNotes(trace, film);
    showSplit(trace);
    this.film = film.problem ? null : film;
    byId("pictures").hidden = byId("split").hidden = !this.film;
    if (!this.film) return;

    byId("sampling").textContent = describeSampling(film);
    byId("slider").max = film.frames.count - 1;
    this.frame = trace.split ? film.peakFrame : film.frames.count - 1;
    this.range = { start: 0, span: film.heapBytes };
    this.redraw();
  }

  redraw() {
    if (!this.film) return;
    drawCurves(byId("curves"), this.film);
    this.lookAt(this.range.start, this.range.span);
  }

  goTo(wanted) {
    const { frames } = this.film;
    const frame = (this.frame = clamp(wanted, 0, frames.count - 1));
    const request = describeRequest(this.film, frame);
    byId("slider").value = frame;
    byId("slider").ariaValueText = byId("request").textContent = request;
    byId("totals").textContent =
      `After ${countText(frames.moment[frame])} of ${countText(frames.moment.at(-1))} requests: ` +
      `${bytesText(frames.live[frame])} live in a heap of ${countText(frames.heap[frame])}`;
    byId("back").disabled = frame === 0;
    byId("forward").disabled = frame === frames.count - 1;
    byId("cursor").style.setProperty("--position", (frame + 0.5) / frames.count);
    drawHeap(byId("heap"), this.film, frame, this.range);
  }

  get isZoomed() {
    return this.range.span < this.film.heapBytes;
  }

  lookAt(start, span) {
    const { heapBytes } = this.film;
    this.range = { start: 8 * Math.ceil(clamp(start, 0, heapBytes - span) / 8), span };
    byId("zoom").textContent = `${countText(Math.round(heapBytes / span))}×`;
    byId("zoom-in").disabled = span <= NARROWEST_RANGE;
    byId("zoom-out").disabled = !this.isZoomed;
    byId("heap").classList.toggle("zoomed", this.isZoomed);
    drawPicture(byId("picture"), this.film, this.range);
    this.goTo(this.frame);
  }

  // `anchor` is the address that stays where it is: by default, the middle of what there is to see.
  zoom(factor, anchor = -1) {
    const { start, span } = this.range;
    const { heapBytes, frames } = this.film;
    const end = clamp(frames.reach[this.frame], start, start + span);
    const fixed = anchor < 0 ? (start + end) / 2 : anchor;
    const newSpan = Math.min(Math.max(span / factor, NARROWEST_RANGE), heapBytes);
    this.lookAt(fixed - ((fixed - start) * newSpan) / span, newSpan);
  }

  pan(rows) {
    this.lookAt(this.range.start + rows * bytesInRow(this.range), this.range.span);
  }
}
