// Starts the page. Its address holds the reader's place, so that a reload or Back keeps it:
//
//     #tiny-free.rep&line=9&from=2048&bytes=1024&sort=-Util
/* global byId, readJson, showSummary, TraceTable, Viewer, connectControls */

const result = readJson("result");
const traces = result.traces;
traces.forEach((trace, number) => Object.assign(trace, result.trace_extras[number], { number }));
for (const trace of traces) {
  const isCause = ({ name, error }) => name === trace.error?.same_as && error && !error.same_as;
  trace.label = labelOf(trace);
  trace.explainedIn = traces.find(isCause) ?? trace;
}

const viewer = new Viewer(savePlace);
const table = new TraceTable(traces, choose, () => {
  viewer.redraw(); // the mark on a heading may have widened the table
  savePlace();
});

// Its name, with as many folders as tell it from other traces. A file given twice gets a number.
function labelOf(trace) {
  const namesakes = traces.filter(({ name }) => name === trace.name);
  const tail = ({ path }, parts) => path.split("/").slice(-parts).join("/");
  const isClear = (parts) =>
    namesakes.every(
      (other) => other.path === trace.path || tail(other, parts) !== tail(trace, parts),
    );
  let parts = 1;
  while (!isClear(parts)) parts++;
  const copy = namesakes.filter(({ path }) => path === trace.path).indexOf(trace);
  return tail(trace, parts) + (copy > 0 ? ` (${copy + 1})` : "");
}

// The one that most needs attention: a failure, or else the scored trace that wastes the most.
function worstTrace() {
  const urgency = (trace) =>
    trace.error ? 4 + trace.is_first : (trace.weight > 0 ? 2 : 1) - (trace.utilization ?? 2);
  return traces.reduce((worst, trace) => (urgency(trace) > urgency(worst) ? trace : worst));
}

function fragment() {
  const place = new URLSearchParams({ ...viewer.place, ...(table.order && { sort: table.order }) });
  return [`#${encodeURIComponent(viewer.trace.label)}`, String(place)].filter(Boolean).join("&");
}

// Browsers refuse an address that changes very often, so a long drag is saved only when it rests.
const SAVE_RENEWAL_MS = 15000;
let quickSavesLeft = 40;
let lateSave;

function savePlace() {
  const save = () => history.replaceState(null, "", fragment());
  clearTimeout(lateSave);
  if (quickSavesLeft === 0) {
    lateSave = setTimeout(save, 300);
    return;
  }
  quickSavesLeft--;
  setTimeout(() => quickSavesLeft++, SAVE_RENEWAL_MS);
  save();
}

function showSavedPlace() {
  clearTimeout(lateSave);
  const [name] = location.hash.slice(1).split("&");
  const saved = new URLSearchParams(location.hash.slice(name.length + 1));
  const trace = traces.find(({ label }) => encodeURIComponent(label) === name);
  const number = (key) =>
    trace && /^\d{1,15}$/.test(saved.get(key)) ? Number(saved.get(key)) : undefined;
  table.sort(saved.get("sort") ?? "");
  const shown = trace ?? worstTrace();
  table.mark(shown);
  viewer.show(shown, {
    line: number("line"),
    from: number("from"),
    bytes: number("bytes"),
  });
}

function choose(trace) {
  clearTimeout(lateSave);
  history.replaceState(null, "", fragment());
  table.mark(trace);
  viewer.show(trace);
  if (fragment() !== location.hash) history.pushState(null, "", fragment());
  const { top } = byId("viewer").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("viewer").scrollIntoView();
}

showSummary(result, choose);
showSavedPlace();
connectControls(viewer);
table.drawThumbnails();

addEventListener("popstate", showSavedPlace);
addEventListener("resize", () => viewer.redraw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  viewer.redraw();
  table.drawThumbnails();
});
