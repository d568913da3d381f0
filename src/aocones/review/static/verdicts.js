// Accepting and rejecting an image or a window, and going on to the next.

import { ask } from "./connection.js";
import { askReason, askWhatBecameOfCones } from "./dialogs.js";
import { openDifferences, stepDifference } from "./differences.js";
import { canEdit, showStep } from "./editing.js";
import { isUpToDate } from "./loading.js";
import { goToImage, goToWindow, nextImageToDo, nextWindowToDo, placedWindows } from "./navigation.js";
import { submit, whenSaved } from "./outbox.js";
import { complain, figures, isFinished, loaded, ofOpenImage, openImage, openWindow, state, tell, until, update, watch } from "./state.js";
import { percent, plural } from "./wording.js";

// Longer than the gap within a double press, and shorter than anyone takes to check an image.
const SEEN_AFTER_MS = 700;
let [seeing, isDeciding] = [null, false];

const isVerdict = ({ action, outline }) => action === "accept" || (action === "ungradable" && !outline);
const subject = () => (state.window ? "window" : "image");

export function startVerdicts() {
  watch(["code", "window"], stopSeeing);
  watch(["code", "window", "isDrawn"], startSeeing);
  document.addEventListener("visibilitychange", () => (document.hidden ? stopSeeing() : startSeeing()));
  whenSaved(showStep);
  whenSaved(goOn);
}

function stopSeeing() {
  clearTimeout(seeing);
  seeing = null;
}

function startSeeing() {
  if (state.isDrawn && !state.isSeen && !document.hidden) seeing ??= setTimeout(finishSeeing, SEEN_AFTER_MS);
}

// The same image can be opened anew, and must then be seen anew.
function finishSeeing() {
  stopSeeing();
  update({ isSeen: true });
}

// Why no verdict can be given now, or nothing.
function obstacle() {
  if (ofOpenImage(state.refusals).length) return "An edit of this image was refused. Look at that first";
  if (state.outline.length) return "A region is drawn. Use it with D, U or K, or drop it with Esc";
  if (state.held) return "A cone is picked up. Put it down with G, or leave it with Esc";
  if (state.window && !openWindow()?.bounds) return "This window has no place";
  if (!state.isSeen || !figures()) return `Look at this ${subject()} first`;
  return ofOpenImage(state.outbox).some(({ edit }) => isVerdict(edit) && edit.window === openWindow()?.name) && "That is waiting to be saved";
}

// `decide` gives the edit, or nothing. It is called once earlier edits have landed, unless the server is away.
async function giveVerdict(decide) {
  if (isDeciding || !canEdit()) return;
  const { code, window: name } = state;
  const isElsewhere = () => code !== state.code || name !== state.window;
  isDeciding = true;
  try {
    if (obstacle()) return tell(obstacle());
    await until(() => state.problem || isElsewhere() || (!state.outbox.length && isUpToDate()));
    if (isElsewhere() || obstacle()) return tell(isElsewhere() ? "" : obstacle());
    const { basis, revision } = state.facts;
    const edit = await decide(figures());
    if (!edit || isElsewhere()) return;
    if (obstacle()) tell(obstacle());
    else submit({ ...edit, window: openWindow()?.name, bounds: openWindow()?.bounds }, { code, basis, revision });
  } finally {
    isDeciding = false;
  }
}

// On a montage with windows, the plain key leads to them, since nobody has checked a million cones.
export function acceptOrGoOn() {
  if (openDifferences().length) {
    stepDifference(1);
    return tell(`${plural(openDifferences().length, "difference")} to settle first`);
  }
  if (state.window || !placedWindows().length) return accept();
  if (state.outline.length || state.held) return tell(obstacle());
  const next = nextWindowToDo();
  if (next) goToWindow(next.name);
  else goToNextImage();
}

export function acceptWholeMontage() {
  if (!state.window) return accept();
  goToWindow(null);
  tell("This is the whole montage. Press again to accept all of it");
}

const accept = () => giveVerdict(async (shown) => {
  const isPending = ofOpenImage(state.outbox).length;
  if (!isPending && isFinished(shown) && !(shown.review === "accepted" && shown.needsAnswer)) return void goToNext();
  if (!shown.needsAnswer) return { action: "accept" };
  const question = `The purple area, ${percent(shown.unsettled)} of the ${subject()}, is ungradable. Are its cones hidden or lost?`;
  update({ showTint: true });
  const answer = await askWhatBecameOfCones(question);
  return answer && { action: "accept", answer };
});

export const reject = () => giveVerdict(async () => {
  const whole = state.window ? `the window ${state.window}` : "the whole image";
  const reason = await askReason(`Why is ${whole} ungradable?`, `Reject the ${subject()}`);
  return reason && { action: "ungradable", reason };
});

// A grader who has moved on, or who went on editing while it waited, is left where they are.
function goOn(entry, did) {
  const isLastAction = state.trail.at(-1) === entry && entry.edit.action !== "redo" && !state.outline.length && !state.held;
  if (isVerdict(did) && isLastAction && entry.code === state.code && (did.window ?? null) === state.window) goToNext();
}

function goToNext() {
  const next = state.window && loaded("facts") && !openImage().isDone && nextWindowToDo();
  if (next) goToWindow(next.name);
  else goToNextImage();
}

function goToNextImage() {
  const next = nextImageToDo();
  if (next) goToImage(next.code, { isChosen: false });
  else updateTables("Every image is done, and the tables are up to date");
}

export async function updateTables(done = "The tables and the report are up to date") {
  const busy = { text: "Updating the tables…", stays: true };
  update({ message: busy });
  await until(() => state.problem || !state.outbox.length);
  const editCount = () => state.images.reduce((sum, { revision }) => sum + revision, state.outbox.length);
  const before = editCount();
  try {
    await ask("api/tables", { body: {} });
    if (editCount() === before) tell(done);
    else if (state.message === busy) tell("The tables are updated, but for your latest edits");
  } catch (error) {
    complain(error);
  }
}
