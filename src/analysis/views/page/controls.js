// Connects the keyboard, the pointer and the buttons to a Viewer.
/* global byId, showTooltip, describeAddress, timelinePoint, heapAddress, ROWS, sizeText */
/* exported connectControls */

function keyAction(viewer, { key, shiftKey }) {
  const stride = shiftKey ? 10 : 1;
  const actions = {
    ArrowLeft: () => viewer.goTo(viewer.frame - stride),
    ArrowRight: () => viewer.goTo(viewer.frame + stride),
    p: () => viewer.goTo(viewer.film.peakFrame),
    "+": () => viewer.zoom(2),
    "=": () => viewer.zoom(2),
    "-": () => viewer.zoom(1 / 2),
  };
  // Until there is somewhere to move to, these scroll the page as usual.
  const whenZoomed = { ArrowUp: () => viewer.pan(-stride), ArrowDown: () => viewer.pan(stride) };
  return actions[key === "P" ? "p" : key] ?? (viewer.isZoomed && whenZoomed[key]);
}

function connectKeys(viewer) {
  addEventListener("keydown", (event) => {
    if (!viewer.film || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = keyAction(viewer, event);
    if (!action) return;
    event.preventDefault();
    showTooltip("");
    action();
  });
}

function connectButtons(viewer) {
  const keys = {
    back: "ArrowLeft",
    forward: "ArrowRight",
    peak: "p",
    "zoom-in": "+",
    "zoom-out": "-",
  };
  for (const [id, key] of Object.entries(keys)) {
    byId(id).addEventListener("click", () => keyAction(viewer, { key })());
  }
  byId("slider").addEventListener("input", (event) => viewer.goTo(event.target.valueAsNumber));
}

// `pointAt` gives the {frame, address} under an event, and `drag` is called while a button is down.
function connectPointer(element, viewer, pointAt, drag) {
  const track = (event) => {
    if (element.hasPointerCapture(event.pointerId)) drag(event);
    showTooltip(describePoint(viewer.film, pointAt(event), event.target), event);
  };
  const zoom = (event, factor) => {
    event.preventDefault();
    viewer.zoom(factor, pointAt(event).address);
  };
  element.addEventListener("pointerdown", (event) => {
    if (event.button === 0) element.setPointerCapture(event.pointerId);
    track(event);
  });
  element.addEventListener("pointermove", track);
  // A finger leaves as soon as it lifts, before its tooltip could be read.
  element.addEventListener(
    "pointerleave",
    (event) => event.pointerType === "touch" || showTooltip(""),
  );
  element.addEventListener("dblclick", (event) => zoom(event, event.shiftKey ? 1 / 4 : 4));
  element.addEventListener(
    "wheel",
    (event) => event.ctrlKey && zoom(event, event.deltaY < 0 ? 1.25 : 0.8),
  );
}

function describePoint(film, { frame, address }, target) {
  if (target !== byId("curves")) return describeAddress(film, frame, address);
  const { line, heap, live } = film.frames;
  return `Line ${line[frame]}: ${sizeText(live[frame])} live in ${sizeText(heap[frame])}`;
}

function connectControls(viewer) {
  const heap = byId("heap");
  const onTimeline = (event) => timelinePoint(byId("picture"), viewer.film, viewer.range, event);
  const onHeap = (event) => ({
    frame: viewer.frame,
    address: heapAddress(heap, viewer.range, event),
  });

  // A drag moves by whole rows, or the blocks would slide sideways.
  let grabbedAt = 0;
  const dragHeap = (event) => {
    if (event.type === "pointerdown") grabbedAt = event.clientY;
    const rows = Math.trunc(((grabbedAt - event.clientY) * ROWS) / heap.clientHeight);
    grabbedAt -= (rows * heap.clientHeight) / ROWS;
    if (rows) viewer.pan(rows);
  };
  connectKeys(viewer);
  connectButtons(viewer);
  connectPointer(byId("timeline"), viewer, onTimeline, (event) =>
    viewer.goTo(onTimeline(event).frame),
  );
  connectPointer(heap, viewer, onHeap, dragHeap);
  addEventListener("scroll", () => showTooltip(""));
}
