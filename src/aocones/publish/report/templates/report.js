"use strict";

const FLICKER_MS = 500;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Searching, sorting and unfolding

/** Of a table's rows that match its search, only the first are shown until the reader asks for all. */
function fold(list) {
  const button = document.querySelector(`[data-unfolds="${list.id}"]`);
  if (!button) return;
  const rows = [...list.tBodies].filter((row) => !row.hidden);
  const shown = Number(button.dataset.firstRows);
  rows.forEach((row, at) => row.classList.toggle("folded", at >= shown));
  button.hidden = rows.length <= shown;
  button.textContent = `Show all ${rows.length.toLocaleString("en")} rows`;
}

function search(input) {
  const list = document.getElementById(input.dataset.searches);
  const items = [...(list.tBodies ?? list.children)];
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  // A word must begin where one does, or "OS" would find every loss.
  const patterns = words.map((word) => new RegExp(`(?<![a-z])${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`));
  for (const item of items) {
    // Cells are read one by one, or the end of one and the start of the next would make a word.
    item.words ??= all("td, summary > *, .name", item).map((part) => part.textContent).join(" ").toLowerCase();
    item.hidden = !patterns.every((pattern) => pattern.test(item.words));
  }
  const found = items.filter((item) => !item.hidden).length;
  input.nextElementSibling.value = words.length ? `${found} of ${items.length} match` : "";
  input.parentElement.classList.toggle("in-use", words.length > 0);
  fold(list);
}

function sort(heading) {
  const table = heading.closest("table");
  const way = heading.ariaSort === "ascending" ? -1 : 1;
  const column = all("th", table).indexOf(heading);
  const { compare } = new Intl.Collator("en", { numeric: true });
  const rows = [...table.tBodies].map((row) => {
    const cell = row.querySelectorAll("td")[column];
    return { row, text: cell.textContent, order: Number(cell.dataset.order) };
  });
  // Cells with no value come last either way.
  const isBlank = ({ text, order }) => (heading.matches(".number") ? Number.isNaN(order) : !text);
  rows.sort((a, b) => isBlank(a) - isBlank(b) || way * (a.order - b.order || compare(a.text, b.text)));
  table.append(...rows.map(({ row }) => row));
  for (const each of all("th", table)) each.ariaSort = null;
  heading.ariaSort = way > 0 ? "ascending" : "descending";
  fold(table);
}

function unfold(button) {
  button.dataset.firstRows = Infinity;
  fold(document.getElementById(button.dataset.unfolds));
}

// Plots and pictures

function pickOut(subject) {
  for (const plot of all(".plot:has(select)")) {
    const menu = plot.querySelector("select");
    menu.value = [...menu.options].some((option) => option.value === subject) ? subject : "";
    for (const series of all("[data-subject]", plot)) {
      const isPicked = series.dataset.subject === menu.value;
      series.classList.toggle("picked", isPicked);
      series.classList.toggle("dimmed", Boolean(menu.value) && !isPicked);
      if (isPicked) series.parentNode.append(series);
    }
  }
}

/** Choosing a visit holds it, and so stops the flicker. */
function steerFlicker(figure, control) {
  const [before, after, flickers] = all("input", figure);
  if (control !== flickers) flickers.checked = false;
  clearInterval(figure.timer);
  if (flickers.checked) figure.timer = setInterval(() => ((before.checked ? after : before).checked = true), FLICKER_MS);
}

function enlarge(figure) {
  const dialog = document.querySelector("dialog");
  const place = document.createElement("div");
  place.style.height = `${figure.offsetHeight}px`;
  figure.replaceWith(place);
  dialog.append(figure);
  const putBack = () => {
    place.replaceWith(figure);
    figure.querySelector(".enlarge").focus({ preventScroll: true });
  };
  dialog.addEventListener("close", putBack, { once: true });
  dialog.showModal();
}

// Following a link, and printing

/** What a link leads to may be in a closed eye, or in one that a search has hidden. */
function reveal(address) {
  const target = document.getElementById(address.slice(1));
  const eye = target?.closest(".eye");
  if (!eye) return;
  if (eye.hidden) {
    const input = document.querySelector('[data-searches="eye-list"]');
    input.value = "";
    search(input);
  }
  eye.open = true;
  return target;
}

let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = all("details:not([open])");
  for (const each of openedToPrint) each.open = true;
  for (const picture of document.images) picture.loading = "eager";
});
addEventListener("afterprint", () => openedToPrint.forEach((each) => (each.open = false)));

addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sort(target.parentElement);
  else if (target.matches("[data-unfolds]")) unfold(target);
  else if (target.matches("main .enlarge, main .frame img")) enlarge(target.closest("figure"));
  else if (target.closest('a[href^="#"]')) reveal(target.closest("a").getAttribute("href"));
});
addEventListener("input", ({ target }) => {
  if (target.matches("[data-searches]")) search(target);
  else if (target.matches(".plot select")) pickOut(target.value);
});
// A click on the visit that already shows changes nothing, and must hold it all the same.
addEventListener("click", ({ target }) => target.matches(".flicker input") && steerFlicker(target.closest(".flicker"), target));
reveal(location.hash)?.scrollIntoView();
