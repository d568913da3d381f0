// Which pictures the panes show, and how bright.

import { addressOf, ask } from "./connection.js";
import { complain, loaded, state, tell, update } from "./state.js";

export const PLAIN = Object.freeze({ brightness: 0, contrast: 0 });

export const captionOf = (picture) => loaded("about")?.captions[picture] ?? state.captions[picture];

// The second pane stays open from one pair to the next, and is shut on an image that has no such picture.
export const picturesOnShow = () => (state.beside && captionOf(state.beside) ? [state.picture, state.beside] : [state.picture]);

// Levels are kept by modality. Other tiles have the image's own, so that flicking between them shows only their difference.
function levelsName(picture) {
  const own = picture.startsWith("cover") ? "own" : picture;
  return loaded("about")?.modalities[own] ?? own.split("-")[0];
}

export const levelsOf = (picture) => state.levels[levelsName(picture)] ?? PLAIN;
export const adjustedPicture = () => picturesOnShow()[state.pane] ?? state.picture;
export const adjustedName = () => levelsName(adjustedPicture());

export function setLevels(changes) {
  update({ levels: { ...state.levels, [adjustedName()]: { ...levelsOf(adjustedPicture()), ...changes } } });
}

export function stepLevel(name, step) {
  setLevels({ [name]: Math.min(1, Math.max(-1, Math.round(20 * (levelsOf(adjustedPicture())[name] + step)) / 20)) });
}

function hasPair() {
  if (!captionOf("paired")) tell("This image has no paired image");
  return Boolean(captionOf("paired"));
}

export function togglePaired() {
  const beside = state.beside === "paired" ? null : state.beside;
  if (hasPair()) update({ picture: state.picture === "paired" ? "own" : "paired", beside, pictureError: "" });
}

export function toggleSideBySide() {
  if (hasPair()) update({ picture: "own", beside: state.beside === "paired" ? null : "paired", pictureError: "" });
}

export async function showNextCover(place) {
  const picture = await nextOf("covers", place, state.picture, "No other tile or layer covers this place");
  if (picture !== undefined) update({ picture: picture ?? "own" });
}

export async function showNextVisit(place) {
  const beside = await nextOf("visits", place, state.beside, "No other visit could be matched to this place");
  if (beside !== undefined) update({ beside });
}

// The picture after `current` among those at a place, or null after the last. Undefined if there is no answer.
async function nextOf(kind, place, current, ifNone) {
  const [{ code }, [x, y]] = [state, place ?? state.centre];
  update({ message: { text: "Looking…", stays: true } });
  const captions = await ask(addressOf(`${code}/${kind}`, { x, y })).catch(complain);
  if (!captions || code !== state.code) return undefined;
  const pictures = Object.keys(captions);
  tell(pictures.length ? "" : ifNone);
  update({ captions: { ...state.captions, ...captions }, pictureError: "" });
  return pictures[pictures.indexOf(current) + 1] ?? null;
}
