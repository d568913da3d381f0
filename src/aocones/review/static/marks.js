// Drawing the cones, the edits that are waiting or refused, and the cursors.

import { toScreen } from "./camera.js";
import { allDifferences } from "./differences.js";
import { box, circle, polygon, regularShape, spokes, stroke } from "./pen.js";
import { DARK, WAITING, conesOnShow, pendingEdits } from "./pending.js";
import { loaded, ofOpenImage, state } from "./state.js";
import { picturesOnShow } from "./viewing.js";

// By a cone's kind: clear, doubtful, added, dark, of unknown class, and waiting to be saved.
const COLOURS = ["#00ff78", "#ff8200", "#38c8ff", "#3c6eff", "#beffff", "#ffffff"];
const [IN_HAND, REFUSED, DASHES] = ["#ffe14d", "#ff3c3c", [6, 5]];
// A triangle for the first grader, and a square for the second.
export const SIDES = [
  { sign: "△", colour: "#ff6ad5", corners: 3, turn: -Math.PI / 2 },
  { sign: "□", colour: "#ffd23c", corners: 4, turn: Math.PI / 4 },
];

export function drawMarks(pen, pane) {
  const radius = Math.min(4.5, Math.max(0.8, 0.11 * (loaded("facts")?.coneSize ?? 0) * state.zoom));
  drawCells(pen);
  if (state.showMarks) {
    drawCones(pen, radius);
    drawDifferences(pen, radius);
  }
  for (const edit of pendingEdits()) drawEdit(pen, edit, COLOURS[WAITING]);
  for (const { edit } of ofOpenImage(state.refusals)) drawEdit(pen, { ...edit, action: "delete", was_at: edit.at ?? edit.was_at }, REFUSED);
  drawInHand(pen, radius, pane);
}

function drawCells(pen) {
  pen.beginPath();
  for (const [x, y, u, v] of (state.showCells && loaded("marks")?.edges) || []) {
    pen.moveTo(...toScreen(x, y));
    pen.lineTo(...toScreen(u, v));
  }
  Object.assign(pen, { strokeStyle: "#ffffffa0", lineWidth: 1 }).stroke();
}

function drawCones(pen, radius) {
  COLOURS.forEach((colour, kind) => {
    const places = conesOnShow().filter((cone) => cone[3] === kind).map((cone) => cone.slice(1, 3));
    const isHollow = kind === DARK || kind === WAITING;
    pen.fillStyle = colour;
    if (radius < 2) {
      for (const [u, v] of places.map((place) => toScreen(...place))) pen.fillRect(u - radius, v - radius, 2 * radius, 2 * radius);
      return;
    }
    // One path of thousands of circles is slower to fill than thousands of paths.
    for (const place of places) {
      pen.beginPath();
      circle(pen, place, radius + isHollow);
      Object.assign(pen, { strokeStyle: isHollow ? colour : "#000000b0", lineWidth: isHollow ? 2.5 : 2 }).stroke();
      if (!isHollow) pen.fill();
    }
  });
}

function drawDifferences(pen, radius) {
  SIDES.forEach(({ colour, corners, turn }, side) => stroke(pen, colour, 1.5, () => {
    for (const [x, y, owner] of loaded("marks")?.disputed ?? []) if (owner === side) regularShape(pen, [x, y], 1.4 * radius + 2.5, corners, turn);
  }));
  const { kind, bounds } = allDifferences()[state.difference] ?? {};
  if (kind === "area") stroke(pen, REFUSED, 1.5, () => box(pen, bounds), DASHES);
}

function drawEdit(pen, { action, outline, was_at: wasAt }, colour) {
  if (outline) stroke(pen, colour, 2, () => polygon(pen, outline), DASHES);
  else if (action === "delete" && wasAt) stroke(pen, colour, 1.5, () => spokes(pen, wasAt, 0, 7, Math.PI / 4));
}

function drawInHand(pen, radius, pane) {
  const { outline, held, marker, pointer, keysUseMarker } = state;
  stroke(pen, IN_HAND, 2, () => (outline.length === 1 ? circle(pen, outline[0], 2) : polygon(pen, outline)));
  if (held) {
    stroke(pen, "#fff", 2, () => circle(pen, held.slice(1, 3), radius + 6));
    if (pointer && !keysUseMarker) stroke(pen, "#fff", 2, () => circle(pen, pointer, radius));
  }
  if (marker) stroke(pen, keysUseMarker ? IN_HAND : `${IN_HAND}80`, 1.5, () => spokes(pen, marker, 9, 19));
  if (pointer && pane !== state.pane && picturesOnShow().length > 1) stroke(pen, "#fff", 2, () => spokes(pen, pointer, 5, 16));
}
