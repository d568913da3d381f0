// Draws a tiled image with marks over it. Image coordinates have pixel centres on integers.

const TILE = 512;
const MOST_TILES = 300;
const MOST_ZOOM = 64;
const COLOURS = ["#00ff78", "#ff8200", "#38c8ff", "#3c6eff", "#beffff"];
export const DARK = 3;

export class Viewer {
  cones = [];
  edges = [];
  outline = [];
  cursor = null;
  selected = null;
  showMarks = true;
  coneSize = 10;
  brightness = 1;
  contrast = 1;
  // How often the view has moved, and how often it had when `cones` were asked for.
  moves = 0;
  conesAreOfMove = null;
  #tiles = new Map();
  #drawing = false;

  constructor(canvas, { onMove, onError }) {
    Object.assign(this, { canvas, onMove, onError });
    new ResizeObserver(() => this.#moved()).observe(canvas);
  }

  open(width, height) {
    Object.assign(this, { width, height, cones: [], edges: [], outline: [], selected: null, tileAddress: null });
    this.fit();
  }

  get fittingZoom() {
    return 0.97 * Math.min(this.canvas.clientWidth / this.width, this.canvas.clientHeight / this.height);
  }

  fit() {
    this.cursor = [(this.width - 1) / 2, (this.height - 1) / 2];
    this.lookAt(this.cursor, this.fittingZoom);
  }

  lookAt([x, y], zoom = this.zoom) {
    this.zoom = Math.min(Math.max(zoom, this.fittingZoom / 2), Math.max(MOST_ZOOM, this.fittingZoom));
    this.centre = [Math.min(Math.max(x, 0), this.width), Math.min(Math.max(y, 0), this.height)];
    this.#moved();
  }

  zoomAbout(place, factor) {
    const before = this.zoom;
    this.lookAt(this.centre, before * factor);
    this.lookAt(this.centre.map((value, axis) => place[axis] + (value - place[axis]) * before / this.zoom));
  }

  toImage(x, y) {
    const { clientWidth, clientHeight } = this.canvas;
    return [this.centre[0] + (x - clientWidth / 2) / this.zoom, this.centre[1] + (y - clientHeight / 2) / this.zoom];
  }

  toScreen(x, y) {
    const { clientWidth, clientHeight } = this.canvas;
    return [(x - this.centre[0]) * this.zoom + clientWidth / 2, (y - this.centre[1]) * this.zoom + clientHeight / 2];
  }

  get bounds() {
    return [...this.toImage(0, 0), ...this.toImage(this.canvas.clientWidth, this.canvas.clientHeight)];
  }

  coneNear([x, y], reach) {
    let nearest = null;
    for (const cone of this.showMarks ? this.cones : []) {
      const distance = Math.hypot(cone[1] - x, cone[2] - y);
      if (distance < reach) [nearest, reach] = [cone, distance];
    }
    return nearest;
  }

  redraw() {
    if (this.#drawing || !this.width) return;
    this.#drawing = true;
    this.canvas.setAttribute("aria-busy", true);
    requestAnimationFrame(() => {
      this.#drawing = false;
      this.#draw();
    });
  }

  #moved() {
    if (!this.width) return;
    this.moves++;
    this.redraw();
    this.onMove();
  }

  #draw() {
    const { canvas } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    const pen = canvas.getContext("2d");
    pen.scale(canvas.width / canvas.clientWidth, canvas.height / canvas.clientHeight);
    let isComplete = false;
    if (this.tileAddress) {
      // The whole image at its coarsest lies under the tiles that are still on their way.
      const coarsest = Math.max(0, Math.ceil(Math.log2(Math.max(this.width, this.height) / TILE)));
      const level = Math.min(coarsest, Math.max(0, Math.floor(-Math.log2(this.zoom * devicePixelRatio))));
      pen.imageSmoothingEnabled = this.zoom < 12;
      for (const each of new Set([coarsest, level])) isComplete = this.#drawTiles(pen, each);
      this.#adjustLevels(pen);
    }
    this.#drawMarks(pen);
    canvas.setAttribute("aria-busy", !isComplete || this.conesAreOfMove !== this.moves);
  }

