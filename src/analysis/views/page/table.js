// The sortable table of traces.
/* global byId, make, filmOf, drawThumbnail, countText, percentText, ratioText */
/* exported TraceTable */

function shareOf(part) {
  return (trace) => (trace.split ? trace.split[part] / trace.heap_bytes : null);
}

function speedOf(trace) {
  return trace.kops && trace.libc_kops ? trace.kops / trace.libc_kops : null;
}

// `value` gives null for what was not measured.
const COLUMNS = [
  { title: "Trace", value: (trace) => trace.name, cell: nameCell },
  { title: "Heap", cell: () => make("td", make("canvas")) },
  { title: "Requests", value: (trace) => trace.ops, text: countText, wide: true },
  { title: "Util", value: (trace) => trace.utilization, text: percentText },
  { title: "Overhead*", value: shareOf("overhead"), text: percentText, wide: true },
  { title: "Free*", value: shareOf("free"), text: percentText, wide: true },
  { title: "vs libc", value: speedOf, text: ratioText },
];

function nameCell(trace) {
  const verdict = trace.passes_without_checker ? " checker failed" : " failed";
  return make(
    "td",
    make("button", trace.name),
    !trace.valid && make("span.bad", verdict),
    trace.skipped && " skipped",
  );
}

function cellFor(column, trace) {
  if (column.cell) return column.cell(trace);
  const value = column.value(trace);
  return make(column.wide ? "td.wide" : "td", value === null ? "–" : column.text(value));
}

// What was not measured goes last, whichever way the rest runs.
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

class TraceTable {
  constructor(traces, choose) {
    const anyScored = traces.some((trace) => trace.weight > 0);
    this.rows = new Map();
    for (const trace of traces) {
      const row = make("tr", ...COLUMNS.map((column) => cellFor(column, trace)));
      row.classList.toggle("unscored", anyScored && trace.weight === 0);
      row.addEventListener("click", () => choose(trace));
      this.rows.set(trace, row);
    }
    byId("headings").append(make("tr", ...COLUMNS.map((column) => this.heading(column))));
    byId("rows").append(...this.rows.values());
  }

  heading(column) {
    const heading = make(
      column.wide ? "th.wide" : "th",
      column.value ? make("button", column.title) : column.title,
    );
    if (column.value) heading.addEventListener("click", () => this.sort(column, heading));
    return heading;
  }

  sort({ value }, heading) {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const traces = [...this.rows.keys()].sort((a, b) => compare(value(a), value(b), direction));
    byId("rows").append(...traces.map((trace) => this.rows.get(trace)));
  }

  mark(chosen) {
    for (const [trace, row] of this.rows) row.ariaCurrent = trace === chosen ? "true" : null;
  }

  // One at a time, so that the page answers meanwhile.
  async drawThumbnails() {
    for (const [trace, row] of this.rows) {
      await new Promise((resume) => setTimeout(resume));
      const film = filmOf(trace);
      if (!film.problem) drawThumbnail(row.querySelector("canvas"), film);
    }
    byId("traces").ariaBusy = "false";
  }
}
