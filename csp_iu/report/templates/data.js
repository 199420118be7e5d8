// The page's data, and the few ways in which it becomes text. Users' text is only ever a text node.

const TYPED_ARRAYS = {
  uint8: Uint8Array, int16: Int16Array, int32: Int32Array,
  float32: Float32Array, float64: Float64Array,
};

// From the first byte of every number, then the second of every number, and so on.
function interleaved(planes, width) {
  const bytes = new Uint8Array(planes.length);
  for (let byte = 0, from = 0; byte < width; byte++) {
    for (let to = byte; to < bytes.length; to += width) bytes[to] = planes[from++];
  }
  return bytes;
}

// Replace each packed array within `value` by a typed array.
async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if ("deflated" in value) {
    const text = atob(value.deflated);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const TypedArray = TYPED_ARRAYS[value.dtype];
    const planes = new Uint8Array(await new Response(stream).arrayBuffer());
    return new TypedArray(interleaved(planes, TypedArray.BYTES_PER_ELEMENT).buffer);
  }
  await Promise.all(Object.keys(value).map(async (key) => {
    value[key] = await unpack(value[key]);
  }));
  return value;
}

const byId = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const data = await unpack(JSON.parse(byId("data").textContent));

const ZOOM_STEP = 1.6;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rgba = ([red, green, blue], alpha) => (alpha << 24) | (blue << 16) | (green << 8) | red;
const WHITE = rgba([255, 255, 255], 255);
const bit = (bits, region) => (bits[region >> 3] >> (7 - (region & 7))) & 1;
const labelName = (label) => data.labels[label]?.name ?? "no label";
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const number = (value) => value.toLocaleString(
  "en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function swatch(label, className = "swatch") {
  const node = element("span", className);
  if (label >= 0) node.style.background = `rgb(${data.labels[label].colour})`;
  return node;
}
