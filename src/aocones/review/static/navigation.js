// Going from image to image and from window to window, and keeping the place when the page is loaded again.

import { boundsOf, fitting, grown } from "./camera.js";
import { FRESH_IMAGE, imageOf, isFinished, loaded, openImage, openWindow, state, tell, update, watch } from "./state.js";

// A window is shown with so much of its width round it, since a cone on its edge is judged by its neighbours.
const SURROUND = 0.12;
let isFitToWindowDue = false;

export function startNavigation() {
  watch(["images"], () => state.images.length && !openImage() && goToKeptPlace());
  addEventListener("hashchange", goToKeptPlace);
  watch(["code", "window"], keepAddress);
  watch(["facts"], followWindow);
  addEventListener("pagehide", keepView);
}

// `isChosen` is false where the page goes on by itself, so that Undo can lead back.
export function goToImage(code, { isChosen = true, window = null } = {}) {
  isFitToWindowDue = Boolean(window);
  update({
    ...FRESH_IMAGE, ...fitting(boundsOf(imageOf(code))), code, window, isDrawn: false, isSeen: false, pointer: null, message: null,
    beside: state.beside === "paired" ? "paired" : null, trail: isChosen ? [] : state.trail,
  });
}

// With no name, to the whole image.
export function goToWindow(name) {
  const { marker, outline, held, doubtful } = FRESH_IMAGE;
  // Another tile or layer was looked up for one place, and may not cover the next.
  const picture = state.picture.startsWith("cover") ? "own" : state.picture;
  const left = name === state.window ? {} : { marker, outline, held, doubtful, picture, difference: null, isDrawn: false, isSeen: false, message: null };
  const bounds = loaded("facts")?.windows.find((each) => each.name === name)?.bounds;
  const view = fitting(bounds ? grown(bounds, SURROUND * (bounds[2] - bounds[0])) : boundsOf(openImage()));
  update({ ...left, ...view, window: name });
}

export function stepImage(step) {
  const next = state.images[state.images.indexOf(openImage()) + step];
  if (next) goToImage(next.code);
  else tell("No more images that way");
}

export function stepWindow(step) {
  const names = placedWindows().map(({ name }) => name);
  if (!names.length) return tell(loaded("facts")?.whyNoWindows.replaceAll("`", "") || "This image has no windows");
  const at = names.indexOf(state.window);
  goToWindow(names.at(at < 0 ? Math.min(step, 0) : (at + step) % names.length));
}

export const placedWindows = () => loaded("facts")?.windows.filter(({ bounds }) => bounds) ?? [];

// The first item after `current` that is still to do, going round to the start.
function nextAfter(items, current, isToDo) {
  const at = items.indexOf(current);
  return [...items.slice(at + 1), ...items.slice(0, Math.max(at, 0))].find(isToDo);
}

export const nextWindowToDo = () => nextAfter(placedWindows(), openWindow(), (each) => !isFinished(each));
export const nextImageToDo = () => nextAfter(state.images, openImage(), (image) => !image.isDone);

// A window can be named before it is known where it lies, or whether it still exists.
function followWindow() {
  if (!state.window || !loaded("facts")) return;
  if (!openWindow()) goToWindow(null);
  else if (isFitToWindowDue) goToWindow(state.window);
  isFitToWindowDue = false;
}

function goToKeptPlace() {
  const kept = new URLSearchParams(location.hash.slice(1));
  const view = JSON.parse(sessionStorage.getItem("view") ?? "null");
  const isKeptView = view?.hash === location.hash;
  const image = imageOf(kept.get("image")) ?? state.images.find((each) => !each.isDone) ?? state.images[0];
  goToImage(image.code, { window: image.code === kept.get("image") ? kept.get("window") : null });
  if (!isKeptView || view.fitted) return;
  isFitToWindowDue = false;
  update({ fitted: null, centre: view.centre, zoom: view.zoom });
}

function keepAddress() {
  const kept = new URLSearchParams({ image: state.code, ...(state.window && { window: state.window }) });
  try {
    history.replaceState(null, "", `#${kept}`);
  } catch {
    // Safari refuses more than a few changes a second, as a held key makes.
    setTimeout(keepAddress, 1000);
  }
}

function keepView() {
  const { centre, zoom, fitted } = state;
  sessionStorage.setItem("view", JSON.stringify({ hash: location.hash, centre, zoom, fitted }));
}
