// Following what other tabs do.

import { addressOf, ask, isTemporary } from "./connection.js";
import { complain, state, update, watch } from "./state.js";

const EVERY_MS = 1000;
const otherTabs = new BroadcastChannel("edits");
let [after, isAsking] = [0, false];

export function startNews() {
  otherTabs.onmessage = hear;
  document.addEventListener("visibilitychange", hear);
  watch(["problem"], hear);
  setInterval(hear, EVERY_MS);
  hear();
}

export const tellOtherTabs = () => otherTabs.postMessage("");

// The list of images with these entries in place of their older ones.
export function withProgress(entries) {
  const newer = new Map(entries.map((entry) => [entry.code, entry]));
  return state.images.map((image) => (newer.get(image.code)?.revision >= image.revision ? newer.get(image.code) : image));
}

async function hear() {
  if (isAsking || state.problem) return;
  isAsking = true;
  try {
    const news = await ask(addressOf("news", { sitting: state.sitting, after, image: state.code }));
    after = news.after;
    if (news.sitting !== state.sitting) update({ sitting: news.sitting, role: news.role, images: news.images });
    else if (news.images.length) update({ images: withProgress(news.images) });
  } catch (error) {
    if (!isTemporary(error)) complain(error);
  } finally {
    isAsking = false;
  }
}
