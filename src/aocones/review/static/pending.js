// The marks as they will be once the edits that are on their way have landed.

import { loaded, ofOpenImage, state } from "./state.js";

const SAME_MARK_PX = 0.02;
export const [DARK, WAITING] = [3, 5];
let latest = { inputs: [] };

// Those of the open image that `marks` do not show yet, and that no later one of them undoes.
export function pendingEdits() {
  const [standing, undone] = [[], []];
  for (const { edit } of ofOpenImage([...state.landed, ...state.outbox])) {
    if (edit.action === "undo") undone.push(standing.pop());
    else standing.push(edit.action === "redo" ? undone.pop() : edit);
  }
  return standing.filter(Boolean);
}

// Each is its number, x, y, kind, and how near another mark must be to double it. One that is waiting has no number.
export function conesOnShow() {
  const inputs = [state.code, state.marks, state.landed, state.outbox, state.side];
  if (inputs.some((input, at) => input !== latest.inputs[at])) latest = { inputs, cones: withPending(loaded("marks")?.cones ?? []) };
  return latest.cones;
}

export function coneNear([x, y], reachOf) {
  let [nearest, least] = [null, Infinity];
  for (const cone of conesOnShow()) {
    const distance = Math.hypot(cone[1] - x, cone[2] - y);
    if (distance < least && distance < reachOf(cone)) [nearest, least] = [cone, distance];
  }
  return nearest;
}

function withPending(cones) {
  const without = (place) => cones.filter(([, x, y]) => Math.hypot(x - place[0], y - place[1]) > SAME_MARK_PX);
  for (const { action, at, was_at: wasAt } of state.side === null ? pendingEdits() : []) {
    if (action === "delete" || action === "move") cones = without(wasAt);
    if (action === "add" || action === "move") cones = [...without(at), [null, ...at, WAITING, 2]];
  }
  return cones;
}
