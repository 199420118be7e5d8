// The picture. Each frame looks up a region for each screen pixel, so outlines stay thin at any
// zoom. Points are in pixels of the full image.

const LARGEST_PIXEL = 48; // in screen pixels
const REVEALED_SHARE = 1 / 8; // of the canvas, which leaves the surroundings in view
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const regionCount = data.historyCount ?? data.plan.length;
const BLACK = rgba([0, 0, 0], 255);
const VEIL = rgba([20, 22, 26], 170);
const HAIRLINE = rgba([30, 30, 30], 150);

// Each pixel's region, as runs along the rows. A huge scene keeps only every `step`-th pixel.
class RegionMap {
  constructor({ width, step, lengths, regions }) {
    Object.assign(this, { step, lengths, regions, columns: Math.ceil(width / step) });
    let end = 0;
    this.ends = Float64Array.from(lengths, (length) => (end += length));
  }

  cellAt(x, y) {
    return Math.floor(y / this.step) * this.columns + Math.floor(x / this.step);
  }

  runAt(cell) {
    let [low, high] = [0, this.ends.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] <= cell) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  // Call `visit` with the first and the last pixel of each run of the marked regions.
  eachEnd(marked, visit) {
    const { ends, lengths, regions, columns, step } = this;
    regions.forEach((region, run) => {
      if (!marked[region]) return;
      for (const cell of [ends[run] - lengths[run], ends[run] - 1]) {
        visit((cell % columns) * step, Math.floor(cell / columns) * step);
      }
    });
  }
}

class Viewer {
  constructor(state, onSelect, canvas = byId("view")) {
    const { width, height, photoStep } = data.picture;
    Object.assign(this, { width, height, photoStep, state, onSelect, map: new RegionMap(data.picture) });
    this.canvas = canvas;
    this.photo = byId("photo");
    this.layer = document.createElement("canvas");
    this.zoom = 1;
    this.centre = [this.width / 2, this.height / 2];
    this.cursor = this.centre.map(Math.floor);
    this.canvas.style.aspectRatio = `${this.width} / ${this.height}`;
    new ResizeObserver(() => this.update()).observe(this.canvas);
    this.listenToPointer();
    this.listenToKeys();
  }

  // Screen pixels for each pixel of the picture, when all of it shows.
  get fit() {
    return Math.min(this.canvas.clientWidth / this.width, this.canvas.clientHeight / this.height);
  }

  regionAt([x, y]) {
    const inside = x >= 0 && y >= 0 && x < this.width && y < this.height;
    return inside ? this.map.regions[this.map.runAt(this.map.cellAt(x, y))] : -1;
  }

  pointOf([x, y]) {
    const box = this.canvas.getBoundingClientRect();
    const offsets = [x - box.x - box.width / 2, y - box.y - box.height / 2];
    return offsets.map((offset, axis) => this.centre[axis] + offset / (this.fit * this.zoom));
  }

  moveTo(centre, zoom = this.zoom) {
    this.zoom = this.allowed(zoom);
    const screen = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.centre = [this.width, this.height].map((side, axis) => {
      const half = Math.min(screen[axis] / (this.fit * this.zoom), side) / 2;
      return clamp(centre[axis], half, side - half);
    });
    this.canvas.classList.toggle("zoomed", this.zoom > 1);
    this.update();
  }

  allowed(zoom) {
    return clamp(zoom, 1, Math.max(LARGEST_PIXEL / this.fit, 1));
  }

  zoomBy(factor, fixed = this.centre) {
    const zoom = this.allowed(this.zoom * factor);
    this.moveTo(fixed.map((at, axis) => at + (this.centre[axis] - at) * this.zoom / zoom), zoom);
  }

  // Bring regions into view. `at` is a pixel to show as well, and to walk on from.
  reveal(regions, at) {
    const wanted = new Uint8Array(regionCount);
    for (const region of regions) wanted[region] = 1;
    let [left, top, right, bottom] = [Infinity, Infinity, -1, -1];
    const include = (x, y) => {
      left = Math.min(left, x); right = Math.max(right, x + 1);
      top = Math.min(top, y); bottom = Math.max(bottom, y + 1);
      this.cursor = [x, y];
    };
    this.map.eachEnd(wanted, include);
    if (at) include(...at);
    if (right < 0) return;
    const filling = Math.min(this.width / (right - left), this.height / (bottom - top));
    this.moveTo([(left + right) / 2, (top + bottom) / 2], filling * REVEALED_SHARE);
    this.canvas.scrollIntoView({ block: "nearest" });
  }

  selectAt(point) {
    if (this.regionAt(point) >= 0) this.cursor = point.map(Math.floor);
    this.onSelect(this.regionAt(point));
  }

  listenToPointer() {
    const { canvas } = this;
    listenToGestures(canvas, {
      hover: (pixel) => {
        const point = pixel && this.pointOf(pixel);
        const region = point ? this.regionAt(point) : -1;
        byId("pointer").textContent =
          region < 0 ? "" : `${labelName(this.state.shown[region])} at ${point.map(Math.floor)}`;
      },
      tap: (pixel) => this.selectAt(this.pointOf(pixel)),
      drag: (from, to) => this.moveTo(
        this.centre.map((at, axis) => at + (from[axis] - to[axis]) / (this.fit * this.zoom))),
      pinch: (factor, pixel) => this.zoomBy(factor, this.pointOf(pixel)),
    });
    canvas.addEventListener("wheel", (event) => {
      // With nothing to zoom out of, the wheel scrolls the page.
      if (event.deltaY >= 0 && this.zoom === 1) return;
      event.preventDefault();
      this.zoomBy(wheelZoom(event), this.pointOf(pointIn(event)));
    }, { passive: false });
  }

