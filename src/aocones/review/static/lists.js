// The list of images, and that of the open montage's windows.

import { element, make } from "./dom.js";
import { goToImage, goToWindow } from "./navigation.js";
import { isFinished, loaded, state, watch } from "./state.js";
import { figure, inWords } from "./wording.js";

// By an image's code: its row, and what that was last made from.
let rows = new Map();

export function startLists() {
  watch(["sitting"], makeRows);
  watch(["images", "outbox", "refusals", "problem"], showProgress);
  watch(["code", "sitting"], () => markCurrent(element("queue"), rows.get(state.code)?.row));
  watch(["code", "facts", "window"], showWindows);
}

function makeRows() {
  const { grader, isMasked, isAdjudicator } = state.role;
  element("grader").textContent = `${isAdjudicator ? "adjudicator" : "grader"}: ${grader}${isMasked ? ", masked" : ""}`;
  rows = new Map(state.images.map(({ code, name }) =>
    [code, { row: make("li", { title: name, onclick: () => goToImage(code) }, make("div", {}, name), make("small")) }]));
  element("queue").replaceChildren(...[...rows.values()].map(({ row }) => row));
}

function labelOf({ review, windows, windowsDone, isDone, doubt }) {
  if (windows && windowsDone && !isFinished({ review })) return [`${windowsDone} of ${windows} windows done`, isDone ? "done" : "edited"];
  if (review) return [review, isDone ? "done" : "edited"];
  return doubt ? [`to do · ${inWords(doubt)}`, "doubted"] : ["to do", ""];
}

function showProgress() {
  const unsaved = new Set([...(state.problem ? state.outbox : []), ...state.refusals].map(({ code }) => code));
  for (const image of state.images) {
    const [entry, isUnsaved] = [rows.get(image.code), unsaved.has(image.code)];
    if (entry.image === image && entry.isUnsaved === isUnsaved) continue;
    const [label, className] = labelOf(image);
    Object.assign(entry.row.lastChild, isUnsaved ? { textContent: `${label} · not saved`, className: "unsaved" } : { textContent: label, className });
    Object.assign(entry, { image, isUnsaved });
  }
  const done = state.images.filter((image) => image.isDone).length;
  const order = state.role?.isForTraining ? "; best for training first" : state.role?.isMasked ? "" : "; least certain first";
  element("progress").textContent = state.role ? `${done} of ${state.images.length} done${order}` : "";
}

function markCurrent(list, row) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row?.setAttribute("aria-current", "true");
  row?.scrollIntoView({ block: "nearest" });
}

function showWindows() {
  const windows = loaded("facts")?.windows ?? [];
  const list = element("windows");
  element("sampling").hidden = !windows.length;
  // The rows stay, so that an answer which arrives during a click does not take the click away.
  while (list.children.length > windows.length) list.lastChild.remove();
  while (list.children.length < windows.length) list.append(make("li", {}, make("div"), make("small")));
  windows.forEach((each, at) => {
    const { name, bounds, count, review, note } = each;
    const row = Object.assign(list.children[at], { title: note, onclick: () => goToWindow(name) });
    const label = bounds ? [count === null ? "" : figure(count), review || "to do"].filter(Boolean).join(" · ") : "no place";
    row.firstChild.textContent = name;
    Object.assign(row.lastChild, { textContent: label, className: isFinished(each) ? "done" : review ?? "" });
  });
  markCurrent(list, list.children[windows.findIndex(({ name }) => name === state.window)]);
}
