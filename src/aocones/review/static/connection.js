// Asking the server, and finding it again after it has stopped.

import { state, update } from "./state.js";

const RETRY_MS = 500;
const STOPPED = "The server has stopped. Run the same aocones review command again, and this tab will go on.";
const token = location.pathname.split("/")[1];

class Unreachable extends Error {}
export const isTemporary = (error) => error instanceof Unreachable;

export const addressOf = (path, parameters = {}) =>
  `api/${path}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== null && value !== undefined))}`;

// Gives JSON, or a Blob for a picture. With `mustSucceed`, a server that cannot write counts as one that has stopped.
export async function ask(address, { body, mustSucceed } = {}) {
  if (state.problem) throw new Unreachable(state.problem);
  let response, answer;
  try {
    response = await fetch(address, body && { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
    const type = response.headers.get("Content-Type");
    answer = await (type === "application/json" ? response.json() : response.blob());
  } catch {
    throw lose(STOPPED);
  }
  if (response.status === 403) throw lose(STOPPED);
  if (response.status === 503 && mustSucceed) throw lose(`Saving failed, and is being tried again: ${answer.error}`);
  if (!response.ok) throw new Error(answer.error ?? "the server failed; its terminal says why");
  return answer;
}

function lose(problem) {
  if (!state.problem) setTimeout(findAgain, RETRY_MS);
  update({ problem });
  return new Unreachable(problem);
}

async function findAgain() {
  if (await isOurServer().catch(() => false)) update({ problem: "" });
  else setTimeout(findAgain, RETRY_MS);
}

// Any program may have taken the port, so the secret is not sent until the answer shows that it knows it.
async function isOurServer() {
  const bytes = (text) => new TextEncoder().encode(text);
  const path = `/${crypto.randomUUID()}`;
  const signature = (await fetch(path, { referrerPolicy: "no-referrer" })).headers.get("X-Signature");
  const key = await crypto.subtle.importKey("raw", bytes(token), { name: "HMAC", hash: "SHA-256" }, false, ["verify"]);
  return crypto.subtle.verify("HMAC", key, Uint8Array.from(signature.match(/../g), (pair) => parseInt(pair, 16)), bytes(path));
}

// Names this review in the browser's storage, and does not give away its secret.
export async function reviewName() {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(token));
  return new Uint32Array(digest, 0, 2).join("");
}
