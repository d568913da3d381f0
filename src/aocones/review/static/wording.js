// Numbers and edits in words.

export const figure = (value, digits = 0) =>
  value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "–";
export const percent = (share) => (share < 0.01 ? "under 1%" : `${figure(100 * share)}%`);
export const plural = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const inWords = (status) => status.replaceAll("_", " ");

export function describe({ action, outline, window: name, cone_class: coneClass, difference }) {
  const whole = name ? `the window ${name}` : "the image";
  return {
    add: "adding a cone",
    delete: "deleting a cone",
    move: "moving a cone",
    classify: `calling a cone ${coneClass}`,
    clear: "clearing a region",
    gradable: "making a region gradable",
    ungradable: outline ? "marking a region ungradable" : `rejecting ${whole}`,
    accept: `accepting ${whole}`,
    undo: "undoing",
    redo: "redoing",
    move_window: `moving ${whole}`,
    move_fovea: "moving the foveal centre",
    choose: `settling difference ${difference + 1}`,
  }[action];
}
