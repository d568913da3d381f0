// Edits on their way to the disk. They are sent in order, and each stays here until it is saved or refused.

import { takeSeconds } from "./clock.js";
import { ask, isTemporary, reviewName } from "./connection.js";
import { tellOtherTabs, withProgress } from "./news.js";
import { loaded, state, tell, update, watch } from "./state.js";
import { capitalised, describe } from "./wording.js";

const tab = crypto.randomUUID().slice(0, 13).replace("-", "");
const listeners = [];
let [made, isSending] = [0, false];

export async function startOutbox() {
  watch(["outbox", "problem"], send);
  watch(["marks"], () => update({ landed: state.landed.filter(isNotShown) }));
  addEventListener("beforeunload", (event) => (state.outbox.length || state.refusals.length) && event.preventDefault());
  await keepInBrowser().catch(() => tell("This browser cannot keep waiting edits if the tab is closed", true));
}

// `listener` is called with each edit's entry, and with what it did, once it is saved.
export const whenSaved = (listener) => listeners.push(listener);

// What the tab shows of the open image. The server refuses an edit that clashes with anything later.
export function onShow() {
  const [facts, marks] = [loaded("facts"), loaded("marks")];
  return facts && marks && { code: state.code, basis: facts.basis, revision: Math.min(facts.revision, marks.revision) };
}

export function submit(edit, shown = onShow()) {
  const entry = { ...shown, edit: { ...edit, id: `${tab}-${++made}`, seconds: takeSeconds(shown.code) } };
  const trail = edit.action === "undo" ? state.trail.slice(0, -1) : [...state.trail, entry];
  update({ outbox: [...state.outbox, entry], trail, message: null });
}

const isNotShown = (entry) => entry.code === state.code && !(state.marks?.code === entry.code && state.marks.revision >= entry.savedAs);
const restsOnEarlierEdits = ({ action, outline }) => ["accept", "undo", "redo"].includes(action) || (action === "ungradable" && !outline);

async function send() {
  if (isSending) return;
  isSending = true;
  while (state.outbox.length && !state.problem) {
    const entry = state.outbox[0];
    const { code, edit, revision, basis } = entry;
    const receipt = await ask(`api/${code}/edit`, { body: { edit, revision, basis }, mustSucceed: true })
      .catch((error) => (isTemporary(error) ? null : { refused: error.message }));
    if (receipt?.refused) refuse(entry, receipt);
    else if (receipt) settle(entry, receipt);
  }
  isSending = false;
}

function refuse(entry, { refused: reason, image }) {
  const dependents = state.outbox.filter((each) => each !== entry && each.code === entry.code && restsOnEarlierEdits(each.edit));
  const isLeft = (each) => each !== entry && !dependents.includes(each);
  const refusals = [{ ...entry, reason }, ...dependents.map((each) => ({ ...each, reason: "an edit before it was refused" }))];
  update({
    outbox: state.outbox.filter(isLeft),
    trail: state.trail.filter(isLeft),
    refusals: [...state.refusals, ...refusals],
    images: withProgress(image ? [image] : []),
  });
}

function settle(entry, { did, nothing, image }) {
  const isStep = ["undo", "redo"].includes(entry.edit.action);
  update({
    outbox: state.outbox.filter((each) => each !== entry),
    trail: state.trail.filter((each) => did || each !== entry),
    images: withProgress([image]),
    landed: [...state.landed, { ...entry, savedAs: image.revision }].filter((each) => isNotShown(each) && (did || each.edit !== entry.edit)),
    near: (entry.code === state.code && (did?.at ?? did?.was_at)) || state.near,
  });
  if (nothing) return tell(capitalised(nothing));
  tellOtherTabs();
  for (const listener of listeners) listener(entry, did);
  if (isStep) tell(`${entry.edit.action === "undo" ? "Undone" : "Redone"}: ${describe(did)}`);
}

// A tab holds a lock for as long as it is open. What a closed tab left waiting is taken over by another,
// or by the next to be opened.
async function keepInBrowser() {
  const prefix = `unsaved ${await reviewName()} `;
  const keep = () => {
    const { outbox, refusals } = state;
    try {
      if (outbox.length || refusals.length) localStorage.setItem(prefix + tab, JSON.stringify({ outbox, refusals }));
      else localStorage.removeItem(prefix + tab);
    } catch {
      tell("This browser has no room to keep waiting edits, so leave this tab open", true);
    }
  };
  await new Promise((held) => navigator.locks.request(prefix + tab, () => new Promise(held)));
  watch(["outbox", "refusals"], keep);
  keep();
  const awaited = new Set([prefix + tab]);
  const takeOverWhenClosed = (key) => {
    if (!key?.startsWith(prefix) || awaited.has(key)) return;
    awaited.add(key);
    navigator.locks.request(key, () => {
      const left = JSON.parse(localStorage.getItem(key) ?? "null");
      if (left) update({ outbox: [...state.outbox, ...left.outbox], refusals: [...state.refusals, ...left.refusals] });
      localStorage.removeItem(key);
    });
  };
  Object.keys(localStorage).forEach(takeOverWhenClosed);
  addEventListener("storage", ({ key }) => takeOverWhenClosed(key));
}
