// An adjudicator's way through the differences between two graders.

import { fitting, grown, middleOf } from "./camera.js";
import { canEdit, lookClosely } from "./editing.js";
import { goToWindow } from "./navigation.js";
import { submit } from "./outbox.js";
import { loaded, ofOpenImage, state, tell, update } from "./state.js";

export const allDifferences = () => (loaded("facts") && loaded("about")?.differences) || [];

// The side that is chosen for each settled difference, by its number, with the choices that are on their way.
export function choices() {
  const facts = loaded("facts");
  const unseen = ofOpenImage([...state.landed.filter(({ savedAs }) => savedAs > facts?.revision), ...state.outbox]);
  const chosen = unseen.filter(({ edit }) => edit.action === "choose").map(({ edit }) => [edit.difference, edit.side]);
  return { ...facts?.choices, ...Object.fromEntries(chosen) };
}

export function openDifferences() {
  const chosen = choices();
  return loaded("facts")?.isRejected ? [] : [...allDifferences().keys()].filter((number) => !(number in chosen));
}

// Forwards to the next that is open, if any is. Backwards to the one before, so that a choice can be changed.
export function stepDifference(step) {
  const [open, total] = [openDifferences(), allDifferences().length];
  if (!total) return tell("The two graders do not differ here");
  const from = state.difference ?? (step > 0 ? -1 : 0);
  show(step > 0 && open.length ? open.find((number) => number > from) ?? open[0] : (from + step + total) % total);
}

export function choose(side) {
  if (state.difference === null) return tell("Go to a difference first, with N");
  update({ side: null });
  if (!canEdit()) return;
  submit({ action: "choose", difference: state.difference, side });
  if (openDifferences().length) return stepDifference(1);
  update({ marker: null });
  goToWindow(state.window);
  tell("Every difference is settled. Check the result, and accept it with Enter");
}

export function showNextSide() {
  update({ side: state.side === null ? 0 : state.side === 0 ? 1 : null });
}

function show(number) {
  const { kind, bounds } = allDifferences()[number];
  update({ difference: number, marker: null, message: null });
  if (kind === "cone" || kind === "class") return lookClosely(middleOf(bounds));
  update(fitting(grown(bounds, kind === "area" ? 4 * state.facts.coneSize : 0)));
}
