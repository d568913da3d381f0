// The two questions that the page asks. Each gives its answer, or nothing if the grader goes back.

import { element } from "./dom.js";

export const isAsking = () => Boolean(document.querySelector("dialog[open]"));

// The answer is given within the key press that closes the dialog, so that the next key acts after it.
const answerOf = (dialog) => new Promise((answered) => {
  dialog.onsubmit = (event) => answered(event.submitter.value);
  dialog.onclose = () => dialog.open || answered("");
  dialog.showModal();
});

export async function askReason(question, button) {
  element("why-title").textContent = question;
  element("why-yes").textContent = button;
  const answer = answerOf(element("why"));
  element("why-text").select();
  return await answer && element("why-text").value.trim();
}

export function askWhatBecameOfCones(question) {
  const dialog = element("settle");
  element("settle-title").textContent = question;
  dialog.onkeydown = (event) => {
    event.stopPropagation();
    if (event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
    [...dialog.querySelectorAll("button")].find((button) => button.getAttribute("aria-keyshortcuts") === event.key.toLowerCase())?.click();
  };
  const answer = answerOf(dialog);
  element("settle-title").focus();
  return answer;
}
