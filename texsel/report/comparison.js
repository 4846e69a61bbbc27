"use strict";
// Names are people's own text. They enter the page as text nodes, and Plotly's labels escaped.
const { arms, pictures, runs } = JSON.parse(document.getElementById("data").textContent);
const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"];
const DASHES = ["solid", "dash", "dot"];
const PAIRS = { texture_pairs: ["texture (CM)", "noise (SM)"], noise_pairs: ["second noise", "noise (SM)"] };
const FIRST_ARMS = 8;
const TABLE_ROWS = 1000;
const find = (selector) => document.querySelector(selector);
const unique = (values) => [...new Set(values)];
const escaped = (text) => text.replace(/[&<>%]/g, (c) => `&#${c.charCodeAt(0)};`);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const severalOwners = unique(arms.map((arm) => arm.owner)).length > 1;
arms.forEach((arm, number) => {
  arm.group = severalOwners ? `${arm.owner}/${arm.experiment}` : arm.experiment;
  arm.label = arm.arm === "default" ? arm.model : `${arm.model}: ${arm.arm}`;
  arm.number = number;
});
const severalGroups = unique(arms.map((arm) => arm.group)).length > 1;
const title = (arm) => (severalGroups ? `${arm.group} · ${arm.label}` : arm.label);
const rows = arms.flatMap((arm) => arm.layers.map((layer) => ({ arm, ...layer })));
const measured = (among) =>
  unique(among.flatMap((row) => Object.keys(row.figures).filter((name) => row.figures[name] !== null)));
const order = { column: null, sign: 1 };

function checkbox(value, text, checked) {
  return element("label", {}, element("input", { type: "checkbox", value, checked }), ` ${text}`);
}

function fill(select, choices) {
  const before = select.value;
  select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  if (choices.some(([value]) => String(value) === before)) select.value = before;
}

const ticked = (id) => new Set([...document.querySelectorAll(`#${id} :checked`)].map((box) => box.value));

function draw(id, traces, xaxis, yTitle, height) {
  const layout = {
    height,
    margin: { l: 55, r: 10, t: 25, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12 },
    xaxis: { automargin: true, ...xaxis },
    yaxis: { title: { text: escaped(yTitle) }, automargin: true },
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" },
    showlegend: true,
    dragmode: false,
  };
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "resetScale2d"]] };
  return Plotly.react(id, traces, layout, config);
}

function drawFigures(shown) {
  const [x, y] = [find("#x").value, find("#y").value];
  const traces = unique(shown.map((row) => row.arm)).map((arm, i) => {
    const own = shown.filter((row) => row.arm === arm);
    const reach = (end) => own.map((row) => Math.abs((row.figures[end] ?? row.figures.pmi) - row.figures.pmi));
    return {
      name: escaped(title(arm)),
      x: own.map((row) => (x === "depth" ? row.depth : row.figures[x])),
      y: own.map((row) => row.figures[y]),
      text: own.map((row) => escaped(row.layer)),
      customdata: own.map((row) => rows.indexOf(row)),
      error_y: { visible: y === "pmi", array: reach("pmi_high"), arrayminus: reach("pmi_low"), thickness: 1, width: 0 },
      line: { color: COLOURS[i % COLOURS.length], dash: DASHES[Math.floor(i / COLOURS.length) % DASHES.length] },
      mode: "lines+markers",
      hovertemplate: "%{text}: %{y:.3f}<extra></extra>",
    };
  });
  const xaxis = { title: { text: escaped(x) }, dtick: x === "depth" ? 1 : undefined };
  return draw("plot", traces, xaxis, y, 380 + 20 * Math.min(traces.length, 10));
}

function written(value) {
  if (value === null || value === undefined) return "–";
  return Number.isInteger(value) ? value.toLocaleString("en") : value.toFixed(3);
}

function drawTable(shown) {
  const texts = { arm: (row) => title(row.arm), layer: (row) => row.layer };
  const value = (row, column) => (Object.hasOwn(texts, column) ? texts[column](row) : (row.figures[column] ?? null));
  const sorted = [...shown];
  if (order.column) {
    sorted.sort((first, second) => {
      const [a, b] = [value(first, order.column), value(second, order.column)];
      if (a === null || b === null) return (a === null) - (b === null);
      return order.sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    });
  }
  const figures = measured(shown);
  const headings = ["arm", "layer", ...figures].map((column, i) => {
    const onclick = () => {
      Object.assign(order, { column, sign: order.column === column ? -order.sign : 1 });
      drawTable(shown);
    };
    const ariaSort = order.column === column ? (order.sign > 0 ? "ascending" : "descending") : "none";
    return element("th", { className: i > 1 ? "number" : "", ariaSort }, element("button", { onclick }, column));
  });
  const cell = (row, name) =>
    element("td", { className: "number" }, element("button", { onclick: () => explain(row, name) }, written(row.figures[name])));
  const line = (row) =>
    element("tr", {}, element("td", {}, title(row.arm)), element("td", {}, row.layer), ...figures.map((name) => cell(row, name)));
  find("#numbers thead").replaceChildren(element("tr", {}, ...headings));
  find("#numbers tbody").replaceChildren(...sorted.slice(0, TABLE_ROWS).map(line));
  find("#count").textContent = shown.length > TABLE_ROWS ? `The first ${TABLE_ROWS} of ${shown.length} rows.` : "";
}

