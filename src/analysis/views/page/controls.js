// Connects the keyboard, the pointer and the buttons to a Viewer.
/* global byId, showTooltip, hideTooltipIfScrolled, describeAddress, chartPoint, heapAddress, ROWS, sizeText */
/* exported connectControls */

const TAP_RADIUS = 8;

function keyAction(viewer, { key, shiftKey }) {
  const stride = shiftKey ? 10 : 1;
  const actions = {
    ArrowLeft: () => viewer.goTo(viewer.frame - stride),
    ArrowRight: () => viewer.goTo(viewer.frame + stride),
    p: () => viewer.goTo(viewer.timeline.peakFrame),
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
    if (!viewer.timeline || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = event.target !== byId("line") && keyAction(viewer, event);
    if (!action) return;
    event.preventDefault();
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
  byId("up").addEventListener("click", () => viewer.pan(-ROWS / 2));
  byId("down").addEventListener("click", () => viewer.pan(ROWS / 2));
  byId("go-to-line").addEventListener("submit", (event) => {
    event.preventDefault();
    viewer.goToLine(byId("line").valueAsNumber);
    byId("line").blur(); // so that the arrow keys step from there
  });
  byId("slider").addEventListener("input", (event) => viewer.goTo(event.target.valueAsNumber));
}

// A finger that lands may be about to scroll, so it counts only once it lifts or moves sideways.
// When the browser takes it for a scroll, it cancels the pointer, and neither happens.
function connectTouch(element, track) {
  let landed, isDragging;
  const listen = (type, listener) =>
    element.addEventListener(type, (event) => event.pointerType === "touch" && listener(event));
  listen("pointerdown", (event) => ([landed, isDragging] = [event, false]));
  listen("pointermove", (event) => {
    const [across, down] = [event.clientX - landed.clientX, event.clientY - landed.clientY];
    isDragging ||= Math.abs(across) > Math.max(Math.abs(down), TAP_RADIUS);
    if (isDragging) track(event, true);
  });
  listen("pointerup", (event) => track(event, true));
}

function connectMouse(element, track) {
  const listen = (type, listener) =>
    element.addEventListener(type, (event) => event.pointerType !== "touch" && listener(event));
  const move = (event) => track(event, element.hasPointerCapture(event.pointerId));
  listen("pointerdown", (event) => {
    if (event.button === 0) element.setPointerCapture(event.pointerId);
    move(event);
  });
  listen("pointermove", move);
  listen("pointerleave", () => showTooltip(""));
}

// `pointAt` gives the {frame, address} under an event, and `drag` is called while a button is down.
function connectPointer(element, viewer, pointAt, drag) {
  const track = (event, isPressed) => {
    if (isPressed) drag(event);
    showTooltip(describePoint(viewer.timeline, pointAt(event), event.target), event);
  };
  const zoom = (event, factor) => {
    event.preventDefault();
    viewer.zoom(factor, pointAt(event).address);
  };
  connectTouch(element, track);
  connectMouse(element, track);
  element.addEventListener("dblclick", (event) => zoom(event, event.shiftKey ? 1 / 4 : 4));
  element.addEventListener(
    "wheel",
    (event) => event.ctrlKey && zoom(event, event.deltaY < 0 ? 1.25 : 0.8),
  );
}

function describePoint(timeline, { frame, address }, target) {
  if (target !== byId("curves")) return describeAddress(timeline, frame, address);
  const { line, heap, live } = timeline.frames;
  return `Line ${line[frame]}: ${sizeText(live[frame])} live in ${sizeText(heap[frame])}`;
}

function connectControls(viewer) {
  const heap = byId("heap");
  const onCharts = (event) => chartPoint(byId("picture"), viewer.timeline, viewer.range, event);
  const onHeap = (event) => ({
    frame: viewer.frame,
    address: heapAddress(heap, viewer.range, event),
  });

  // A drag moves by whole rows, or the blocks would slide sideways. A finger scrolls the page.
  let grabbedAt = 0;
  const dragHeap = (event) => {
    if (event.pointerType === "touch") return;
    if (event.type === "pointerdown") grabbedAt = event.clientY;
    const rows = Math.trunc(((grabbedAt - event.clientY) * ROWS) / heap.clientHeight);
    grabbedAt -= (rows * heap.clientHeight) / ROWS;
    if (rows) viewer.pan(rows);
  };
  // A finger never leaves as a mouse does, so its tooltip stays until the next touch.
  addEventListener("pointerdown", () => showTooltip(""), { capture: true });
  connectKeys(viewer);
  connectButtons(viewer);
  connectPointer(byId("charts"), viewer, onCharts, (event) =>
    viewer.goTo(onCharts(event).frame, false),
  );
  connectPointer(heap, viewer, onHeap, dragHeap);
  addEventListener("scroll", hideTooltipIfScrolled);
}
