// The keys, and the buttons that do the same.

import { boundsOf, bringIntoView, zoomAbout } from "./camera.js";
import { isAsking } from "./dialogs.js";
import { choose, showNextSide, stepDifference } from "./differences.js";
import { element, make } from "./dom.js";
import * as editing from "./editing.js";
import { goToWindow, placedWindows, stepImage, stepWindow } from "./navigation.js";
import { loaded, openImage, state, update, watch } from "./state.js";
import { acceptOrGoOn, acceptWholeMontage, reject, updateTables } from "./verdicts.js";
import * as viewing from "./viewing.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

const toggle = (name) => ({ act: () => update({ [name]: !state[name] }), isOn: () => state[name] });
const isAdjudicator = () => state.role?.isAdjudicator;
const hasWindows = () => loaded("facts")?.windows.length;
const hasPair = () => viewing.captionOf("paired");
const direction = ({ shiftKey }) => (shiftKey ? -1 : 1);

// `act` is given the place to act on, and the event. `keys` are as events name them; `shown` is how the button does.
// A control that `repeats` acts again while its key is held. One that is not offered `when` asked has no button.
const CONTROLS = {
  Verdict: [
    { id: "accept", label: "Accept, and go on", shown: "Enter", keys: ["enter"], act: acceptOrGoOn },
    { id: "accept-whole", label: "Accept the whole montage", shown: "⇧ Enter", keys: ["shift+enter"], act: acceptWholeMontage, when: () => placedWindows().length },
    { id: "reject", label: "Reject as ungradable", shown: "⇧ U", keys: ["shift+u"], act: reject },
    { id: "undo", label: "Undo", shown: "Z", keys: ["z"], act: editing.undo, repeats: true },
    { id: "redo", label: "Redo", shown: "Y", keys: ["y", "shift+z"], act: editing.redo, repeats: true },
  ],
  Differences: [
    { id: "next-difference", label: "Next; ⇧ for previous", shown: "N", keys: ["n"], act: (place, event) => stepDifference(direction(event)), when: isAdjudicator },
    { id: "side", label: "Each grader's marks", shown: "E", keys: ["e"], act: showNextSide, when: isAdjudicator, isOn: () => state.side !== null },
    ...[0, 1, null].map((side, at) => ({ keys: [`${at + 1}`], act: () => choose(side), when: isAdjudicator })),
  ],
  Cones: [
    { id: "add", label: "Add", shown: "A", keys: ["a"], act: editing.add },
    { id: "delete", label: "Delete, or clear the region", shown: "D", keys: ["d", "delete", "backspace"], act: editing.remove },
    { id: "move", label: "Pick up, put down", shown: "G", keys: ["g"], act: editing.pickOrDrop },
    { id: "classify", label: "Class; ⇧ for unknown", shown: "X", keys: ["x"], act: (place, event) => editing.classify(place, event.shiftKey), when: () => loaded("facts")?.hasClasses },
    { id: "next-doubtful", label: "Next doubtful cone", shown: "N", keys: ["n"], act: editing.nextDoubtful, when: () => !isAdjudicator() },
    { id: "nudge", label: "Move the marker", shown: "← ↑ ↓ →", keys: Object.keys(ARROWS), act: nudge, repeats: true },
  ],
  Regions: [
    { id: "corner", label: "Add a corner", shown: "R", keys: ["r"], act: editing.addCorner },
    { id: "ungradable", label: "Ungradable region", shown: "U", keys: ["u"], act: editing.markUngradable },
    { id: "make-gradable", label: "Gradable region", shown: "K", keys: ["k"], act: () => editing.editRegion({ action: "gradable" }) },
    { id: "cancel", label: "Cancel", shown: "Esc", keys: ["escape"], act: editing.cancel },
  ],
  Windows: [
    { id: "next-window", label: "Next; ⇧ for previous", shown: "W", keys: ["w"], act: (place, event) => stepWindow(direction(event)), when: () => loaded("facts")?.isMapped },
    { id: "whole", label: "The whole montage", shown: "⇧ F", keys: ["shift+f"], act: () => goToWindow(null), when: hasWindows },
    { id: "move-window", label: "Move this window here", shown: "J", keys: ["j"], act: editing.moveWindow, when: hasWindows },
    { id: "move-fovea", label: "The foveal centre is here", shown: "⇧ J", keys: ["shift+j"], act: editing.moveFovea, when: () => loaded("facts")?.isMapped },
  ],
  View: [
    { id: "paired", label: "Paired image", shown: "P", keys: ["p"], act: viewing.togglePaired, when: hasPair, isOn: () => state.picture === "paired" },
    { id: "side-by-side", label: "Side by side", shown: "S", keys: ["s"], act: viewing.toggleSideBySide, when: hasPair, isOn: () => state.beside === "paired" },
    { id: "covers", label: "Other tiles or layers here", shown: "L", keys: ["l"], act: viewing.showNextCover, when: () => loaded("about")?.hasCovers },
    { id: "visits", label: "Other visits here", shown: "O", keys: ["o"], act: viewing.showNextVisit, when: () => loaded("about")?.hasVisits },
    { id: "marks", label: "Marks", shown: "M", keys: ["m"], ...toggle("showMarks") },
    { id: "tint", label: "Tint", shown: "H", keys: ["h"], ...toggle("showTint") },
    { id: "cells", label: "Voronoi cells", shown: "V", keys: ["v"], ...toggle("showCells") },
    { id: "zoom", label: "Zoom in; ⇧ for out", shown: "+ −", keys: ["+", "=", "-"], act: zoom, repeats: true },
    { id: "fit", label: "Fit", shown: "F", keys: ["f"], act: () => goToWindow(state.window) },
    { id: "brighter", label: "Brighter; ⇧ for darker", shown: "B", keys: ["b"], act: (place, event) => viewing.stepLevel("brightness", 0.1 * direction(event)), repeats: true },
    { id: "more-contrast", label: "Contrast; ⇧ for less", shown: "C", keys: ["c"], act: (place, event) => viewing.stepLevel("contrast", 0.1 * direction(event)), repeats: true },
    { id: "reset-levels", label: "Reset both", shown: "0", keys: ["0"], act: () => viewing.setLevels(viewing.PLAIN) },
  ],
  Images: [
    { id: "previous", label: "Previous", shown: ",", keys: [",", "pageup"], act: () => stepImage(-1), repeats: true },
    { id: "next", label: "Next", shown: ".", keys: [".", "pagedown"], act: () => stepImage(1), repeats: true },
    { id: "tables", label: "Update the tables", shown: "T", keys: ["t"], act: () => updateTables() },
  ],
};

