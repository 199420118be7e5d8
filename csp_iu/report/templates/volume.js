// The state of a volume's page, and the controls that change it.

const PLACES_AT_ONCE = 50;
const FEWEST_VOXELS_ACROSS = 6;
const WHEEL_STEP = 40; // of a wheel event's pixels, so that a touchpad does not race

// `index` is the crosshair's voxel. Each view shows at least `span` along each axis, round `centre`.
const state = { index: [...data.overview.index], label: null, isMarked: null };
const figures = data.planes.map((plane) => byId(plane.name));
const views = data.planes.flatMap((plane, axis) => [...figures[axis].querySelectorAll("canvas")].map(
  (canvas, number) => new SliceView(canvas, plane, labellings[number], state)));
const toggles = all("[data-labelling]");
const isShown = (number) => toggles[number]?.checked ?? true;
// The coordinate of a point that changes along each axis.
const coordinates = data.steps.map((step) => step.findIndex(Boolean));
let frame = null;

function describe(index) {
  const names = labellings.filter((_, number) => isShown(number)).map((each) => labelName(each.labelAt(index)));
  return `${(new Set(names).size > 1 ? names : names.slice(0, 1)).join(" → ")} at ${pointOf(index)}`;
}

function refresh() {
  state.blend = byId("blend")?.value / 100;
  state.onlyChanged = byId("changed")?.checked;
  state.hasNames = byId("names").checked;
  const point = pointOf(state.index);
  figures.forEach((figure, axis) => {
    const at = point[coordinates[axis]];
    figure.querySelector("input").value = at;
    figure.querySelector("output").value = `${"xyz"[coordinates[axis]]} = ${at}`;
  });
  for (const view of views) view.canvas.hidden = !isShown(labellings.indexOf(view.labelling));
  for (const button of all("[data-label]")) {
    button.setAttribute("aria-pressed", Number(button.dataset.label) === state.label);
  }
  byId("crosshair").textContent = describe(state.index);
  frame ??= requestAnimationFrame(() => {
    frame = null;
    for (const view of views) view.draw();
  });
}

// The views follow the crosshair when it leaves them.
function moveTo(index) {
  state.index = index.map((at, axis) => clamp(at, 0, data.shape[axis] - 1));
  for (const view of views.filter(({ canvas }) => !canvas.hidden)) {
    view.onScreen(state.index.map((at) => at + 0.5)).forEach((pixel, way) => {
      const axis = view.axes[way];
      if (pixel < 0 || pixel > view.size[way]) state.centre[axis] = state.index[axis] + 0.5;
    });
  }
  refresh();
}

function step(axis, by) {
  moveTo(state.index.with(axis, state.index[axis] + by));
}

function showAll() {
  const [first, stop] = data.overview.box;
  state.centre = AXES.map((axis) => (first[axis] + stop[axis]) / 2);
  state.span = AXES.map((axis) => (stop[axis] - first[axis]) * data.sides[axis]);
  refresh();
}

// The `fixed` position, by default the crosshair, stays where it is on the screen.
function zoomBy(factor, fixed = state.index.map((at) => at + 0.5)) {
  const longest = Math.max(...state.span);
  const widest = 2 * Math.max(...AXES.map((axis) => data.shape[axis] * data.sides[axis]));
  const ratio = clamp(longest / factor, FEWEST_VOXELS_ACROSS, widest) / longest;
  state.span = state.span.map((length) => length * ratio);
  state.centre = state.centre.map((at, axis) => fixed[axis] + (at - fixed[axis]) * ratio);
  refresh();
}

// A cube round a voxel, moved and cut so that it lies within the volume.
function closeUp(index, voxels) {
  const cube = Math.cbrt(data.sides.reduce((product, side) => product * side, voxels));
  const width = Math.max(data.closeUp.context * cube, data.closeUp.least);
  state.span = AXES.map((axis) => Math.min(width, data.shape[axis] * data.sides[axis]));
  state.centre = AXES.map((axis) => {
    const half = state.span[axis] / data.sides[axis] / 2;
    return clamp(index[axis] + 0.5, half, data.shape[axis] - half);
  });
  moveTo(index);
}

// A finding's places become buttons a few at a time, since there may be tens of thousands.
class PlaceList {
  constructor(sent, node) {
    Object.assign(this, sent, { node, list: node.querySelector(".places"), more: node.querySelector(".more") });
    this.texts = JSON.parse(new TextDecoder().decode(sent.texts));
    this.more.onclick = () => this.extend();
    this.extend();
  }

  pointAt(number) {
    const point = [...this.points.subarray(3 * number, 3 * number + 3)];
    return point[0] < 0 ? null : point;
  }

  extend() {
    const first = this.list.children.length;
    this.list.append(...this.texts.slice(first, first + PLACES_AT_ONCE).map((text, offset) => {
      const point = this.pointAt(first + offset);
      if (!point) return element("p", "row", text);
      const button = element("button", "row", element("span", "name", text), element("span", "quiet", point));
      button.onclick = () => choose(this, first + offset);
      return button;
    }));
    this.more.hidden = this.list.children.length === this.texts.length;
  }

