// One plane of one labelling, on a canvas. Lengths are in units of a voxel's shortest side.

const OPACITY_ALONE = 0.8;
const CROSSHAIR_GAP = 9;
const FONT_SIZE = 12;
const NAMING_STEP = 3; // Names are placed on every third pixel, which is nine times as quick.
const FEWEST_NAMED_PIXELS = 40;

// What each plane last read of each source. Zooming, and moving within a plane, then read nothing.
const lastSlices = new Map(data.planes.map((plane) => [plane, new Map()]));

function sliceOf(source, plane, at) {
  const last = lastSlices.get(plane);
  if (last.get(source)?.at !== at) last.set(source, { at, slice: source.slice(plane, at) });
  return last.get(source).slice;
}

class SliceView {
  constructor(canvas, plane, labelling, state) {
    Object.assign(this, { canvas, plane, labelling, state });
    this.signs = [plane.is_mirrored ? -1 : 1, 1];
    this.axes = [plane.across, plane.down];
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  // Screen pixels to a voxel, across and down. Across is negative in a mirrored plane.
  get scales() {
    const fit = Math.min(...this.size.map((side, way) => side / this.state.span[this.axes[way]]));
    return this.axes.map((axis, way) => this.signs[way] * fit * data.sides[axis]);
  }

  // A position has a fraction: the voxel at index 0 reaches from 0 to 1.
  onScreen(position) {
    const { scales, size } = this;
    return this.axes.map((axis, way) => size[way] / 2 + (position[axis] - this.state.centre[axis]) * scales[way]);
  }

  positionOf([x, y]) {
    const { scales, size } = this;
    const box = this.canvas.getBoundingClientRect();
    const offsets = [x - box.x, y - box.y];
    const position = this.state.index.map((at) => at + 0.5);
    this.axes.forEach((axis, way) => {
      position[axis] = this.state.centre[axis] + (offsets[way] - size[way] / 2) / scales[way];
    });
    return position;
  }

  draw() {
    const { canvas } = this;
    const [width, height] = this.size;
    if (!width || !height) return;
    const density = Math.min(devicePixelRatio, 2);
    canvas.width = Math.round(width * density);
    canvas.height = Math.round(height * density);
    const context = canvas.getContext("2d");
    context.scale(density, density);
    if (scan) this.drawScan(context);
    const cells = this.cellsOnScreen(width, height);
    const labels = this.drawLabels(context, cells, width, height);
    this.drawCrosshair(context, width, height);
    this.drawTexts(context, labels, width, height);
  }

  sliceOf(source) {
    return sliceOf(source, this.plane, this.state.index[this.plane.fixed]);
  }

  drawScan(context) {
    const picture = this.sliceOf(scan);
    const [across, down] = this.axes;
    context.save();
    context.translate(...this.onScreen([0, 0, 0]));
    context.scale(...this.scales);
    context.rect(0, 0, data.shape[across], data.shape[down]);
    context.clip();
    // A kept voxel lies in the middle of those that it stands for.
    const [wide, tall] = [scan.steps[across], scan.steps[down]];
    context.drawImage(picture, (1 - wide) / 2, (1 - tall) / 2, picture.width * wide, picture.height * tall);
    context.restore();
  }

  // For each screen pixel, its voxel's place in the slice, or -1 outside the volume.
  cellsOnScreen(width, height) {
    const { scales } = this;
    const corner = this.onScreen([0, 0, 0]);
    const [columns, rows] = [width, height].map((length, way) => Int32Array.from({ length }, (_, pixel) => {
      const at = Math.floor((pixel + 0.5 - corner[way]) / scales[way]);
      return at < data.shape[this.axes[way]] ? at : -1;
    }));
    const cells = new Int32Array(width * height);
    const stride = data.shape[this.plane.across];
    for (let y = 0, pixel = 0; y < height; y++) {
      for (let x = 0; x < width; x++) cells[pixel++] = rows[y] < 0 || columns[x] < 0 ? -1 : rows[y] * stride + columns[x];
    }
    return cells;
  }

  // Returns the label in focus at each screen pixel, or -1.
  drawLabels(context, cells, width, height) {
    const { labelling, state } = this;
    const [first, second = first] = labellings;
    const [keys, firstKeys, secondKeys] = [labelling, first, second].map((each) => this.sliceOf(each));
    const labels = new Int32Array(cells.length).fill(-1);
    const kinds = new Int32Array(cells.length).fill(-1); // a rim runs between unequal kinds
    const marked = new Uint8Array(cells.length);
    for (let pixel = 0; pixel < cells.length; pixel++) {
      const cell = cells[pixel];
      if (cell < 0) continue;
      const label = labelling.labelOfKey[keys[cell]];
      const before = first.labelOfKey[firstKeys[cell]];
      const after = second.labelOfKey[secondKeys[cell]];
      if (state.isMarked) marked[pixel] = state.isMarked(firstKeys[cell], before, after);
      const inFocus = state.label === null ? isDrawn(label) : label === state.label;
      const isChanged = before !== (labelling === first ? after : label);
      if (!inFocus || (state.onlyChanged && !isChanged)) continue;
      labels[pixel] = label;
      kinds[pixel] = labelling.hasInstances ? keys[cell] : label;
    }
    const alpha = Math.round(255 * (scan ? state.blend : OPACITY_ALONE));
    const fills = data.labels.map(({ colour }) => rgba(colour, alpha));
    const rims = data.labels.map(({ colour }) => rgba(colour, Math.min(4 * alpha, 255)));
    const image = new ImageData(width, height);
    const pixels = new Int32Array(image.data.buffer);
    const isRim = (values, at) => values[at - 1] !== values[at] || values[at + 1] !== values[at]
      || values[at - width] !== values[at] || values[at + width] !== values[at];
    for (let at = width; at < pixels.length - width; at++) {
      if ((at + 1) % width < 2) continue; // The ends of rows have no neighbour on one side.
      // The mark goes outside its pixels, so that even one keeps its colour.
      if (!marked[at] && isRim(marked, at)) pixels[at] = WHITE;
      else if (labels[at] >= 0) pixels[at] = (isRim(kinds, at) ? rims : fills)[labels[at]];
    }
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(layer, 0, 0);
    return labels;
  }

  drawCrosshair(context, width, height) {
    const [x, y] = this.onScreen(this.state.index.map((at) => at + 0.5));
    context.beginPath();
    for (const [fromX, fromY, toX, toY] of [
      [0, y, x - CROSSHAIR_GAP, y], [x + CROSSHAIR_GAP, y, width, y],
      [x, 0, x, y - CROSSHAIR_GAP], [x, y + CROSSHAIR_GAP, x, height],
    ]) {
      context.moveTo(fromX, fromY);
      context.lineTo(toX, toY);
    }
    context.strokeStyle = "#ffd86699";
    context.stroke();
  }

  drawTexts(context, labels, width, height) {
    Object.assign(context, {
      font: `${FONT_SIZE}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle",
      strokeStyle: "black", lineWidth: 2.5, lineJoin: "round",
    });
    const reachOf = (text) => context.measureText(text).width / 2;
    const taken = [];
    const write = (text, x, y, colour) => {
      context.fillStyle = colour;
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
      taken.push({ x, y, reach: reachOf(text) });
    };
    const inset = FONT_SIZE;
    const middles = [[width / 2, inset], [width - inset, height / 2], [width / 2, height - inset], [inset, height / 2]];
    [...this.plane.sides].forEach((letter, side) => write(letter, ...middles[side], "#ffd866"));
    const { title } = this.canvas.dataset;
    write(title, reachOf(title) + inset / 2, inset, "#ffd866");
    if (!this.state.hasNames) return;
    const [crossX, crossY] = this.onScreen(this.state.index.map((at) => at + 0.5));
    taken.push({ x: crossX, y: crossY, reach: CROSSHAIR_GAP });
    for (const { label, x, y } of deepestPixels(labels, width, height)) {
      const { name, tag } = data.labels[label];
      const half = Math.round(reachOf(name));
      const fits = x >= half && x + half < width
        && labels.subarray(y * width + x - half, y * width + x + half).every((each) => each === label);
      const text = fits ? name : tag;
      const reach = reachOf(text);
      // Beside its label, a name must not lie on another.
      const beside = [x + 2 * reach, x - 2 * reach].filter((shifted) => labels[y * width + Math.round(shifted)] < 0);
      const free = [x, ...beside].find((shifted) => taken.every(
        (other) => Math.abs(shifted - other.x) >= reach + other.reach || Math.abs(y - other.y) >= FONT_SIZE - 2));
      if (free !== undefined) write(text, free, y, "white");
    }
  }
}

// The pixel of each label that lies in the middle of its largest square, the largest label first.
function deepestPixels(labels, width, height) {
  const found = new Map();
  const step = NAMING_STEP;
  const squares = new Int16Array(labels.length); // the side of the largest that ends at each pixel
  for (let y = step; y < height; y += step) {
    for (let x = step; x < width; x += step) {
      const at = y * width + x;
      const label = labels[at];
      if (label < 0) continue;
      const before = (offset) => (labels[at - offset] === label ? squares[at - offset] : 0);
      const side = squares[at] = 1 + Math.min(before(step), before(step * width), before(step * width + step));
      if (!found.has(label)) found.set(label, { label, side: 0, area: 0 });
      const best = found.get(label);
      best.area += step * step;
      const back = Math.floor((side - 1) * step / 2);
      if (side > best.side) Object.assign(best, { side, x: x - back, y: y - back });
    }
  }
  return [...found.values()].filter(({ area }) => area >= FEWEST_NAMED_PIXELS).sort((a, b) => b.area - a.area);
}
