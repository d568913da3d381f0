// The mouse and the keys.

import { Session, ask, element, percent, tell } from "./session.js";
import { DARK, Viewer } from "./viewer.js";

const DRAG_PX = 4;
const canvas = element("view");
let settling;
const viewer = new Viewer(canvas, {
  onMove() {
    clearTimeout(settling);
    settling = setTimeout(() => session.loadCones().catch(complain), 60);
  },
  onError: (address) => ask(address).catch(complain),
});
const session = new Session(viewer);
const complain = (error) => tell(error.message, true);
const coneAtCursor = () => viewer.coneNear(viewer.cursor, Math.max(0.5 * viewer.coneSize, 6 / viewer.zoom));

function add() {
  if (viewer.isCrowded || !viewer.showMarks) return tell(viewer.isCrowded ? "Zoom in first" : "Show the marks first");
  session.edit({ action: "add", at: viewer.cursor });
}

function remove() {
  if (viewer.outline.length > 2) return session.edit({ action: "clear", outline: takeOutline() });
  const cone = coneAtCursor();
  if (!cone) return tell("No cone here");
  viewer.cones = viewer.cones.filter((each) => each !== cone);
  session.edit({ action: "delete", cone: cone[0] });
}

function pickOrDrop() {
  const held = viewer.selected;
  viewer.selected = held ? null : coneAtCursor();
  if (held) session.edit({ action: "move", cone: held[0], at: viewer.cursor });
  else tell(viewer.selected ? "Move the cursor, then press G again" : "No cone here");
}

function classify(event) {
  const cone = coneAtCursor();
  if (!cone) return tell("No cone here");
  session.edit({ action: "classify", cone: cone[0], cone_class: event.shiftKey ? "unknown" : cone[3] === DARK ? "reflective" : "dark" });
}

function takeOutline() {
  const { outline } = viewer;
  viewer.outline = [];
  return outline.length > 2 ? outline : null;
}

function markUngradable() {
  const outline = takeOutline();
  element("why-title").textContent = `Why is ${outline ? "this region" : "the whole image"} ungradable?`;
  Object.assign(element("why"), { returnValue: "" }).onclose = () => {
    const edit = { action: "ungradable", outline, reason: element("why-text").value };
    if (element("why").returnValue) outline ? session.edit(edit) : session.finish(edit);
  };
  element("why").showModal();
  element("why-text").select();
}

async function accept() {
  const index = session.index;
  const state = await session.savedState(index);
  const dialog = element("settle");
  if (dialog.open) return;
  // A grader who has already left the image cannot be asked, and its ungradable area stays unsettled.
  if (!state?.needsAnswer || index !== session.index) return session.finish({ action: "accept" }, index);
  element("settle-title").textContent = `The purple area, ${percent(state.unsettled)} of the image, is ungradable. Are its cones hidden or lost?`;
  Object.assign(dialog, { returnValue: "" }).onclose = () => {
    if (dialog.returnValue) session.finish({ action: "accept", answer: dialog.returnValue }, index);
  };
  dialog.showModal();
  element("settle-title").focus();
}

element("settle").onkeydown = (event) => {
  event.stopPropagation();
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
  [...element("settle").querySelectorAll("button")].find((button) => button.getAttribute("aria-keyshortcuts") === event.key.toLowerCase())?.click();
};

function adjust(id, step) {
  element(id).value = Number(element(id).value) + step;
  for (const name of ["brightness", "contrast"]) viewer[name] = 3 ** element(name).value;
  viewer.redraw();
}

function nudge(event) {
  const step = event.shiftKey ? 60 / viewer.zoom : Math.max(0.5, 5 / viewer.zoom);
  const [x, y] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [0, 0];
  viewer.cursor = [[x, viewer.width], [y, viewer.height]].map(([move, side], axis) => Math.min(Math.max(viewer.cursor[axis] + move * step, 0), side - 1));
  viewer.showCursor = true;
  const [left, top, right, bottom] = viewer.bounds;
  const [u, v] = viewer.cursor;
  if (u < left || u > right || v < top || v > bottom) viewer.lookAt(viewer.cursor);
}

