// Strokes that show on a bright cone and on a dark vessel alike.

import { toScreen } from "./camera.js";

const SHADOW = "#000000b0";

export function stroke(pen, colour, width, trace, dashes = []) {
  pen.beginPath();
  trace();
  pen.setLineDash(dashes);
  Object.assign(pen, { strokeStyle: SHADOW, lineWidth: width + 1.5 }).stroke();
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
  pen.setLineDash([]);
}

export function write(pen, text, x, y, colour = "#fff", textAlign = "left") {
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign, lineJoin: "round", lineWidth: 3, strokeStyle: SHADOW, fillStyle: colour });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

// The rest trace a shape at a place in the image. Its size is in the screen's pixels.

export function circle(pen, place, radius) {
  const [u, v] = toScreen(...place);
  pen.moveTo(u + radius, v);
  pen.arc(u, v, radius, 0, 2 * Math.PI);
}

// `arms` lines that run outwards from `inner` to `outer`, the first at the angle `turn`.
export function spokes(pen, place, inner, outer, turn = 0, arms = 4) {
  const [u, v] = toScreen(...place);
  for (let arm = 0; arm < arms; arm++) {
    const [x, y] = [Math.cos, Math.sin].map((of) => of(turn + 2 * Math.PI * arm / arms));
    pen.moveTo(u + inner * x, v + inner * y);
    pen.lineTo(u + outer * x, v + outer * y);
  }
}

export function regularShape(pen, place, radius, corners, turn) {
  const [u, v] = toScreen(...place);
  const cornerAt = (at) => [u + radius * Math.cos(turn + 2 * Math.PI * at / corners), v + radius * Math.sin(turn + 2 * Math.PI * at / corners)];
  pen.moveTo(...cornerAt(0));
  for (let at = 1; at < corners; at++) pen.lineTo(...cornerAt(at));
  pen.closePath();
}

export function polygon(pen, corners) {
  corners.forEach((corner, at) => pen[at ? "lineTo" : "moveTo"](...toScreen(...corner)));
  pen.closePath();
}

export const box = (pen, [left, top, right, bottom]) => polygon(pen, [[left, top], [right, top], [right, bottom], [left, bottom]]);
