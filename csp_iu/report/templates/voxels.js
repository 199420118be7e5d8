// The volume's data, looked up by voxel. An index has a number for each axis; a point is the
// X,Y,Z that users see.

const AXES = [0, 1, 2];

const pointOf = (index) => data.origin.map(
  (start, at) => AXES.reduce((sum, axis) => sum + index[axis] * data.steps[axis][at], start));
const indexOf = (point) => data.steps.map(
  (step) => AXES.reduce((sum, at) => sum + (point[at] - data.origin[at]) * step[at], 0));
const isInside = (index) => AXES.every((axis) => index[axis] >= 0 && index[axis] < data.shape[axis]);
const isDrawn = (label) => label >= 0 && label !== data.background;

// Stays as runs, so that its memory does not grow with the number of voxels.
class Labelling {
  constructor(sent) {
    Object.assign(this, sent);
    [, this.height, this.width] = data.shape.map((size) => Math.ceil(size / this.step));
    let end = 0;
    this.ends = Float64Array.from(this.lengths, (length) => (end += length));
    this.run = 0;
  }

  keyAt(index) {
    const { ends, step } = this;
    const line = Math.floor(index[0] / step) * this.height + Math.floor(index[1] / step);
    const cell = line * this.width + Math.floor(index[2] / step);
    // Slices are read in order, so the run is seldom far beyond the last one found.
    let low = this.run > 0 && ends[this.run - 1] <= cell ? this.run : 0;
    let high = low;
    for (let stride = 1; ends[high] <= cell; stride *= 2) {
      low = high + 1;
      high = Math.min(high + stride, ends.length - 1);
    }
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle] <= cell) low = middle + 1;
      else high = middle;
    }
    this.run = low;
    return this.keys[low];
  }

  labelAt(index) {
    return this.labelOfKey[this.keyAt(index)];
  }

  // The key of each voxel of a slice, row by row.
  slice({ fixed, down, across }, at) {
    const keys = new Int32Array(data.shape[down] * data.shape[across]);
    const index = [0, 0, 0];
    index[fixed] = at;
    let cell = 0;
    for (index[down] = 0; index[down] < data.shape[down]; index[down]++) {
      for (index[across] = 0; index[across] < data.shape[across]; index[across]++) {
        keys[cell++] = this.keyAt(index);
      }
    }
    return keys;
  }
}

class Scan {
  static async load({ url, ...layout }) {
    const picture = new Image();
    picture.src = url;
    await picture.decode();
    const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
    context.drawImage(picture, 0, 0);
    const tiles = context.getImageData(0, 0, picture.width, picture.height);
    return Object.assign(new Scan(), layout, { pixels: new Int32Array(tiles.data.buffer) });
  }

  // A canvas of the reduced slice that is nearest to this one.
  slice({ fixed, down, across }, at) {
    const { shape, columns } = this;
    const image = new ImageData(shape[across], shape[down]);
    const pixels = new Int32Array(image.data.buffer);
    const index = [0, 0, 0];
    index[fixed] = Math.min(Math.round(at / this.steps[fixed]), shape[fixed] - 1);
    let cell = 0;
    for (index[down] = 0; index[down] < shape[down]; index[down]++) {
      for (index[across] = 0; index[across] < shape[across]; index[across]++) {
        const y = Math.floor(index[0] / columns) * shape[1] + index[1];
        const x = (index[0] % columns) * shape[2] + index[2];
        pixels[cell++] = this.pixels[y * columns * shape[2] + x];
      }
    }
    const canvas = new OffscreenCanvas(image.width, image.height);
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }
}

const labellings = data.labellings.map((sent) => new Labelling(sent));
const scan = data.scan && await Scan.load(data.scan);
