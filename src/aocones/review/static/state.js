// All that the page knows. It is replaced as a whole, and never changed in place.
// Places are x, y in the image's pixels, whose centres lie on integers. Bounds are left, top, right and bottom.

// What is forgotten on going to another image.
export const FRESH_IMAGE = Object.freeze({
  window: null, // The name of the sample window that is being worked on.
  difference: null, // The number of the difference that an adjudicator is looking at.
  doubtful: -1, // The rank of the doubtful cone that was last gone to.
  near: null, // Where the last edit was made.
  marker: null, // A marked place. The buttons act on it.
  keysUseMarker: false, // Otherwise they act under the mouse.
  outline: [],
  held: null, // A cone that is picked up, to be put down elsewhere.
  picture: "own",
  captions: {}, // Of the other tiles and visits that were looked up, by their pictures' names.
  side: null, // Which grader's marks an adjudicator is looking at.
  pictureError: "",
});

export let state = Object.freeze({
  ...FRESH_IMAGE,
  role: null,
  sitting: "", // Names this start of the server.
  images: [],
  code: null, // Of the open image.
  problem: "", // Why the server cannot be reached, or cannot save.

  // The server's latest answers about an image, each with its `code` and the `address` that was asked.
  about: null,
  facts: null,
  marks: null,

  outbox: [], // Edits that are not saved yet, from the oldest.
  landed: [], // Edits that are saved, and that `marks` do not show yet.
  refusals: [],
  trail: [], // The edits since the grader last chose an image, so that Undo can follow them back.

  size: [1, 1], // Of one pane, in the screen's pixels.
  centre: [0, 0],
  zoom: 1,
  fitted: null, // The bounds that fill the pane, until the view is moved.
  pointer: null, // Where the mouse is, if it is over a picture.
  pane: 0, // The pane that it was last over.
  beside: null, // The picture in the second pane.
  levels: {}, // Brightness and contrast, for each kind of picture.
  showMarks: true,
  showTint: true,
  showCells: false,

  isDrawn: false, // Whether the panes show all that they should.
  isSeen: false, // Whether the image or window has been on show for long enough to be judged.
  message: null,
});

const watchers = new Set();

export function update(changes) {
  const changed = Object.keys(changes).filter((name) => state[name] !== changes[name]);
  if (!changed.length) return;
  state = Object.freeze({ ...state, ...changes });
  for (const { names, react } of [...watchers]) if (changed.some((name) => names.includes(name))) react();
}

// Calls `react` whenever one of the named parts has changed. Returns a function that ends that.
export function watch(names, react) {
  const watcher = { names, react };
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

export const until = (isTrue) => new Promise((done) => {
  if (isTrue()) return done();
  const stop = watch(Object.keys(state), () => isTrue() && stop() && done());
});

export const tell = (text, isError = false) => update({ message: text ? { text, isError } : null });
export const complain = (error) => tell(error.message, true);

export const imageOf = (code) => state.images.find((image) => image.code === code);
export const openImage = () => imageOf(state.code);

// The answer of that name, if it is about the open image.
export const loaded = (name) => (state[name]?.code === state.code && !state[name].error ? state[name] : null);
export const openWindow = () => loaded("facts")?.windows.find(({ name }) => name === state.window);

// The figures of the open window, or of the image if no window is open.
export const figures = () => (loaded("facts")?.window === state.window ? state.facts : null);
export const ofOpenImage = (entries) => entries.filter(({ code }) => code === state.code);
export const isFinished = ({ review }) => review === "accepted" || review === "rejected";
