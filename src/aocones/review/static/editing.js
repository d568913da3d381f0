// What a grader can do to cones, regions and places. Each takes the place that it acts on, which may be null.

import { bringIntoView, holds, lookAt, middleOf, zoomAbout } from "./camera.js";
import { addressOf, ask } from "./connection.js";
import { askReason } from "./dialogs.js";
import { goToImage, goToWindow } from "./navigation.js";
import { onShow, submit } from "./outbox.js";
import { DARK, coneNear } from "./pending.js";
import { complain, loaded, openImage, openWindow, state, tell, update } from "./state.js";

// In the screen's pixels: the least spacing at which a click can tell one cone from the next, and a comfortable one.
const [LEAST_SPACING, CLOSE_SPACING] = [8, 45];
// How far the mouse may miss a cone's mark, however small the cone is shown.
const MISS_PX = 6;

const spacingOnScreen = () => loaded("facts").coneSize * state.zoom;
export const areConesApart = () => Boolean(loaded("facts")) && spacingOnScreen() > 2 * LEAST_SPACING;
const coneAt = (place) => coneNear(place, ([, , , , reach]) => Math.max(1.25 * reach, MISS_PX / state.zoom));
const named = ([cone, x, y]) => ({ cone, was_at: [x, y] });
const refuse = (reason) => void tell(reason);

export function canEdit() {
  if (!onShow()) return refuse("This image is not loaded");
  if (state.side !== null) return refuse("Go back to the settled marks first, with E");
  return true;
}

function canEditAt(place) {
  if (!place) return refuse("Mark a place first: click on a cone, or use N or the arrow keys");
  return canEdit();
}

function canEditConesAt(place) {
  if (!canEditAt(place)) return false;
  const { cones, left, top, right, bottom } = loaded("marks");
  if (!state.showMarks) return refuse("Show the marks first");
  if (!cones) return refuse("Zoom in first");
  return holds([left, top, right, bottom], place) || refuse("No marks are loaded for that place");
}

function withCone(place, act) {
  if (!canEditConesAt(place)) return;
  const cone = coneAt(place);
  if (cone) act(cone);
  else tell("No cone here");
}

export const mark = (place) => update({ marker: place, keysUseMarker: true });

export function add(place) {
  if (!canEditAt(place)) return;
  if (spacingOnScreen() < LEAST_SPACING || !loaded("marks").cones) {
    zoomAbout(place, Math.max(2, 2.5 * LEAST_SPACING / spacingOnScreen()));
    return tell("Zoomed in, since the cones were too small to mark");
  }
  if (!canEditConesAt(place)) return;
  const cone = coneNear(place, ([, , , , reach]) => reach);
  if (!cone) return submit({ action: "add", at: place });
  mark(cone.slice(1, 3));
  tell("There is a cone there already");
}

export const removeCone = (place) => withCone(place, (cone) => submit({ action: "delete", ...named(cone) }));

export function remove(place) {
  if (state.outline.length) editRegion({ action: "clear" });
  else removeCone(place);
}

export function pickOrDrop(place) {
  if (state.held) return drop(place);
  withCone(place, (held) => {
    update({ held });
    tell("Move the cursor, then press G again");
  });
}

export function drop(place) {
  const { held } = state;
  update({ held: null });
  if (held && canEditConesAt(place)) submit({ action: "move", ...named(held), at: place });
}

export const classify = (place, isUnknown) => withCone(place, (cone) =>
  submit({ action: "classify", ...named(cone), cone_class: isUnknown ? "unknown" : cone[3] === DARK ? "reflective" : "dark" }));

export function addCorner(place) {
  if (canEditAt(place)) update({ outline: [...state.outline, place] });
}

const hasRegion = () => canEdit() && (state.outline.length > 2 || refuse("Draw a region first, with Shift-drag or R"));

export function editRegion(edit) {
  if (!hasRegion()) return;
  submit({ ...edit, outline: state.outline });
  update({ outline: [] });
}

export async function markUngradable() {
  if (!hasRegion()) return;
  const reason = await askReason("Why is this region ungradable?", "Mark ungradable");
  if (reason) editRegion({ action: "ungradable", reason });
}

// What is in hand goes first, so that a refusal is never put away unread along with it.
export function cancel() {
  if (state.outline.length || state.held) update({ outline: [], held: null });
  else if (state.refusals.length) update({ refusals: [] });
  else update({ marker: null, message: null });
}

export function moveWindow(place) {
  if (!openWindow()) return tell("Go to a window first");
  if (canEditAt(place)) submit({ action: "move_window", window: state.window, at: place });
}

export function moveFovea(place) {
  if (canEditAt(place)) submit({ action: "move_fovea", fovea: place });
}

// The last action may be on the image that the page has just left.
export function undo() {
  const last = state.trail.at(-1);
  if (last && last.code !== state.code) {
    goToImage(last.code, { isChosen: false, window: last.edit.window });
    return submit({ action: "undo" }, { code: last.code, basis: last.basis, revision: last.revision });
  }
  if (canEdit()) submit({ action: "undo" });
}

export function redo() {
  if (canEdit()) submit({ action: "redo" });
}

// Brings what was undone or redone into view.
export function showStep({ code, edit }, did) {
  if (code !== state.code || !["undo", "redo"].includes(edit.action) || !loaded("facts")) return;
  const place = did.at ?? did.was_at ?? did.outline?.[0] ?? (did.bounds && middleOf(did.bounds));
  if (did.window) goToWindow(did.window);
  else if (place) bringIntoView(place);
  if (did.difference !== undefined) update({ difference: did.difference });
}

export function lookClosely(place) {
  mark(place);
  lookAt(place, Math.max(state.zoom, CLOSE_SPACING / loaded("facts").coneSize));
}

export async function nextDoubtful() {
  const { code } = openImage();
  const found = await ask(addressOf(`${code}/doubtful`, { after: state.doubtful, window: state.window })).catch(complain);
  if (!found || code !== state.code || !loaded("facts")) return;
  update({ doubtful: found.rank ?? -1 });
  tell(found.at ? `Doubtful cone ${found.rank + 1} of ${found.total}` : "No more doubtful cones");
  if (found.at) lookClosely(found.at);
}
