// Drawing a montage's windows, its foveal centre and its meridians, and any image's scale.

import { toScreen } from "./camera.js";
import { placedWindows } from "./navigation.js";
import { box, circle, spokes, stroke, write } from "./pen.js";
import { isFinished, loaded, state } from "./state.js";

const [OPEN, DONE, TO_DO] = ["#58b7ff", "#4fd68a", "#ffffff"];
// In the screen's pixels.
const [LONGEST_BAR, EDGE, LABELLED_FROM] = [120, 14, 28];

// "nasal 0.5 mm" as "N 0.5", so that the names of near windows do not run together.
const shortened = (name) => `${name[0].toUpperCase()} ${name.split(" ")[1]}`;

export function drawLandmarks(pen) {
  const facts = loaded("facts");
  if (!facts) return;
  if (facts.fovea && state.showMarks) drawFovea(pen, facts);
  for (const each of placedWindows()) {
    const isOpen = each.name === state.window;
    const colour = isOpen ? OPEN : isFinished(each) ? DONE : TO_DO;
    const [u, v] = toScreen(...each.bounds);
    stroke(pen, colour, isOpen ? 2 : 1.5, () => box(pen, each.bounds));
    if ((each.bounds[2] - each.bounds[0]) * state.zoom > LABELLED_FROM) write(pen, isOpen ? each.name : shortened(each.name), u, v - 5, colour);
  }
  drawScale(pen, facts.umPerPx);
}

// Inside a window the meridians would run across the cones that are being judged.
function drawFovea(pen, { fovea, meridians }) {
  const [u, v] = toScreen(...fovea);
  for (const [name, bearing] of state.window ? [] : Object.entries(meridians)) {
    const [x, y] = [Math.cos, Math.sin].map((of) => Math.round(of(bearing)));
    const end = [x ? (x > 0) * state.size[0] : u, y ? (y > 0) * state.size[1] : v];
    if ((end[0] - u) * x + (end[1] - v) * y < EDGE) continue;
    stroke(pen, "#ffffffa0", 1, () => {
      pen.moveTo(...[u + EDGE * x, v + EDGE * y].map((value, axis) => ([x, y][axis] ? Math.min(Math.max(value, 0), state.size[axis]) : value)));
      pen.lineTo(...end);
    }, [4, 8]);
    write(pen, name, end[0] - 4 * x + 5 * Math.abs(y), end[1] + (y < 0 ? EDGE : -5), "#fff", x > 0 ? "right" : "left");
  }
  stroke(pen, "#fff", 1.5, () => {
    circle(pen, fovea, 7);
    spokes(pen, fovea, 3, 12);
  });
}

function drawScale(pen, umPerPx) {
  const perScreenPx = (umPerPx ?? 1) / state.zoom;
  const decade = 10 ** Math.floor(Math.log10(LONGEST_BAR * perScreenPx));
  const length = decade * [5, 2, 1].find((times) => times * decade <= LONGEST_BAR * perScreenPx * 1.001);
  const [right, bottom] = state.size.map((side) => side - EDGE);
  stroke(pen, "#fff", 3, () => {
    pen.moveTo(right, bottom);
    pen.lineTo(right - length / perScreenPx, bottom);
  });
  write(pen, `${Number(length.toPrecision(1))} ${umPerPx ? "µm" : "px"}`, right, bottom - 7, "#fff", "right");
}