function drawFamilies(shown) {
  const seeing = unique(shown.map((row) => row.arm)).filter((arm) => arm.families.length);
  find("#families").hidden = !seeing.length;
  if (!seeing.length) return;
  fill(find("#seen"), seeing.map((arm) => [arm.number, title(arm)]));
  const arm = arms[find("#seen").value];
  const families = [...arm.families].sort((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }));
  fill(find("#family"), families.map((family) => [family.family_id, family.label]));
  const family = families.find((each) => each.family_id === find("#family").value);
  const figures = (pictures[family.stimulus_id] ?? []).map((png, i) => {
    const alt = ["original", ...(PAIRS[family.method] ?? ["first image", "second image"])][i];
    return element("figure", {}, element("img", { src: `data:image/png;base64,${png}`, alt }), element("figcaption", {}, alt));
  });
  find("#pictures").replaceChildren(...(figures.length ? figures : ["This page has no room for more pictures."]));
  const traces = shown.filter((row) => row.arm === arm).map((row, i) => ({
    name: escaped(row.layer),
    x: families.map((each) => escaped(each.label)),
    y: families.map((each) => row.families[each.family_id]),
    customdata: families.map((each) => each.family_id),
    marker: { color: COLOURS[i % COLOURS.length], opacity: 1, line: { width: 0 }, size: families.map((each) => (each === family ? 13 : 6)) },
    mode: "markers",
  }));
  return draw("profile", traces, { type: "category" }, "the family's PMI", 380);
}

function explain(row, name) {
  const { arm } = row;
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const section = (heading, values) => [
    element("h3", {}, heading),
    element("dl", {}, ...Object.entries(values).filter(([, value]) => value !== null).flatMap(([key, value]) => [
      element("dt", {}, key),
      element("dd", {}, typeof value === "object" ? JSON.stringify(value) : String(value)),
    ])),
  ];
  const sources = [...arm.network, ...arm.training, ...arm.measures, row.made];
  const runIds = unique(sources.flatMap((each) => Object.keys(each).filter((k) => k.endsWith("_run")).map((k) => each[k])));
  const options = `--owner=${quoted(arm.owner)} --revision ${arm.revision} --arm ${arm.arm_number} --layer=${quoted(row.layer)}`;
  find("#provenance").replaceChildren(
    element("h2", {}, `${name} = ${row.figures[name] ?? "undefined"}`),
    element("p", {}, `${title(arm)}, ${row.layer}. For the whole ancestry, down to each image:`),
    element("pre", {}, `texsel why ${options} -- ${quoted(arm.experiment)}`),
    ...arm.network.flatMap((each) => section("Model", each)),
    ...arm.training.flatMap((each) => section("Training", each)),
    ...arm.measures.flatMap((each) => section(`Measure: ${each.measurement_method}`, each)),
    ...runIds.filter((id) => runs[id]).flatMap((id) => section("Run", runs[id])),
  );
  find("dialog").showModal();
}

async function update() {
  const [chosenArms, chosenLayers] = [ticked("arms"), ticked("layers")];
  const ofArms = rows.filter((row) => chosenArms.has(String(row.arm.number)));
  const offered = new Set(ofArms.map((row) => row.layer));
  for (const box of document.querySelectorAll("#layers input")) {
    box.parentNode.style.display = offered.has(box.value) ? "" : "none";
  }
  const shown = ofArms.filter((row) => chosenLayers.has(row.layer));
  drawTable(shown);
  await Promise.all([drawFigures(shown), drawFamilies(shown)]);
  for (const [id, onClick] of Object.entries(CLICKS)) {
    find(`#${id}`).removeAllListeners?.("plotly_click");
    find(`#${id}`).on?.("plotly_click", ({ points }) => onClick(points[0].customdata));
  }
}

const CLICKS = {
  plot: (number) => explain(rows[number], find("#y").value),
  profile: (familyId) => {
    find("#family").value = familyId;
    update();
  },
};

const groups = unique(arms.map((arm) => arm.group));
for (const group of groups) {
  const share = Math.max(Math.floor(FIRST_ARMS / groups.length), 1);
  const boxes = arms.filter((arm) => arm.group === group).map((arm, i) => checkbox(arm.number, arm.label, i < share));
  find("#arms .choices").append(element("strong", {}, group), ...boxes);
}
find("#layers .choices").append(...unique(rows.map((row) => row.layer)).map((name) => checkbox(name, name, true)));
const plotted = measured(rows).filter((name) => !["pmi_low", "pmi_high"].includes(name));
fill(find("#y"), plotted.map((name) => [name, name]));
fill(find("#x"), ["depth", ...plotted].map((name) => [name, name]));
for (const button of document.querySelectorAll("[data-all]")) {
  button.onclick = () => {
    for (const box of button.closest("fieldset").querySelectorAll("input")) box.checked = Boolean(button.dataset.all);
    update();
  };
}
document.addEventListener("change", update);
update();