  listenToKeys() {
    const zoomIn = () => this.zoomBy(ZOOM_STEP, this.cursor);
    const zoomOut = () => this.zoomBy(1 / ZOOM_STEP);
    const showAll = () => this.moveTo(this.centre, 1);
    byId("zoom-in").onclick = zoomIn;
    byId("zoom-out").onclick = zoomOut;
    byId("zoom-fit").onclick = showAll;
    const actions = { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: showAll };
    this.canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in ARROWS) this.walk(...ARROWS[event.key]);
      else if (event.key in actions) actions[event.key]();
      else return;
      event.preventDefault();
    };
  }

  // Select the next region in a direction.
  walk(across, down) {
    for (let [x, y] = this.cursor; x >= 0 && y >= 0 && x < this.width && y < this.height; x += across, y += down) {
      const region = this.regionAt([x, y]);
      if (region >= 0 && region !== this.state.selected) {
        this.selectAt([x, y]);
        return this.moveTo(this.cursor);
      }
    }
  }

  update() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw() {
    const { canvas, layer } = this;
    const density = Math.min(devicePixelRatio, 2);
    const width = canvas.width = layer.width = Math.round(canvas.clientWidth * density);
    const height = canvas.height = layer.height = Math.round(canvas.clientHeight * density);
    if (!width || !height) return;
    const scale = this.fit * this.zoom * density;
    const left = width / 2 - this.centre[0] * scale;
    const top = height / 2 - this.centre[1] * scale;
    const context = canvas.getContext("2d");
    if (this.photo) this.drawPhoto(context, left, top, scale, density);
    const image = new ImageData(width, height);
    const slots = this.slotsOnScreen(width, height, left, top, scale);
    this.paint(new Int32Array(image.data.buffer), slots, width, Math.round(2 * density));
    layer.getContext("2d").putImageData(image, 0, 0);
    context.drawImage(layer, 0, 0);
  }

  drawPhoto(context, left, top, scale, density) {
    const side = this.photoStep * scale;
    const shift = (scale - side) / 2; // A kept pixel lies in the middle of those that it stands for.
    context.imageSmoothingEnabled = scale < 5 * density || this.photoStep > 1;
    context.drawImage(this.photo, left + shift, top + shift, this.photo.naturalWidth * side, this.photo.naturalHeight * side);
  }

  // Each screen pixel's region plus one, so that slot 0 is "no region".
  slotsOnScreen(width, height, left, top, scale) {
    const { map } = this;
    const slots = new Int32Array(width * height);
    const columns = Int32Array.from({ length: width }, (_, x) => Math.floor((x + 0.5 - left) / scale));
    for (let y = 0; y < height; y++) {
      const row = Math.floor((y + 0.5 - top) / scale);
      if (row < 0 || row >= this.height) continue;
      let run = map.runAt(map.cellAt(0, row));
      for (let x = 0; x < width; x++) {
        if (columns[x] < 0 || columns[x] >= this.width) continue;
        const cell = map.cellAt(columns[x], row);
        while (map.ends[run] <= cell) run++;
        slots[y * width + x] = map.regions[run] + 1;
      }
    }
    return slots;
  }

  paint(pixels, slots, width, thickness) {
    const { shown, inFocus, selected, borders, blend } = this.state;
    const alpha = this.photo ? Math.round(255 * blend) : 255;
    const fills = new Int32Array(regionCount + 1);
    const rims = new Int32Array(regionCount + 1);
    const kinds = new Int32Array(regionCount + 1); // a rim runs between unequal kinds
    for (let region = 0; region < regionCount; region++) {
      const colour = data.labels[shown[region]]?.colour ?? [128, 128, 128];
      const lit = inFocus(region);
      fills[region + 1] = lit ? rgba(colour, alpha) : VEIL;
      rims[region + 1] = lit ? rgba(colour, Math.min(4 * alpha, 255)) : VEIL;
      kinds[region + 1] = lit ? shown[region] + 2 : -1;
    }
    const last = slots.length - 1;
    const slotAt = (at, own) => (at < 0 || at > last ? own : slots[at]);
    const chosen = selected < 0 ? -1 : selected + 1;
    const reach = thickness * width;
    for (let at = 0; at <= last; at++) {
      const own = slots[at];
      const x = at % width;
      const east = x + 1 < width ? slots[at + 1] : own;
      const south = slotAt(at + width, own);
      const west = x > 0 ? slots[at - 1] : own;
      const north = slotAt(at - width, own);
      let pixel = fills[own];
      if (east !== own || south !== own || west !== own || north !== own) {
        const kind = kinds[own];
        if (kinds[east] !== kind || kinds[south] !== kind || kinds[west] !== kind || kinds[north] !== kind) pixel = rims[own];
        if (borders && own && (east !== own || south !== own)) pixel = HAIRLINE;
      }
      if (chosen > 0) {
        // White within and black without shows on any colour.
        const near = (slotAt(at - reach, own) === chosen) + (slotAt(at + reach, own) === chosen)
          + ((x >= thickness ? slots[at - thickness] : own) === chosen)
          + ((x + thickness < width ? slots[at + thickness] : own) === chosen);
        if (own === chosen ? near < 4 : near > 0) pixel = own === chosen ? WHITE : BLACK;
      }
      pixels[at] = pixel;
    }
  }
}
