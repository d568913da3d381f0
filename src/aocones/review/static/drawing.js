// Painting the panes. A canvas has `aria-busy` until it shows all that the state asks for.

import { resize } from "./camera.js";
import { element } from "./dom.js";
import { drawLandmarks } from "./landmarks.js";
import { isUpToDate } from "./loading.js";
import { drawMarks } from "./marks.js";
import { coarsestLevel, drawSquares, forgetErrors, levelInView } from "./squares.js";
import { loaded, openImage, state, update, watch } from "./state.js";
import { levelsOf, picturesOnShow } from "./viewing.js";

// These change what lies under the marks, which is slow to paint.
const OF_BACKDROP = [
  "code", "sitting", "problem", "about", "size", "centre", "zoom", "picture", "beside", "levels", "showTint", "side",
];
const OF_MARKS = [
  "images", "facts", "marks", "window", "near", "outbox", "landed", "refusals", "marker", "keysUseMarker", "outline", "held",
  "difference", "showMarks", "showCells",
];
// From this zoom on, single pixels are shown as squares.
const BLOCKY_ZOOM = 12;
const panes = ["view", "beside"].map((id) => ({ canvas: element(id), backdrop: document.createElement("canvas") }));
let [isDue, isBackdropDue, paintedTint] = [false, true, null];

const tintVersion = () => loaded("facts") && `${state.facts.basis} ${state.facts.areasVersion}`;

export function startDrawing() {
  const { canvas } = panes[0];
  const measure = () => resize([canvas.getBoundingClientRect().width, canvas.getBoundingClientRect().height]);
  new ResizeObserver(measure).observe(canvas);
  watch(["code", "about", "beside", "captions"], () => {
    element("second").hidden = picturesOnShow().length < 2;
    measure();
  });
  watch(["code", "sitting", "picture", "beside"], forgetErrors);
  watch(OF_BACKDROP, repaint);
  watch(OF_MARKS, redraw);
  watch(["pointer", "pane"], () => (state.held || picturesOnShow().length > 1) && redraw());
}

function repaint() {
  isBackdropDue = true;
  redraw();
}

function redraw() {
  if (isDue || !openImage()) return;
  isDue = true;
  panes[0].canvas.setAttribute("aria-busy", true);
  requestAnimationFrame(draw);
}

function draw() {
  isDue = false;
  if (!openImage()) return;
  isBackdropDue ||= paintedTint !== tintVersion();
  const shown = picturesOnShow().map((picture, at) => {
    const pane = panes[at];
    if (isBackdropDue) pane.outcome = paintBackdrop(penOf(pane.backdrop), picture);
    const pen = penOf(pane.canvas);
    pen.drawImage(pane.backdrop, 0, 0, ...state.size);
    drawMarks(pen, at);
    drawLandmarks(pen);
    return pane.outcome ?? {};
  });
  [isBackdropDue, paintedTint] = [false, tintVersion()];
  const isDrawn = shown.every(({ isComplete }) => isComplete) && isUpToDate() && Boolean(loaded("facts") && loaded("marks"));
  panes[0].canvas.setAttribute("aria-busy", !isDrawn);
  update({ isDrawn, pictureError: shown.find(({ error }) => error)?.error ?? "" });
}

// An empty canvas of the pane's size, drawn on in the screen's pixels.
function penOf(canvas) {
  const [width, height] = state.size.map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.setTransform(width / state.size[0], 0, 0, height / state.size[1], 0, 0);
  pen.clearRect(0, 0, ...state.size);
  return pen;
}

function paintBackdrop(pen, picture) {
  if (!loaded("about")) return { isComplete: false };
  const [grey, level] = [{ what: "square", parameters: { picture } }, levelInView()];
  pen.imageSmoothingEnabled = state.zoom < BLOCKY_ZOOM;
  let outcome = drawSquares(pen, grey, level, repaint);
  if (!outcome.isComplete && level < coarsestLevel()) {
    // The whole image at its coarsest lies under the squares that are still on their way.
    pen.globalCompositeOperation = "destination-over";
    drawSquares(pen, grey, coarsestLevel(), repaint);
    pen.globalCompositeOperation = "source-over";
  }
  adjustLevels(pen, levelsOf(picture));
  // Another tile or visit may well show what this image does not.
  if (state.showTint && tintVersion() && (picture === "own" || picture === "paired")) {
    const tint = { what: "tint", parameters: { side: state.side }, version: tintVersion() };
    const { isComplete, error } = drawSquares(pen, tint, level, repaint);
    outcome = { isComplete: outcome.isComplete && isComplete, error: outcome.error || error };
  }
  return outcome;
}

// The sums of CSS's brightness() and contrast(), done on the pixels because Safari ignores a pen's `filter`.
function adjustLevels(pen, { brightness, contrast }) {
  if (!brightness && !contrast) return;
  const levels = Uint8ClampedArray.from({ length: 256 }, (_, level) => (Math.min(255, level * 3 ** brightness) - 127.5) * 3 ** contrast + 127.5);
  const picture = pen.getImageData(0, 0, pen.canvas.width, pen.canvas.height);
  const { data } = picture;
  for (let red = 0; red < data.length; red += 4) data[red] = data[red + 1] = data[red + 2] = levels[data[red]];
  pen.putImageData(picture, 0, 0);
}
