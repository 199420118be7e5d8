// The page's state, and the controls that change it.

await byId("photo")?.decode();

const state = { selected: -1 };
const stage = new (data.picture ? Viewer : RegionTable)(state, select);
let rankNumber = 0;
// The one pressed button, if any, and the test for the regions that it puts in focus.
let spotlight = null;

function refresh() {
  const showing = byId("showing").value;
  if (showing !== "plan") rankNumber = Number(showing);
  const rank = data.ranks[rankNumber];
  const onlyChanged = byId("changed")?.checked;
  state.shown = showing === "plan" ? data.plan : rank.labels;
  state.blend = byId("blend")?.value / 100;
  state.borders = byId("borders")?.checked;
  state.inFocus = (region) => (!spotlight || spotlight.holds(region))
    && (!onlyChanged || rank.labels[region] !== data.plan[region]);
  for (const node of all("[data-rank]")) node.hidden = Number(node.dataset.rank) !== rankNumber;
  for (const node of all("[data-showing]")) node.hidden = node.dataset.showing !== showing;
  for (const node of all("[aria-pressed]")) node.setAttribute("aria-pressed", node === spotlight?.button);
  byId("inspector").replaceChildren(...describe(state.selected, rank, goTo));
  stage.update();
}

function select(region) {
  state.selected = region;
  if (region < 0 || !spotlight?.holds(region)) spotlight = null;
  refresh();
}

function goTo(region) {
  select(region);
  stage.reveal([region]);
}

function toggle(button, holds) {
  spotlight = spotlight?.button === button ? null : { button, holds };
  refresh();
}

function showRegions(button, regions, at) {
  const members = new Set(regions);
  if (byId("changed")) byId("changed").checked = false;
  toggle(button, (region) => members.has(region));
  if (!spotlight) return;
  select(regions[0]);
  stage.reveal(regions, at);
}

function find(text) {
  const at = data.picture && text.match(/^(\d+)\s*,\s*(\d+)$/)?.slice(1).map(Number);
  const region = at ? stage.regionAt(at) : data.ids.findIndex((id) => String(id) === text);
  select(region);
  if (region < 0) {
    if (text) byId("inspector").replaceChildren(element("p", "quiet", `There is no region ${at ? "at " : ""}${text}.`));
    return;
  }
  const kept = at && at.map((value) => value - (value % data.picture.step));
  if (String(kept) !== String(at)) {
    byId("inspector").prepend(element("p", "", tag("warn", "near"), ` This page lacks the pixel ${at}, so here is ${kept}.`));
  }
  stage.reveal([region], at);
}

function showDifferences(button) {
  const [best, shown] = [data.ranks[0].labels, data.ranks[rankNumber].labels];
  showRegions(button, [...best.keys()].filter((region) => best[region] !== shown[region]));
}

for (const button of all("[data-label]")) {
  button.onclick = () => toggle(button, (region) => state.shown[region] === Number(button.dataset.label));
}
for (const button of all("[data-place]")) {
  button.onclick = () => {
    const { regions, places } = data.ranks[rankNumber].broken[button.dataset.group];
    const { size, at } = places[button.dataset.place];
    const start = places.slice(0, button.dataset.place).reduce((sum, place) => sum + place.size, 0);
    showRegions(button, regions.subarray(start, start + size), at);
  };
}
for (const button of all("[data-regions]")) {
  button.onclick = () => showRegions(button, button.dataset.regions.split(" ").map(Number));
}
for (const button of all("[data-cause]")) button.onclick = () => showRegions(button, data.byCause[button.dataset.cause]);
for (const button of all("[data-differing]")) button.onclick = () => showDifferences(button);
for (const control of all(".tools input")) control.oninput = refresh;
byId("showing").onchange = () => {
  const [rankBefore, showing] = [rankNumber, byId("showing").value];
  spotlight = null;
  refresh();
  // A runner-up often differs by one small region, which nobody would find by eye.
  if (showing !== "plan" && rankNumber !== rankBefore) {
    document.querySelector(`[data-rank="${rankNumber}"] [data-differing]`)?.click();
  }
};
onEnter(byId("find"), find);
document.onkeydown = (event) => {
  if (event.key === "Escape") select(-1);
};

refresh();
const atFault = byId("at-fault");
if (atFault) {
  atFault.onclick = () => showRegions(atFault, data.atFault);
  atFault.click();
}
document.querySelector("main").removeAttribute("aria-busy");
