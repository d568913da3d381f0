// All the page's text beside the lists. Each part is made from the state alone, so none can be out of date.

import { allDifferences, choices, openDifferences } from "./differences.js";
import { element, make, showText } from "./dom.js";
import { SIDES } from "./marks.js";
import { figures, imageOf, loaded, ofOpenImage, openImage, openWindow, state, update, watch } from "./state.js";
import { adjustedName, adjustedPicture, captionOf, levelsOf, picturesOnShow } from "./viewing.js";
import { capitalised, describe, figure, inWords, percent, plural } from "./wording.js";

const [MESSAGE_MS, ERROR_MS] = [3000, 12000];
let hiding;

export function startPanels() {
  watch(["code", "images", "outbox", "refusals", "problem"], showSaving);
  watch(["refusals", "images"], showRefusals);
  watch(["code", "window", "facts", "outbox", "problem"], showFigures);
  watch(["code", "window", "about", "facts", "outbox"], showHeader);
  watch(["code", "about", "facts", "marks", "pictureError"], showFailure);
  watch(["code", "about", "picture", "beside", "captions", "side", "levels", "pane"], showPictures);
  watch(["code", "about", "facts", "difference", "outbox"], showDifference);
  watch(["code", "marks", "pointer"], showPlace);
  watch(["message"], showMessage);
}

function showSaving() {
  const { outbox, refusals, problem } = state;
  const waiting = outbox.length && (problem ? `${plural(outbox.length, "edit")} waiting` : "Saving…");
  const refused = refusals.length && `${plural(refusals.length, "edit")} refused`;
  const label = [waiting, refused].filter(Boolean).join(", ") || (openImage()?.revision ? "✓ Saved" : "");
  Object.assign(element("saved"), { textContent: label, className: refused || (waiting && problem) ? "unsaved" : "" });
  showText("waiting", problem && `${problem}${outbox.length ? ` ${waiting}.` : ""}`);
}

function showRefusals() {
  element("refused").hidden = !state.refusals.length;
  element("refusals").replaceChildren(...state.refusals.map(({ code, edit, reason }) => {
    const row = make("li", {}, `Not saved: ${describe(edit)}, in ${imageOf(code)?.name ?? "an image that is no longer listed"}: ${reason}.`);
    row.dataset.edit = edit.id;
    return row;
  }));
}

function showFigures() {
  const shown = figures() ?? {};
  const share = (value, digits) => (typeof value === "number" ? `${figure(100 * value, digits)}%` : "–");
  element("count").textContent = figure(shown.count);
  element("density").textContent = figure(shown.density);
  element("density-if-lost").textContent = figure(shown.densityIfLost);
  element("spacing").textContent = shown.spacing ? `${figure(shown.spacing, 2)} ${shown.spacingUnit}` : "–";
  element("spacing-name").textContent = shown.spacingIsLocal ? "Spacing nearby" : "Spacing";
  element("gradable").textContent = share(shown.gradable, 0);
  element("dark").textContent = share(shown.dark, 1);
  element("figures").className = state.problem && ofOpenImage(state.outbox).length ? "behind" : "";
  for (const part of document.querySelectorAll(".of-pairs")) part.hidden = !loaded("facts")?.hasClasses;
  showText("opened", shown.opened && `You made ${percent(shown.opened)} of the image gradable where the model marked no cones. `
    + "It counts as empty, as if its cones were lost, until you add them.");
}

function showHeader() {
  const shown = figures();
  element("name").textContent = [openImage()?.name, state.window].filter(Boolean).join(" · ");
  const status = shown?.status && `${shown.review || state.role.isAdjudicator ? "Status" : "The model's status"}: ${inWords(shown.status)}`;
  // Until then the marks are only those that both graders have, which can look like loss.
  const verdict = openDifferences().length ? ["Disputed: the figures hold once every difference is settled"] : [status, shown?.reason];
  const sentences = shown ? [shown.review || "to do", ...verdict, openWindow()?.note] : [];
  element("verdict").textContent = sentences.filter(Boolean).map((text) => `${capitalised(text)}.`).join(" ");
}

function showFailure() {
  const answers = [state.about, state.facts, state.marks].filter((answer) => answer?.code === state.code);
  const error = answers.find((answer) => answer.error)?.error || state.pictureError;
  showText("failure", error && `This cannot be shown: ${error}`);
}

function showPictures() {
  const about = loaded("about");
  const hasOthers = about?.captions.paired || about?.hasCovers || picturesOnShow().length > 1;
  const whose = state.side === null ? "" : `${about?.graders[state.side]}'s marks`;
  [["caption", state.picture], ["beside-caption", state.beside]].forEach(([id, picture]) => Object.assign(element(id), {
    textContent: [hasOthers && captionOf(picture), whose].filter(Boolean).join(" · "),
    className: picture === "own" && !whose ? "" : "other",
  }));
  for (const [name, level] of Object.entries(levelsOf(adjustedPicture()))) element(name).value = level;
  for (const part of document.querySelectorAll(".levels-of")) part.textContent = hasOthers && adjustedName() !== "own" ? `, ${adjustedName()}` : "";
  const sides = (about?.graders ?? []).map((grader, side) => make("span", { className: `side-${side}` }, ` ${SIDES[side].sign} only ${grader}`));
  element("sides").replaceChildren(...sides, ...(sides.length ? [make("i", { className: "disputed" }), "disputed area"] : []));
}

function showDifference() {
  const [all, graders] = [allDifferences(), loaded("about")?.graders ?? []];
  const current = all[state.difference];
  element("difference").hidden = !graders.length;
  const left = `${openDifferences().length || "none"} open`;
  element("difference-title").textContent = current ? `Difference ${state.difference + 1} of ${all.length}; ${left}` : `${plural(all.length, "difference")}; ${left}`;
  element("difference").querySelectorAll("button").forEach((button, at) => {
    const label = at < 2 ? `${SIDES[at].sign} ${graders[at]}: ${current?.says[at]}` : "Neither: keep it as it is now";
    if (button.lastChild?.textContent !== ` ${label}`) button.replaceChildren(make("kbd", {}, at + 1), ` ${label}`);
    button.hidden = !current;
    button.setAttribute("aria-pressed", choices()[state.difference] === (at < 2 ? at : null));
  });
}

function showPlace() {
  const place = state.pointer ? `x ${state.pointer[0].toFixed(1)}, y ${state.pointer[1].toFixed(1)}` : "";
  element("place").textContent = loaded("marks")?.cones === null ? "Zoom in to see and edit the cones" : place;
}

function showMessage() {
  const { text, isError, stays } = state.message ?? {};
  showText("message", text).className = isError ? "error" : "";
  clearTimeout(hiding);
  if (text && !stays) hiding = setTimeout(() => update({ message: null }), isError ? ERROR_MS : MESSAGE_MS);
}
