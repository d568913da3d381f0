export const element = (id) => document.getElementById(id);

// Text is only ever given as text, since file names and reasons come from people.
export function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Shows an element with this text, or hides it if there is none.
export const showText = (id, text) => Object.assign(element(id), { textContent: text || "", hidden: !text });
