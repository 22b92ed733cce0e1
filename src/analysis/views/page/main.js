// Starts the page. Its address names the trace on show, so a reload after a new run keeps it.
/* global byId, readJson, showSummary, TraceTable, Viewer, connectControls */

const result = readJson("result");
const traces = result.traces;
traces.forEach((trace, number) => Object.assign(trace, { number }));

const viewer = new Viewer();
const table = new TraceTable(traces, choose);

function fragmentOf(trace) {
  return `#${encodeURIComponent(trace.name)}`;
}

// The one that most needs attention: a failure, or else the scored trace that wastes the most.
function worstTrace() {
  const urgency = (trace) =>
    trace.error ? 4 : (trace.weight > 0 ? 2 : 1) - (trace.utilization ?? 2);
  return traces.reduce((worst, trace) => (urgency(trace) > urgency(worst) ? trace : worst));
}

function show(trace) {
  table.mark(trace);
  viewer.show(trace);
}

function showNamedTrace() {
  show(traces.find((trace) => fragmentOf(trace) === location.hash) ?? worstTrace());
}

function choose(trace) {
  history.replaceState(null, "", fragmentOf(trace));
  show(trace);
  const { top } = byId("viewer").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("viewer").scrollIntoView();
}

showSummary(result, choose);
showNamedTrace();
connectControls(viewer);
table.drawThumbnails();

addEventListener("hashchange", showNamedTrace);
addEventListener("resize", () => viewer.redraw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  viewer.redraw();
  table.drawThumbnails();
});
