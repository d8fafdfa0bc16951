// The page's behaviour. Names and labels only ever enter it as text.
"use strict";

const PAGE = 60;
const MAP_THUMBNAIL = 44;
const data = JSON.parse(document.getElementById("data").textContent);
const colour = d3.scaleOrdinal([...d3.schemeTableau10, ...d3.schemeDark2]);
const shapes = data.names.map((name, id) => ({
  id,
  name,
  place: data.places[id],
  group: data.groups[id],
  prediction: data.predictions?.[id],
  label: "",
  selected: false,
}));
data.duplicates.forEach((set, number) => {
  set.ids.forEach((id, i) => (shapes[id].copy = { set, number, mark: set.marks[i] }));
});
const state = { shown: [], listed: PAGE, chosen: null, saved: true };

// Thumbnails

const sheets = new Map();

function sheetOf(shape) {
  const number = Math.floor(shape.id / data.sheetSide ** 2);
  if (!sheets.has(number)) {
    const bytes = Uint8Array.from(atob(data.sheets[number]), (c) => c.charCodeAt(0));
    const image = new Image();
    image.onload = scheduleMap;
    image.src = URL.createObjectURL(new Blob([bytes], { type: "image/webp" }));
    sheets.set(number, image);
  }
  const left = (shape.id % data.sheetSide) * data.thumbnail;
  const top = (Math.floor(shape.id / data.sheetSide) % data.sheetSide) * data.thumbnail;
  return { image: sheets.get(number), left, top };
}

// Cards

function describe(prediction) {
  if (!prediction) return "";
  const answer = `${prediction.label} ${Math.round(100 * prediction.score)}%`;
  return prediction.unknown ? `unknown (${answer})` : answer;
}

function noteOf(shape) {
  if (!shape.copy || showing() !== "duplicates") return describe(shape.prediction);
  return [`set ${shape.copy.number + 1}`, shape.copy.mark].filter(Boolean).join(", ");
}

function newCard(enter) {
  const card = enter.append("li").attr("class", "card");
  card.style("--group", (shape) => colour(shape.group));
  const button = card.append("button").attr("type", "button").attr("title", (shape) => shape.name);
  button.on("click", (event, shape) => choose(shape));
  button.append("span").attr("class", "thumbnail").style("background", (shape) => {
    const { image, left, top } = sheetOf(shape);
    return `url(${image.src}) ${-left}px ${-top}px`;
  });
  button.append("span").attr("class", "name").text((shape) => shape.name.split("/").pop());
  button.append("span").attr("class", "note");
  button.append("span").attr("class", "label");
  const box = card.append("input").attr("type", "checkbox");
  box.attr("aria-label", (shape) => `Select ${shape.name}`);
  box.on("change", (event, shape) => select([shape], event.target.checked));
  return card;
}

function fillCards(list, members, note) {
  const cards = list.selectAll(".card").data(members, (shape) => shape.id).join(newCard);
  cards.select(".note").text(note);
}

function refresh() {
  const cards = d3.selectAll(".card");
  cards.select("input").property("checked", (shape) => shape.selected);
  cards.select(".label").text((shape) => shape.label);
  const selected = d3.sum(shapes, (shape) => shape.selected);
  const labelled = shapes.filter((shape) => shape.label);
  d3.select("#selected").text(`${selected} selected`);
  d3.selectAll("#none, #apply").property("disabled", !selected);
  d3.select("#save").text(`Save ${labelled.length} labels`).property("disabled", !labelled.length);
  const known = [...labelled.map((shape) => shape.label), ...(data.classes ?? [])];
  d3.select("#labels").selectAll("option").data(new Set(known)).join("option").attr("value", String);
  scheduleMap();
}

// The list

function showing() {
  return d3.select("#show").property("value");
}

function certainty(shape) {
  return shape.prediction ? shape.prediction.score - shape.prediction.unknown : 2;
}