  // The sums of CSS's brightness() and contrast(), done on the pixels because Safari ignores a pen's `filter`.
  #adjustLevels(pen) {
    const { brightness, contrast, canvas: { width, height } } = this;
    if ((brightness === 1 && contrast === 1) || !width || !height) return;
    const levels = Uint8ClampedArray.from({ length: 256 }, (_, level) => (Math.min(255, level * brightness) - 127.5) * contrast + 127.5);
    const picture = pen.getImageData(0, 0, width, height);
    const { data } = picture;
    for (let red = 0; red < data.length; red += 4) {
      data[red] = levels[data[red]];
      data[red + 1] = levels[data[red + 1]];
      data[red + 2] = levels[data[red + 2]];
    }
    pen.putImageData(picture, 0, 0);
  }

  // Draws the tiles in view that have arrived, and says whether all of them have.
  #drawTiles(pen, level) {
    let isComplete = true;
    const side = TILE * 2 ** level;
    const [left, top, right, bottom] = this.bounds;
    for (let row = Math.max(0, Math.floor(top / side)); row * side < Math.min(bottom + 1, this.height); row++) {
      for (let column = Math.max(0, Math.floor(left / side)); column * side < Math.min(right + 1, this.width); column++) {
        const tile = this.#tile(this.tileAddress(level, column, row));
        isComplete &&= tile.complete;
        if (!tile.complete || !tile.naturalWidth) continue;
        const scale = this.zoom * 2 ** level;
        pen.drawImage(tile, ...this.toScreen(column * side - 0.5, row * side - 0.5), tile.width * scale, tile.height * scale);
        this.canvas.dataset.drawn = "yes";
      }
    }
    return isComplete;
  }

  #tile(address) {
    const tile = this.#tiles.get(address) ?? Object.assign(new Image(), {
      onload: () => this.redraw(),
      onerror: () => this.onError(address),
      src: address,
    });
    this.#tiles.delete(address);
    this.#tiles.set(address, tile);
    if (this.#tiles.size > MOST_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
    return tile;
  }

  #drawMarks(pen) {
    const stroke = (colour, width, trace) => {
      pen.beginPath();
      trace();
      Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
    };
    stroke("#ffffffa0", 1, () => this.edges.forEach(([x, y, u, v]) => {
      pen.moveTo(...this.toScreen(x, y));
      pen.lineTo(...this.toScreen(u, v));
    }));
    const radius = Math.min(4.5, Math.max(0.8, 0.11 * this.coneSize * this.zoom));
    for (const [, x, y, kind] of this.showMarks ? this.cones : []) {
      const [u, v] = this.toScreen(x, y);
      pen.fillStyle = COLOURS[kind];
      if (radius < 2) {
        pen.fillRect(u - radius, v - radius, 2 * radius, 2 * radius);
      } else if (kind === DARK) {
        stroke(COLOURS[kind], 2.5, () => pen.arc(u, v, radius + 1, 0, 2 * Math.PI));
      } else {
        stroke("#000000b0", 2, () => pen.arc(u, v, radius, 0, 2 * Math.PI));
        pen.fill();
      }
    }
    if (this.selected) stroke("#fff", 2, () => pen.arc(...this.toScreen(this.selected[1], this.selected[2]), radius + 6, 0, 2 * Math.PI));
    stroke("#ffe14d", 2, () => {
      this.outline.forEach((corner) => pen.lineTo(...this.toScreen(...corner)));
      pen.closePath();
    });
    if (this.showCursor) {
      const [u, v] = this.toScreen(...this.cursor);
      stroke("#ffe14d", 1.5, () => [[1, 0], [0, 1], [-1, 0], [0, -1]].forEach(([x, y]) => {
        pen.moveTo(u + 6 * x, v + 6 * y);
        pen.lineTo(u + 16 * x, v + 16 * y);
      }));
    }
  }
}