// Under each heading: a label, its keys as shown, its keys as events name them, and what it does.
const ACTIONS = {
  Cones: [
    ["Move the cursor", "← ↑ ↓ →", ["arrowleft", "arrowright", "arrowup", "arrowdown"], nudge],
    ["Add", "A", ["a"], add],
    ["Delete, or clear the region", "D", ["d", "delete", "backspace"], remove],
    ["Pick up, put down", "G", ["g"], pickOrDrop],
    ["Class; Shift for unknown", "X", ["x"], classify],
    ["Next doubtful cone", "N", ["n"], () => session.nextDoubtful().catch(complain)],
    ["Undo", "Z", ["z"], (event) => session.edit({ action: event.shiftKey ? "redo" : "undo" })],
    ["Redo", "Y", ["y"], () => session.edit({ action: "redo" })],
  ],
  Regions: [
    ["Add a corner", "R", ["r"], () => viewer.outline.push(viewer.cursor)],
    ["Ungradable: region or image", "U", ["u"], markUngradable],
    ["Gradable region", "K", ["k"], () => session.edit({ action: "gradable", outline: takeOutline() })],
    ["Cancel", "Esc", ["escape"], () => Object.assign(viewer, { outline: [], selected: null })],
  ],
  View: [
    ["Marks", "M", ["m"], () => { viewer.showMarks = !viewer.showMarks; }],
    ["Voronoi cells", "V", ["v"], () => { session.showCells = !session.showCells; session.loadCones().catch(complain); }],
    ["Paired image", "P", ["p"], () => session.togglePaired()],
    ["Zoom", "+ −", ["+", "=", "-"], (event) => viewer.zoomAbout(viewer.cursor, event.key === "-" ? 1 / 1.5 : 1.5)],
    ["Fit", "F", ["f"], () => viewer.fit()],
    ["Brighter; Shift for darker", "B", ["b"], (event) => adjust("brightness", event.shiftKey ? -0.1 : 0.1)],
    ["Contrast; Shift for less", "C", ["c"], (event) => adjust("contrast", event.shiftKey ? -0.1 : 0.1)],
  ],
  Images: [
    ["Accept, and go on", "Enter", ["enter"], (event) => event.repeat || accept()],
    ["Previous", ",", [",", "pageup"], () => session.open(session.index - 1)],
    ["Next", ".", [".", "pagedown"], () => session.open(session.index + 1)],
    ["Update the tables", "T", ["t"], () => session.updateTables()],
  ],
};

for (const [heading, actions] of Object.entries(ACTIONS)) {
  element("actions").append(Object.assign(document.createElement("h2"), { textContent: heading }));
  for (const [label, keys, , act] of actions) {
    const button = Object.assign(document.createElement("button"), { textContent: label, tabIndex: -1 });
    button.onclick = (event) => { button.blur(); act(event); viewer.redraw(); };
    button.append(Object.assign(document.createElement("kbd"), { textContent: keys }));
    element("actions").append(button);
  }
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && !"zy".includes(key));
  const action = Object.values(ACTIONS).flat().find(([, , keys]) => keys.includes(key));
  if (!action || isBrowsers || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  action[3](event);
  viewer.redraw();
});
for (const id of ["brightness", "contrast"]) element(id).oninput = () => adjust(id, 0);
addEventListener("beforeunload", (event) => session.unsaved && event.preventDefault());

let press = null;

function follow(event) {
  const box = canvas.getBoundingClientRect();
  Object.assign(viewer, { cursor: viewer.toImage(event.clientX - box.left, event.clientY - box.top), showCursor: false });
  if (!viewer.isCrowded) element("place").textContent = `x ${viewer.cursor[0].toFixed(1)}, y ${viewer.cursor[1].toFixed(1)}`;
}

canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onpointerdown = (event) => {
  follow(event);
  if (event.button === 2 || event.ctrlKey) return remove();
  canvas.setPointerCapture(event.pointerId);
  // Zoomed out, a cone lies under every press, and a drag is meant to pan.
  const cone = event.button === 0 && viewer.coneSize * viewer.zoom > 16 ? viewer.coneNear(viewer.cursor, Math.min(9 / viewer.zoom, 0.3 * viewer.coneSize)) : null;
  press = { x: event.clientX, y: event.clientY, centre: viewer.centre, cone, isRegion: event.shiftKey, isLeft: event.button === 0 };
  viewer.outline = press.isRegion ? [viewer.cursor] : viewer.outline;
};
canvas.onpointermove = (event) => {
  if (!viewer.width) return;
  follow(event);
  if (!press) return;
  const moves = [event.clientX - press.x, event.clientY - press.y];
  press.isDrag ||= Math.hypot(...moves) > DRAG_PX;
  if (!press.isDrag) return;
  if (press.isRegion) viewer.outline.push(viewer.cursor);
  else if (press.cone) press.cone.splice(1, 2, ...viewer.cursor);
  else viewer.lookAt(press.centre.map((value, axis) => value - moves[axis] / viewer.zoom));
  viewer.redraw();
};
canvas.onpointerup = () => {
  if (press?.isRegion) tell(viewer.outline.length > 2 ? "D clears the region, U marks it ungradable, K gradable" : "");
  else if (press?.isDrag && press.cone) session.edit({ action: "move", cone: press.cone[0], at: viewer.cursor });
  else if (press?.isLeft && !press.isDrag && viewer.outline.length) viewer.outline = [];
  else if (press?.isLeft && !press.isDrag && !press.cone) add();
  press = null;
  viewer.redraw();
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  follow(event);
  viewer.zoomAbout(viewer.cursor, Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)));
}, { passive: false });

session.start().catch(complain);
