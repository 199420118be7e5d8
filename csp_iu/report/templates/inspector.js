// What is known of one region. `rank` is the labelling in view, if there is any.

function describe(region, rank, onSelect) {
  if (region < 0) {
    return [element("p", "quiet", "Choose a region to see why it has its label.")];
  }
  const planned = data.plan[region];
  const label = rank ? rank.labels[region] : planned;
  const parts = [
    element("p", "verdict", swatch(label), " ", labelName(label)),
    element("p", "quiet", `Region ${data.ids[region]}, ${number(data.area[region])} px`),
  ];
  const best = data.ranks[0]?.labels[region];
  if (rank && label !== best) {
    parts.push(element("p", "", tag("warn", "differs"), ` Rank 1 says ${labelName(best)}. It changes to give a runner-up.`));
  }
  if (label !== planned) {
    const row = data.details?.confidence.subarray(region * data.labels.length);
    const verb = row && row[label] === row[planned] ? "ties it with" : "says";
    parts.push(element("p", "", tag("warn", "changed"), ` The evidence alone ${verb} ${labelName(planned)}.`));
    if (label === best) parts.push(element("ol", "moves", ...movesOf(region, onSelect)));
  }
  if (!data.details) {
    return [...parts, element("p", "quiet", "For a scene this large, features and confidences are in the region table.")];
  }
  return [
    ...parts,
    ...section("Confidence", "div", "", confidences(region)),
    ...section("Broken here", "ul", "", rank ? brokenAt(region, rank) : []),
    ...rulesNaming(label),
    ...section("Features", "div", "features", data.details.features.map(({ name, values }) =>
      element("div", "row", element("span", "name quiet", name), element("span", "figure", number(values[region]))))),
  ];
}

const tag = (tone, text) => element("span", `tag ${tone}`, text);
const quiet = (text) => element("span", "quiet", text && ` ${text}`);

function section(title, tagName, className, children) {
  return children.length ? [element("h3", "", title), element(tagName, className, ...children)] : [];
}

function movesOf(region, onSelect) {
  return data.moves.flatMap(({ cause, regions, labels, leaders }) => {
    const at = regions.indexOf(region);
    if (at < 0) return [];
    const item = element("li", "", `To ${labelName(labels[at])} by ${cause}`);
    if (leaders[at] >= 0) {
      const leader = element("button", "link", `region ${data.ids[leaders[at]]}`);
      leader.onclick = () => onSelect(leaders[at]);
      item.append(", following ", leader);
    }
    return [item];
  });
}

function confidences(region) {
  const start = region * data.labels.length;
  const confidence = data.details.confidence.subarray(start);
  const admitted = data.details.admitted.subarray(start);
  const order = [...data.labels.keys()].sort(
    (one, other) => admitted[other] - admitted[one] || confidence[other] - confidence[one]);
  return order.map((label) => {
    const name = [swatch(label), element("span", "name", labelName(label))];
    if (!admitted[label]) {
      const summary = element("summary", "row", ...name, tag("bad", "vetoed ▾"));
      const details = element("details", "", summary, element("ul", "reasons", ...vetoes(region, label)));
      details.open = data.plan[region] < 0;
      return details;
    }
    const filled = swatch(label, "");
    filled.style.width = percent(confidence[label]);
    return element("div", "row", ...name, element("span", "bar", filled),
      element("span", "figure", percent(confidence[label])));
  });
}

function vetoes(region, label) {
  return data.details.vetoes
    .filter((test) => test.label === label && bit(test.failed, region))
    .map((test) => {
      const measured = data.details.features
        .filter(({ name }) => test.features.includes(name))
        .map(({ name, values }) => `${name} is ${number(values[region])}`);
      return element("li", "", test.text, measured.length ? `, but ${measured.join(", ")}` : "", quiet(test.writtenAt));
    });
}

function ruleItem({ text, weight, writtenAt }, ...lead) {
  const notes = [weight !== null && `weight\u00a0${weight}`, writtenAt].filter(Boolean);
  return element("li", "", ...lead, text, quiet(notes.join(", ")));
}

function brokenAt(region, rank) {
  return rank.broken.filter(({ regions }) => regions.includes(region)).map((group) => {
    const rule = data.details.rules[group.rule];
    return ruleItem(rule, rule.weight === null ? tag("bad", "hard") : tag("warn", "soft"), " ");
  });
}

// For reference only, so they stay folded away.
function rulesNaming(label) {
  const items = data.details.rules.filter((rule) => rule.labels.includes(label)).map((rule) => ruleItem(rule));
  const summary = element("summary", "quiet", `All rules that name ${labelName(label)}`);
  return items.length ? [element("details", "naming", summary, element("ul", "reasons", ...items))] : [];
}