function applyFilter() {
  const words = d3.select("#filter").property("value").toLowerCase().split(/\s+/);
  const tests = {
    all: () => true,
    duplicates: (shape) => shape.copy,
    selected: (shape) => shape.selected,
    unlabelled: (shape) => !shape.label,
  };
  const show = showing();
  const belongs = tests[show] ?? ((shape) => shape.group === Number(show));
  const named = (shape) => {
    const text = `${shape.name} ${shape.label}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  let order = data.predictions ? certainty : (shape) => shape.group;
  if (show === "duplicates") order = (shape) => shape.copy.number;
  state.shown = d3.sort(shapes.filter((shape) => belongs(shape) && named(shape)), order);
  state.listed = PAGE;
  const sorted = data.predictions && show !== "duplicates" ? ", least certain first" : "";
  d3.select("#count").text(`${state.shown.length} of ${shapes.length}${sorted}`);
  fillList();
}

function fillList() {
  fillCards(d3.select("#list"), state.shown.slice(0, state.listed), noteOf);
  d3.select("#more").property("hidden", state.listed >= state.shown.length);
  refresh();
}

function choose(shape) {
  const before = state.chosen;
  state.chosen = shape;
  d3.select("#detail").property("hidden", !shape);
  if (!shape) {
    d3.selectAll("#list button").filter((listed) => listed === before).node()?.focus();
    return refresh();
  }
  d3.select("#name").text(shape.name);
  d3.select("#about").text([`Group ${shape.group + 1}`, describe(shape.prediction)].filter(Boolean).join(" · "));
  const related = d3.select("#related");
  related.selectAll("*").remove();
  const section = (title, ids, note) => {
    related.append("h3").text(title);
    fillCards(related.append("ul").attr("class", "cards"), ids.map((id) => shapes[id]), note);
  };
  if (shape.copy) section("Duplicates", shape.copy.set.ids, (other) => other.copy.mark);
  const nearest = [shape.id, ...data.neighbours[shape.id]];
  section("This shape and its nearest", nearest, (other) => describe(other.prediction));
  related.select("button").node().focus({ preventScroll: true });
  d3.select("aside").property("scrollTop", 0);
  refresh();
}

// Labels

function select(members, selected) {
  members.forEach((shape) => (shape.selected = selected));
  refresh();
}

function applyLabel(event) {
  event.preventDefault();
  const label = d3.select("#label").property("value").trim();
  shapes.filter((shape) => shape.selected).forEach((shape) => (shape.label = label));
  state.saved = false;
  select(shapes, false);
  if (["selected", "unlabelled"].includes(showing())) applyFilter();
}

function saveLabels() {
  // An apostrophe keeps a spreadsheet from running a cell as a formula; `fit` takes it off again.
  const asText = (cell) => cell.replace(/^(?='*[=+\-@])/, "'");
  const labelled = shapes.filter((shape) => shape.label);
  const rows = labelled.map((shape) => [data.root + shape.name, shape.label].map(asText));
  const table = `\ufeff${d3.csvFormatRows([["path", "label"], ...rows])}\n`;
  const link = d3.create("a").attr("download", "labels.csv");
  link.attr("href", URL.createObjectURL(new Blob([table], { type: "text/csv" }))).node().click();
  state.saved = true;
}

// The map

const canvas = document.querySelector("canvas");
const map = { view: d3.zoomIdentity, box: null, pictured: [], due: false };

function onMap(shape) {
  const margin = MAP_THUMBNAIL / 2 + 4;
  const [x, y] = shape.place;
  const width = canvas.clientWidth - 2 * margin;
  const height = canvas.clientHeight - 2 * margin;
  return map.view.apply([margin + x * width, margin + y * height]);
}

function scheduleMap() {
  if (!map.due) requestAnimationFrame(drawMap);
  map.due = true;
}

function drawMap() {
  map.due = false;
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const dot = (shape, fill, side) => {
    const [x, y] = onMap(shape);
    pen.fillStyle = fill;
    pen.fillRect(x - side / 2, y - side / 2, side, side);
  };
  if (state.shown.length < shapes.length) shapes.forEach((shape) => dot(shape, "#e6e8ec", 3));
  state.shown.forEach((shape) => dot(shape, colour(shape.group), 4));
  shapes.filter((shape) => shape.selected).forEach((shape) => dot(shape, "#1c5fd0", 7));

  // As many thumbnails as fit without touching, so that zooming in shows more.
  const placed = d3.quadtree();
  map.pictured = [...(state.chosen ? [state.chosen] : []), ...state.shown].filter((shape) => {
    const [x, y] = onMap(shape);
    const inside = x > 0 && x < width && y > 0 && y < height;
    return inside && !placed.find(x, y, 1.3 * MAP_THUMBNAIL) && placed.add([x, y]);
  });
  map.pictured.forEach((shape) => drawThumbnail(pen, shape));
  if (map.box) {
    pen.strokeStyle = "#1c5fd0";
    pen.strokeRect(map.box.x, map.box.y, map.box.toX - map.box.x, map.box.toY - map.box.y);
  }
}

function drawThumbnail(pen, shape) {
  const { image, left, top } = sheetOf(shape);
  const corner = onMap(shape).map((middle) => middle - MAP_THUMBNAIL / 2);
  const square = [...corner, MAP_THUMBNAIL, MAP_THUMBNAIL];
  if (image.complete) pen.drawImage(image, left, top, data.thumbnail, data.thumbnail, ...square);
  const marked = shape.selected || shape === state.chosen;
  pen.lineWidth = marked ? 4 : 1.5;
  pen.strokeStyle = shape === state.chosen ? "black" : marked ? "#1c5fd0" : colour(shape.group);
  pen.strokeRect(...square);
}

function shapeAt([x, y]) {
  const distance = (shape) => {
    const [mapX, mapY] = onMap(shape);
    return Math.max(Math.abs(mapX - x), Math.abs(mapY - y));
  };
  const nearest = d3.least(state.shown, distance);
  const pictured = map.pictured.find((shape) => distance(shape) < MAP_THUMBNAIL / 2);
  return pictured ?? (nearest && distance(nearest) < 12 ? nearest : null);
}

function selectBox() {
  const between = (value, a, b) => Math.min(a, b) <= value && value <= Math.max(a, b);
  const { x, y, toX, toY } = map.box;
  map.box = null;
  const inside = ([mapX, mapY]) => between(mapX, x, toX) && between(mapY, y, toY);
  select(state.shown.filter((shape) => inside(onMap(shape))), true);
}

const zoom = d3.zoom().scaleExtent([1, 200]).filter((event) => !event.shiftKey && !event.button);
zoom.on("zoom", (event) => {
  map.view = event.transform;
  scheduleMap();
});
const drag = d3.drag().container(canvas).filter((event) => event.shiftKey);
drag.on("start", ({ x, y }) => (map.box = { x, y, toX: x, toY: y })).on("end", selectBox);
drag.on("drag", ({ x, y }) => {
  Object.assign(map.box, { toX: x, toY: y });
  scheduleMap();
});
d3.select(canvas).call(zoom).call(drag).on("click", (event) => {
  const shape = shapeAt(d3.pointer(event));
  if (!event.shiftKey) choose(shape);
  else if (shape) select([shape], !shape.selected);
});
new ResizeObserver(scheduleMap).observe(canvas);

// The keyboard

function moveFocus(event) {
  const card = event.target.closest(".card");
  if (!card) return;
  const cards = [...card.parentNode.children];
  const across = cards.filter((other) => other.offsetTop === cards[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (!step) return;
  event.preventDefault();
  cards[cards.indexOf(card) + step]?.querySelector(event.target.localName).focus();
}

d3.select("aside").on("keydown", moveFocus);
d3.select(document).on("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), select");
  const field = { "/": "#filter", l: "#label" }[event.key];
  if (event.key === "Escape") choose(null);
  if (!field || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  document.querySelector(field).focus();
});

// Opening

document.title = data.title;
d3.select("#title").text(data.title);
const sizes = d3.sort(d3.rollup(shapes, (members) => members.length, (shape) => shape.group), ([group]) => group);
const choices = [
  ["all", "All shapes"],
  ["duplicates", `Duplicates (${data.duplicates.length} sets)`],
  ["selected", "Selected"],
  ["unlabelled", "Without a label"],
  ...sizes.map(([group, size]) => [group, `Group ${group + 1} (${size})`]),
];
const options = d3.select("#show").selectAll("option").data(choices).join("option");
options.attr("value", ([value]) => value).text(([, text]) => text);
d3.selectAll("#filter, #show").on("input", applyFilter);
d3.select("#more").on("click", () => {
  state.listed += PAGE;
  fillList();
  document.querySelectorAll("#list button")[state.listed - PAGE].focus();
});
d3.select("#close").on("click", () => choose(null));
d3.select("#all").on("click", () => select(state.shown, true));
d3.select("#none").on("click", () => select(shapes, false));
d3.select("#labelling").on("submit", applyLabel);
d3.select("#save").on("click", saveLabels);
d3.select(window).on("beforeunload", (event) => state.saved || event.preventDefault());
applyFilter();