const isOffered = ({ when }) => !when || Boolean(when());

export function startControls() {
  for (const [heading, controls] of Object.entries(CONTROLS)) {
    const buttons = controls.filter(({ id }) => id).map(({ id, label, shown, act }) =>
      make("button", { id, tabIndex: -1, onclick: (event) => openImage() && act(state.marker, event) }, label, make("kbd", {}, shown)));
    element("actions").append(make("section", {}, make("h2", {}, heading), ...buttons));
  }
  watch(["role", "code", "about", "facts", "isSeen", "picture", "beside", "side", "showMarks", "showTint", "showCells"], showButtons);
  showButtons();
  // A button that kept the focus would be pressed again by the space bar.
  document.querySelector("aside").addEventListener("click", ({ target }) => target.closest("button")?.blur());
  for (const button of element("difference").querySelectorAll("button")) {
    button.onclick = () => choose(button.dataset.side ? Number(button.dataset.side) : null);
  }
  for (const name of Object.keys(viewing.PLAIN)) element(name).oninput = ({ target }) => viewing.setLevels({ [name]: Number(target.value) });
  element("dismiss").onclick = () => update({ refusals: [] });
  addEventListener("keydown", press);
}

function showButtons() {
  for (const control of Object.values(CONTROLS).flat().filter(({ id }) => id)) {
    element(control.id).hidden = !isOffered(control);
    if (control.isOn) element(control.id).setAttribute("aria-pressed", control.isOn());
  }
  for (const section of element("actions").children) section.hidden = !section.querySelector("button:not([hidden])");
  element("accept").setAttribute("aria-disabled", !state.isSeen);
}

function press(event) {
  const key = event.key?.toLowerCase();
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z" && key !== "y");
  if (isBrowsers || isAsking() || !openImage()) return;
  const offered = Object.values(CONTROLS).flat().filter(isOffered);
  const withKey = (name) => offered.find(({ keys }) => keys.includes(name));
  const control = (event.shiftKey && withKey(`shift+${key}`)) || withKey(key);
  if (!control) return;
  event.preventDefault();
  if (control.repeats || !event.repeat) control.act((state.keysUseMarker && state.marker) || state.pointer || state.marker, event);
}

function nudge(place, event) {
  const step = event.shiftKey ? 60 / state.zoom : Math.max(0.5, 5 / state.zoom);
  const [moves, last] = [ARROWS[event.key?.toLowerCase()] ?? [0, 0], boundsOf(openImage()).slice(2)];
  const moved = (place ?? state.centre).map((value, axis) => Math.min(Math.max(value + moves[axis] * step, 0), last[axis] - 0.5));
  editing.mark(moved);
  bringIntoView(moved);
}

function zoom(place, event) {
  zoomAbout(place ?? state.centre, (event.key ? event.key === "-" : event.shiftKey) ? 1 / 1.5 : 1.5);
}
