// How long the grader has worked on each image.

import { state, watch } from "./state.js";

// With no key or mouse for longer than this, the grader is taken to have left, and the pause is not counted.
const LONGEST_PAUSE_MS = 60_000;
const unclaimed = new Map();
let last = null;

export function startClock() {
  for (const kind of ["keydown", "pointerdown", "pointermove", "wheel"]) addEventListener(kind, tick, { capture: true, passive: true });
  document.addEventListener("visibilitychange", tick);
  watch(["code"], tick);
}

// The time since that image's last edit.
export function takeSeconds(code) {
  tick();
  const milliseconds = unclaimed.get(code) ?? 0;
  unclaimed.delete(code);
  return Math.round(milliseconds / 100) / 10;
}

function tick() {
  const now = Date.now();
  const pause = last ? now - last.time : -1;
  if (pause >= 0 && pause < LONGEST_PAUSE_MS) unclaimed.set(last.code, (unclaimed.get(last.code) ?? 0) + pause);
  last = document.hidden ? null : { code: state.code, time: now };
}