  buttonAt(number) {
    while (this.list.children.length <= number) this.extend();
    return this.list.children[number];
  }

  // The test for a place's voxels: those of its regions, or else those that changed as it did.
  outlineOf(number) {
    const start = this.regionCounts.subarray(0, number).reduce((sum, count) => sum + count, 0);
    const regions = new Set(this.regions.subarray(start, start + this.regionCounts[number]));
    if (regions.size) {
      const marks = Uint8Array.from(labellings[0].regionOfKey, (region) => regions.has(region));
      return (key) => marks[key];
    }
    const [was, is = was] = labellings.map((each) => each.labelAt(indexOf(this.pointAt(number))));
    return was === is ? null : (_, before, after) => before === was && after === is;
  }
}

const lists = data.findings.map((sent, number) => new PlaceList(sent, all("#findings details")[number]));
let chosen = null;

function letGo() {
  chosen?.list.buttonAt(chosen.number).removeAttribute("aria-pressed");
  chosen = null;
  Object.assign(state, { label: null, isMarked: null });
  refresh();
}

function choose(list, number) {
  letGo();
  chosen = { list, number };
  list.node.open = true;
  list.buttonAt(number).setAttribute("aria-pressed", true);
  list.buttonAt(number).scrollIntoView({ block: "nearest" });
  state.isMarked = list.outlineOf(number);
  closeUp(indexOf(list.pointAt(number)), list.voxels[number]);
}

// The next place that lies somewhere, or with -1 the one before. One list leads on to the next.
function chooseNext(by) {
  let { list, number } = chosen ?? { list: lists[0], number: -by };
  do {
    number += by;
    if (number < 0 || number >= list.texts.length) {
      list = lists[lists.indexOf(list) + by];
      if (!list) return;
      number = by > 0 ? 0 : list.list.children.length - 1;
    }
  } while (!list.pointAt(number));
  choose(list, number);
}

function listenTo(view) {
  const { canvas, plane } = view;
  let wheeled = 0;
  listenToGestures(canvas, {
    hover: (pixel) => {
      const index = pixel && view.positionOf(pixel).map(Math.floor);
      byId("pointer").textContent = index && isInside(index) ? describe(index) : "";
    },
    tap: (pixel) => moveTo(view.positionOf(pixel).map(Math.floor)),
    drag: (...ends) => {
      const [from, to] = ends.map((pixel) => view.positionOf(pixel));
      for (const axis of view.axes) {
        state.centre[axis] = clamp(state.centre[axis] + from[axis] - to[axis], 0, data.shape[axis]);
      }
      refresh();
    },
    pinch: (factor, pixel) => zoomBy(factor, view.positionOf(pixel)),
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey) return zoomBy(wheelZoom(event));
    wheeled += event.deltaY;
    if (Math.abs(wheeled) < WHEEL_STEP) return;
    step(plane.fixed, Math.sign(wheeled));
    wheeled = 0;
  }, { passive: false });
  const actions = {
    ArrowLeft: () => step(plane.across, -view.signs[0]), ArrowRight: () => step(plane.across, view.signs[0]),
    ArrowUp: () => step(plane.down, -1), ArrowDown: () => step(plane.down, 1),
    PageUp: () => step(plane.fixed, -1), PageDown: () => step(plane.fixed, 1),
    "+": () => zoomBy(ZOOM_STEP), "=": () => zoomBy(ZOOM_STEP), "-": () => zoomBy(1 / ZOOM_STEP), 0: showAll,
  };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    actions[event.key]();
    event.preventDefault();
  };
  new ResizeObserver(refresh).observe(canvas);
}

function find(text) {
  const point = text.match(/^(\d+)\s*,\s*(\d+)\s*,\s*(\d+)$/)?.slice(1).map(Number);
  if (point && isInside(indexOf(point))) moveTo(indexOf(point));
  else if (text) byId("crosshair").textContent = `There is no voxel ${text}.`;
  byId("crosshair").scrollIntoView({ block: "nearest" });
}

views.forEach(listenTo);
figures.forEach((figure, axis) => {
  const slider = figure.querySelector("input");
  slider.max = data.shape[axis] - 1;
  slider.oninput = () => moveTo(indexOf(pointOf(state.index).with(coordinates[axis], Number(slider.value))));
});
for (const button of all("[data-label]")) {
  button.onclick = () => {
    const label = Number(button.dataset.label);
    state.label = state.label === label ? null : label;
    refresh();
  };
}
for (const control of all(".tools input")) control.oninput = refresh;
byId("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
byId("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
byId("zoom-fit").onclick = showAll;
onEnter(byId("find"), find);
if (byId("next")) {
  byId("next").onclick = () => chooseNext(1);
  byId("previous").onclick = () => chooseNext(-1);
}
document.onkeydown = (event) => {
  if (event.key === "Escape") letGo();
};

showAll();
document.querySelector("main").removeAttribute("aria-busy");
