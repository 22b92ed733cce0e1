// The sortable table of traces.
/* global byId, make, timelineOf, drawThumbnail, countText, percentText, ratioText */
/* exported TraceTable */

function shareOf(part) {
  return (trace) => (trace.split ? trace.split[part] / trace.heap_bytes : null);
}

function speedOf(trace) {
  return trace.kops && trace.libc_kops ? trace.kops / trace.libc_kops : null;
}

// `value` gives null for what was not measured.
const COLUMNS = [
  { title: "Trace", value: (trace) => trace.label, cell: nameCell },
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
    make("button", trace.label),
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
  order = ""; // the title of the column that sorts it, after a minus sign if it descends

  constructor(traces, choose, onSort) {
    this.onSort = onSort;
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
    if (!column.value) return heading;
    heading.addEventListener("click", () => {
      this.sort(this.order === column.title ? `-${column.title}` : column.title);
      this.onSort();
    });
    return heading;
  }

  // An order that names no column gives the suite's own.
  sort(order) {
    const direction = order.startsWith("-") ? -1 : 1;
    const column = COLUMNS.find(({ title, value }) => value && title === order.replace(/^-/, ""));
    this.order = column ? order : "";
    byId("headings")
      .querySelectorAll("th")
      .forEach((heading, i) => {
        heading.ariaSort =
          COLUMNS[i] !== column ? null : direction > 0 ? "ascending" : "descending";
      });
    const traces = [...this.rows.keys()];
    if (column) traces.sort((a, b) => compare(column.value(a), column.value(b), direction));
    byId("rows").append(...traces.map((trace) => this.rows.get(trace)));
  }

  mark(chosen) {
    for (const [trace, row] of this.rows) row.ariaCurrent = trace === chosen ? "true" : null;
  }

  // One at a time, so that the page answers meanwhile.
  async drawThumbnails() {
    for (const [trace, row] of this.rows) {
      await new Promise((resume) => setTimeout(resume));
      const timeline = timelineOf(trace);
      if (!timeline.problem) drawThumbnail(row.querySelector("canvas"), timeline);
    }
    byId("traces").ariaBusy = "false";
  }
}
