// Keeping the server's answers up to date. Each has an address that follows from the state, and is asked for again
// whenever that changes.

import { viewBounds } from "./camera.js";
import { addressOf, ask, isTemporary } from "./connection.js";
import { openImage, state, update, watch } from "./state.js";

const version = () => ({ sitting: state.sitting, revision: openImage().revision });
const QUESTIONS = {
  about: () => ["about", { sitting: state.sitting }],
  facts: () => ["state", { ...version(), window: state.window, x: state.near?.[0], y: state.near?.[1] }],
  marks: () => ["cones", { ...version(), ...surroundings(), cells: state.showCells, side: state.side }],
};
const asking = new Set();

export function startLoading() {
  const names = ["sitting", "images", "code", "window", "near", "side", "showCells", "centre", "zoom", "size", "problem"];
  watch(names, () => Object.keys(QUESTIONS).forEach(load));
}

export const isUpToDate = () => Boolean(openImage()) && Object.keys(QUESTIONS).every((name) => state[name]?.address === wanted(name));

// A little more than is in view, in round numbers, so that a small move asks for nothing.
function surroundings() {
  const step = 2 ** Math.ceil(Math.log2(Math.max(32, Math.max(...state.size) / state.zoom / 16)));
  const [left, top, right, bottom] = viewBounds().map((edge, at) => step * (at < 2 ? Math.floor(edge / step) - 1 : Math.ceil(edge / step) + 1));
  const { width, height } = openImage();
  return { left: Math.max(left, -1), top: Math.max(top, -1), right: Math.min(right, width + 1), bottom: Math.min(bottom, height + 1) };
}

function wanted(name) {
  const [what, parameters] = QUESTIONS[name]();
  return addressOf(`${state.code}/${what}`, parameters);
}

async function load(name) {
  if (asking.has(name)) return;
  asking.add(name);
  while (openImage() && !state.problem && state[name]?.address !== wanted(name)) {
    const asked = { ...QUESTIONS[name]()[1], code: state.code, address: wanted(name) };
    try {
      update({ [name]: { ...asked, ...await ask(asked.address) } });
    } catch (error) {
      if (!isTemporary(error)) update({ [name]: { ...asked, error: error.message } });
    }
  }
  asking.delete(name);
}
