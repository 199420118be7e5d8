// A series: a viewer for each state, at one date. To the viewers, each distinct history is a region.

const PLACE_SHARE = 1 / 6; // of the canvas, that a place takes when it is shown
const LEAST_PLACE = 10; // pixels across
const RING_RADIUS = 9;
const DATE_KEYS = { PageUp: -1, PageDown: 1 };

const slider = byId("date");
const placeButtons = [...all("[data-place]")];
// The chosen pixel, its history, and any note on it.
let chosen = null;
let pressed = null;

const labelsAt = (table, date) => table.subarray(date * data.historyCount, (date + 1) * data.historyCount);
const labelAt = (table, date, history) => table[date * data.historyCount + history];
const keptPixel = (point) => point.map((at) => Math.floor(at / data.picture.step) * data.picture.step);

// The viewers move together, and ring one pixel instead of outlining a region.
class DateViewer extends Viewer {
  moveTo(centre, zoom = this.zoom) {
    for (const viewer of viewers) Viewer.prototype.moveTo.call(viewer, centre, zoom);
  }

  selectAt(point) {
    const history = this.regionAt(point);
    choose(history < 0 ? null : { at: keptPixel(point), history });
  }

  walk(across, down) {
    const { step } = data.picture;
    const point = [this.cursor[0] + across * step, this.cursor[1] + down * step];
    if (this.regionAt(point) < 0) return;
    this.selectAt(point);
    this.moveTo(this.cursor);
  }

  draw() {
    super.draw();
    if (!chosen) return;
    const { canvas } = this;
    const density = canvas.width / canvas.clientWidth;
    const scale = this.fit * this.zoom * density;
    const [x, y] = chosen.at.map((at, axis) => (at + 0.5 - this.centre[axis]) * scale);
    const context = canvas.getContext("2d");
    context.beginPath();
    context.arc(canvas.width / 2 + x, canvas.height / 2 + y, RING_RADIUS * density, 0, 2 * Math.PI);
    for (const [colour, width] of [["#fff", 4], ["#000", 1.5]]) {
      Object.assign(context, { strokeStyle: colour, lineWidth: width * density });
      context.stroke();
    }
  }
}

const viewers = data.states.map((_, number) => new DateViewer({ selected: -1 }, null, byId(`view-${number}`)));

// Whether the repair changed a history at this date or, with no repair, whether it has a new label.
function differs(date, history) {
  const [given, repaired] = data.states;
  const label = labelAt(given, date, history);
  if (repaired) return label !== labelAt(repaired, date, history);
  let earlier = date - 1;
  while (earlier >= 0 && labelAt(given, earlier, history) < 0) earlier--;
  return label >= 0 && earlier >= 0 && label !== labelAt(given, earlier, history);
}

function refresh() {
  const date = slider.valueAsNumber;
  const onlyChanged = byId("changed").checked;
  byId("date-name").textContent = data.dates[date];
  slider.setAttribute("aria-valuetext", data.dates[date]);
  viewers.forEach((viewer, number) => {
    viewer.state.shown = labelsAt(data.states[number], date);
    viewer.state.inFocus = (history) => !onlyChanged || differs(date, history);
    viewer.update();
  });
  for (const cell of all("[data-date]")) cell.classList.toggle("now", Number(cell.dataset.date) === date);
}

function showDate(date) {
  slider.value = date;
  refresh();
}

// The unbroken runs of one label in a history.
function staysOf(table, history) {
  const stays = [];
  data.dates.forEach((_, date) => {
    const label = labelAt(table, date, history);
    if (stays.at(-1)?.label === label) stays.at(-1).last = date;
    else stays.push({ label, first: date, last: date });
  });
  return stays;
}

function strip(table, history, title) {
  const cells = data.dates.map((name, date) => {
    const label = labelAt(table, date, history);
    const cell = swatch(label, label < 0 ? "cell missing" : "cell");
    Object.assign(cell, { title: `${name}: ${labelName(label)}`, onclick: () => showDate(date) });
    cell.dataset.date = date;
    return cell;
  });
  const stays = staysOf(table, history).map(({ label, first, last }) => {
    const span = first === last ? data.dates[first] : `${data.dates[first]} to ${data.dates[last]}`;
    return element("li", "", swatch(label), ` ${labelName(label)} `, element("span", "quiet", span));
  });
  return element(
    "div", "strip",
    element("b", "", data.states.length > 1 ? title : ""),
    element("div", "", element("div", "cells", ...cells), element("ul", "legend", ...stays)),
  );
}

function choose(pixel, button = null) {
  chosen = pixel;
  pressed?.setAttribute("aria-pressed", false);
  (pressed = button)?.setAttribute("aria-pressed", true);
  byId("history").replaceChildren();
  if (pixel) {
    for (const viewer of viewers) viewer.cursor = pixel.at;
    byId("history").append(
      element("h3", "", `Pixel ${pixel.at}${pixel.note ?? ""}`),
      ...viewers.map(({ canvas }, number) => strip(data.states[number], pixel.history, canvas.dataset.title)),
    );
  }
  refresh();
}

function zoomTo(at, pixels) {
  const [viewer] = viewers;
  const across = Math.max(Math.sqrt(pixels), LEAST_PLACE);
  const room = Math.min(viewer.canvas.clientWidth, viewer.canvas.clientHeight);
  viewer.moveTo(at.map((each) => each + 0.5), PLACE_SHARE * room / (across * viewer.fit));
  viewer.canvas.scrollIntoView({ block: "nearest" });
}

function showPlace(button, { at, size, first, history }) {
  slider.value = first;
  choose(at && { at, history }, button);
  if (at) zoomTo(at, size);
}

function find(text) {
  const wanted = text.match(/^(\d+)\s*,\s*(\d+)$/)?.slice(1).map(Number);
  const history = wanted ? viewers[0].regionAt(wanted) : -1;
  if (history < 0) {
    choose(null);
    if (text) byId("history").append(element("p", "quiet", `There is no pixel ${text}.`));
    return;
  }
  const at = keptPixel(wanted);
  choose({ at, history, note: String(at) === String(wanted) ? "" : `, since this page lacks ${wanted}` });
  zoomTo(at, 1);
}

placeButtons.forEach((button, number) => {
  button.onclick = () => showPlace(button, data.places[number]);
});
for (const control of all(".tools input")) control.oninput = refresh;
onEnter(byId("find"), find);
document.onkeydown = (event) => {
  if (event.key === "Escape") choose(null);
  if (event.key in DATE_KEYS && event.target instanceof HTMLCanvasElement) {
    event.preventDefault();
    showDate(slider.valueAsNumber + DATE_KEYS[event.key]);
  }
};

refresh();
document.querySelector("main").removeAttribute("aria-busy");
