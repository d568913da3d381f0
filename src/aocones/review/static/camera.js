// Which part of the image is in view. Both panes show the same part.

import { openImage, state, update } from "./state.js";

const MOST_ZOOM = 64;

export const middleOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
export const holds = ([left, top, right, bottom], [x, y]) => left < x && x < right && top < y && y < bottom;
export const grown = (bounds, by) => bounds.map((edge, at) => edge + (at < 2 ? -by : by));
export const boundsOf = ({ width, height }) => [-0.5, -0.5, width - 0.5, height - 0.5];

export const toImage = (x, y) => [state.centre[0] + (x - state.size[0] / 2) / state.zoom, state.centre[1] + (y - state.size[1] / 2) / state.zoom];
export const toScreen = (x, y) => [(x - state.centre[0]) * state.zoom + state.size[0] / 2, (y - state.centre[1]) * state.zoom + state.size[1] / 2];
export const viewBounds = () => [...toImage(0, 0), ...toImage(...state.size)];

const zoomFor = ([left, top, right, bottom], size) => 0.97 * Math.min(size[0] / (right - left), size[1] / (bottom - top));

// The change of state that fills a pane with these bounds.
export const fitting = (bounds, size = state.size) => ({ fitted: bounds, centre: middleOf(bounds), zoom: Math.min(zoomFor(bounds, size), MOST_ZOOM) });

export function resize(size) {
  if (size.every((side) => side > 0)) update({ size, ...(state.fitted && fitting(state.fitted, size)) });
}

export function lookAt([x, y], zoom = state.zoom) {
  const { width, height } = openImage();
  update({ fitted: null, zoom: allowed(zoom), centre: [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)] });
}

export function zoomAbout(place, factor) {
  const zoom = allowed(state.zoom * factor);
  lookAt(state.centre.map((value, axis) => place[axis] + (value - place[axis]) * state.zoom / zoom), zoom);
}

export function bringIntoView(place) {
  if (!holds(viewBounds(), place)) lookAt(place);
}

const allowed = (zoom) => Math.min(Math.max(zoom, zoomFor(boundsOf(openImage()), state.size) / 2), MOST_ZOOM);
