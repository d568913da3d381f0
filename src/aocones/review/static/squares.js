// The squares that a picture or its tint is cut into. Level n is reduced 2ⁿ times.

import { toScreen, viewBounds } from "./camera.js";
import { addressOf, ask, isTemporary } from "./connection.js";
import { openImage, state } from "./state.js";

const SIDE = 512;
const MOST_KEPT = 300;
// A browser makes six requests to a server at once. Squares leave some for edits.
const MOST_ASKED = 3;
const kept = new Map();
let asked = 0;

export const coarsestLevel = () => Math.max(0, Math.ceil(Math.log2(Math.max(openImage().width, openImage().height) / SIDE)));
export const levelInView = () => Math.min(coarsestLevel(), Math.max(0, Math.floor(-Math.log2(state.zoom * devicePixelRatio))));

// Draws those in view that have arrived, and asks for the rest. A square of an older `version` stands in meanwhile.
// `arrived` is called whenever one does. Returns whether all were drawn, and the error of any that cannot be.
export function drawSquares(pen, { what, parameters, version = "" }, level, arrived) {
  const [side, { width, height }, [left, top, right, bottom]] = [SIDE * 2 ** level, openImage(), viewBounds()];
  const outcome = { isComplete: true, error: "" };
  for (let row = Math.max(0, Math.floor(top / side)); row * side < Math.min(bottom + 1, height); row++) {
    for (let column = Math.max(0, Math.floor(left / side)); column * side < Math.min(right + 1, width); column++) {
      const square = squareAt(addressOf(`${state.code}/${what}`, { ...parameters, level, column, row }), version, arrived);
      outcome.isComplete &&= square.version === version && !square.error;
      outcome.error ||= square.error ?? "";
      if (square.bitmap) place(pen, square.bitmap, column * side, row * side, 2 ** level);
    }
  }
  return outcome;
}

// A square that could not be had is asked for again.
export function forgetErrors() {
  for (const [address, square] of kept) if (square.error) kept.delete(address);
}

// Its edges go on whole pixels of the screen, or a line would show between it and the next.
function place(pen, bitmap, x, y, scale) {
  const ratio = pen.canvas.width / state.size[0];
  const corners = [...toScreen(x - 0.5, y - 0.5), ...toScreen(x - 0.5 + bitmap.width * scale, y - 0.5 + bitmap.height * scale)];
  const [left, top, right, bottom] = corners.map((edge) => Math.round(edge * ratio) / ratio);
  pen.drawImage(bitmap, left, top, right - left, bottom - top);
}

function squareAt(address, version, arrived) {
  const square = kept.get(address) ?? { version: null };
  kept.delete(address);
  kept.set(address, square);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  if (square.version !== version && !square.isAsked && asked < MOST_ASKED && !state.problem) fill(square, address, version).then(arrived);
  return square;
}

async function fill(square, address, version) {
  square.isAsked = true;
  asked++;
  try {
    const picture = await ask(address);
    Object.assign(square, { bitmap: picture.size ? await createImageBitmap(picture) : null, version, error: "" });
  } catch (error) {
    if (!isTemporary(error)) Object.assign(square, { bitmap: null, version, error: error.message });
  }
  square.isAsked = false;
  asked--;
}
