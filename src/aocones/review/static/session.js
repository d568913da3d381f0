// The queue, the open image and its edits. The server holds every figure; this only shows them.

export const element = (id) => document.getElementById(id);
const figure = (value, digits = 0) => value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "–";
export const percent = (share) => (share < 0.01 ? "under 1%" : `${figure(100 * share)}%`);
let hiding;

export function tell(text, isError = false) {
  Object.assign(element("message"), { textContent: text, hidden: !text, className: isError ? "error" : "" });
  clearTimeout(hiding);
  hiding = setTimeout(() => { element("message").hidden = true; }, isError ? 12000 : 3000);
}

export async function ask(address, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : {};
  const response = await fetch(address, options).catch(() => { throw new Error("the server has stopped; run aocones review again"); });
  const answer = await response.json().catch(() => ({ error: "open the address that aocones review printed last" }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { isStale: response.status === 409 });
  return answer;
}

export class Session {
  index = -1;
  paired = false;
  showCells = false;
  unsaved = 0;
  #turn = Promise.resolve();
  #stales = 0;
  #conesAsked = 0;
  #rank = -1;

  constructor(viewer) {
    this.viewer = viewer;
  }

  async start() {
    const { grader, images } = await ask("api/queue");
    this.images = images;
    element("grader").textContent = `grader: ${grader}`;
    images.forEach((image, index) => {
      image.row = Object.assign(document.createElement("li"), { title: image.name, onclick: () => this.open(index) });
      image.row.append(Object.assign(document.createElement("div"), { textContent: image.name }), document.createElement("small"));
      element("queue").append(image.row);
      this.#showReview(image);
    });
    const asked = location.hash && Number(location.hash.slice(1));
    await this.open(images[asked] ? asked : Math.max(0, images.findIndex((image) => !this.#isDone(image))));
  }

  // Everything that changes the state takes its turn, so that an edit always lands on the image it was made on.
  #inTurn(work) {
    this.#turn = this.#turn.then(work).catch((error) => tell(error.message, true));
    return this.#turn;
  }

  open(index) {
    const image = this.images[index];
    if (!image) return tell("No more images that way");
    this.images[this.index]?.row.removeAttribute("aria-current");
    image.row.setAttribute("aria-current", "true");
    image.row.scrollIntoView({ block: "nearest" });
    [this.index, this.paired, this.#rank] = [index, false, -1];
    history.replaceState(null, "", `#${index}`);
    Object.assign(element("reason"), { textContent: image.reason, title: image.reason });
    element("name").textContent = image.name;
    element("saved").textContent = "";
    tell("");
    this.viewer.open(image.width, image.height);
    return this.#inTurn(async () => this.#show(index, await ask(`api/${index}/state`)));
  }

  // An image's state, once the edits that are on their way have landed.
  async savedState(index) {
    if (this.unsaved || !this.images[index].state) await this.#turn;
    return this.images[index].state;
  }

  edit(edit, index = this.index) {
    const [near, stales] = [this.viewer.cursor, this.#stales];
    let isSaved = false;
    this.unsaved++;
    element("saved").textContent = "Saving…";
    return this.#inTurn(async () => {
      try {
        if (stales !== this.#stales) throw new Error("this image was edited in another window");
        const state = await ask(`api/${index}/edit`, { revision: this.images[index].state.revision, edit, near });
        isSaved = true;
        await this.#show(index, state);
      } catch (error) {
        tell(`${isSaved ? "Saved, but" : "Not saved:"} ${error.message}`, true);
        if (error.isStale) this.#stales++;
        if (!isSaved) await ask(`api/${index}/state`).then((state) => this.#show(index, state), () => {});
      } finally {
        if (!--this.unsaved) element("saved").textContent = isSaved ? "✓ Saved" : "Not saved";
      }
    }).then(() => isSaved);
  }

  async finish(edit, index = this.index) {
    if (!await this.edit(edit, index) || index !== this.index) return;
    const next = [...this.images.keys()].map((step) => (index + step) % this.images.length).find((at) => !this.#isDone(this.images[at]));
    if (next !== undefined) await this.open(next);
    else await this.updateTables("Every image is done, and the tables are up to date");
  }

  updateTables(done = "The tables and the report are up to date") {
    tell("Updating the tables…");
    return this.#inTurn(() => ask("api/tables", {}).then(() => tell(done)));
  }

  async nextDoubtful() {
    const { rank, at, total } = await ask(`api/${this.index}/doubtful?after=${this.#rank}`);
    this.#rank = rank ?? -1;
    tell(at ? `Doubtful cone ${rank + 1} of ${total}` : "No more doubtful cones");
    if (!at) return;
    Object.assign(this.viewer, { cursor: at, showCursor: true });
    this.viewer.lookAt(at, Math.max(this.viewer.zoom, 45 / this.viewer.coneSize));
  }

  togglePaired() {
    if (!this.images[this.index].state?.hasPair) return tell("This image has no paired image");
    this.paired = !this.paired;
    tell(this.paired ? "Paired image" : "");
    this.viewer.redraw();
  }

  async loadCones() {
    const { viewer } = this;
    const [asked, conesAreOfMove] = [++this.#conesAsked, viewer.moves];
    const [left, top, right, bottom] = viewer.bounds.map((edge, at) => edge + (at < 2 ? -3 : 3) * viewer.coneSize);
    const query = new URLSearchParams({ left, top, right, bottom, cells: this.showCells });
    const index = this.index;
    const { cones, edges } = await ask(`api/${index}/cones?${query}`);
    if (asked !== this.#conesAsked || index !== this.index) return;
    Object.assign(viewer, { cones: cones ?? [], edges, isCrowded: !cones, conesAreOfMove });
    element("place").textContent = cones ? "" : "Zoom in to see and edit the cones";
    viewer.redraw();
  }

  #isDone(image) {
    return ["accepted", "rejected"].includes(image.review);
  }

  #showReview(image) {
    const label = image.review || image.status;
    Object.assign(image.row.lastChild, { textContent: label.replaceAll("_", " "), className: label });
  }

  async #show(index, state) {
    const image = Object.assign(this.images[index], { state, review: state.review });
    this.#showReview(image);
    element("progress").textContent = `${this.images.filter((each) => this.#isDone(each)).length} of ${this.images.length} done; least certain first`;
    if (index !== this.index) return;
    element("count").textContent = figure(state.count);
    element("density").textContent = figure(state.density);
    element("dark").textContent = state.dark === null ? "–" : `${figure(100 * state.dark, 1)}%`;
    for (const part of document.querySelectorAll(".of-pairs")) part.hidden = !state.hasClasses;
    element("gradable").textContent = `${figure(100 * state.gradable)}%`;
    Object.assign(element("opened"), {
      hidden: !state.opened,
      textContent: `You made ${percent(state.opened)} of the image gradable where the model marked no cones. It counts as empty, as if its cones were lost, until you add them.`,
    });
    element("spacing").textContent = `${figure(state.spacing, 2)} ${state.spacingUnit}`;
    element("spacing-name").textContent = state.spacingIsLocal ? "Spacing nearby" : "Spacing";
    this.viewer.coneSize = state.coneSize;
    this.viewer.tileAddress = (level, column, row) =>
      `api/${index}/tile?${new URLSearchParams({ level, column, row, paired: this.paired, areas: state.areasVersion })}`;
    this.viewer.redraw();
    await this.loadCones();
  }
}
