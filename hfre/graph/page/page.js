// The filters, the list of facts and the evidence. Users' text enters the page only as text nodes.

const ROW_HEIGHT = 50, SENTENCES_AT_ONCE = 50, HISTOGRAM_BARS = 25, HUBS = 12;
const COLOURS = ["#3b82f6", "#f08c00", "#12a575", "#e5484d", "#8b5cf6", "#0ea5c6", "#d6409f", "#84a316", "#a87148"];

const byId = (id) => document.getElementById(id);
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const scoreText = (score) => score?.toFixed(2) ?? "";
const lastPart = (name) => (name.startsWith("/") && name.split("/").at(-1)) || name; // of a Freebase path
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const data = JSON.parse(byId("data").textContent);
const entities = data.entities.map(([name, spellings], index) => (
  { name, spellings, index, words: fold([name, ...spellings].join("\n")), facts: [], edges: [], degree: 0, x: 0.5, y: 0.5 }
));
const relations = data.relations.map(([name, symmetric], index) => ({
  name, symmetric, words: fold(`${name} ${name.replace(/[_/]/g, " ")}`),
  short: data.relations.filter(([other]) => lastPart(other) === lastPart(name)).length > 1 ? name : lastPart(name),
  colour: COLOURS[index] ?? `hsl(${(index * 137.5) % 360} 50% 52%)`,
}));
const facts = data.facts.map(([head, relation, tail, score, isNew, evidence]) => (
  { head: entities[head], relation: relations[relation], tail: entities[tail], score, isNew, evidence, bend: 0 }
));
for (const fact of facts) for (const entity of new Set([fact.head, fact.tail])) entity.facts.push(fact);

const chosenRelations = new Set();
let focus = null; // the entity whose neighbourhood is shown
let matching = []; // the facts that pass every filter but the score: the score moves no node
let listed = []; // those of them that score enough, in the list's order
let arranging = null; // the layout in progress
let wholeLayout = null; // kept, since it is the slowest and the one that people return to

const view = new View(byId("canvas"), {
  onPick: (item) => (item?.facts ? focusOn(item) : select(item)),
  onHover(item) {
    byId("tip").hidden = !item;
    if (item?.facts) byId("tip").replaceChildren(element("bdi", {}, item.name), ` · ${counted(item.facts.length, "fact")}`);
    else if (item) byId("tip").replaceChildren(...pair(item), ` · ${item.relation.name} ${scoreText(item.score)}`);
  },
});

// Filtering

function neighbourhood(centre, steps) {
  let reached = new Set([centre]), found = new Set();
  for (let step = 0; step < steps; step++) {
    found = new Set([...reached].flatMap((entity) => entity.facts));
    reached = new Set([...found].flatMap((fact) => [fact.head, fact.tail]));
  }
  return facts.filter((fact) => found.has(fact));
}

function filter() {
  const terms = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const inSentences = byId("in-sentences").checked, onlyNew = byId("only-new").checked;
  if (inSentences) data.words ??= data.sentences.map(fold);
  const mentions = (fact, term) => [fact.head, fact.relation, fact.tail].some((part) => part.words.includes(term))
    || (inSentences && fact.evidence.some(([sentence]) => data.words[sentence].includes(term)));
  const found = (focus ? neighbourhood(focus, +byId("steps").value) : facts)
    .filter((fact) => (fact.isNew || !onlyNew) && terms.every((term) => mentions(fact, term)));
  for (const relation of relations) relation.found = [];
  for (const fact of found) fact.relation.found.push(fact);
  matching = found.filter((fact) => !chosenRelations.size || chosenRelations.has(fact.relation));
  byId("focus").hidden = !focus;
  byId("focus-name").textContent = focus?.name;
  layOut();
  applyScore();
}

const ORDERS = {
  score: (a, b) => (b.score ?? 1) - (a.score ?? 1),
  doubt: (a, b) => (a.score ?? 1) - (b.score ?? 1),
  evidence: (a, b) => b.evidence.length - a.evidence.length,
  name: ((compare) => (a, b) => compare(a.head.name, b.head.name) || compare(a.tail.name, b.tail.name))(new Intl.Collator().compare),
};

function applyScore() {
  const least = +byId("min-score").value, enough = (fact) => (fact.score ?? 1) >= least;
  listed = matching.filter(enough).sort(ORDERS[byId("order").value]);
  byId("min-score-value").value = scoreText(least);
  byId("count").textContent = `${listed.length.toLocaleString("en")} of ${counted(facts.length, "fact")}`;
  for (const { button, found } of relations) {
    button.lastChild.textContent = found.filter(enough).length.toLocaleString("en");
    button.hidden = !found.length && button.ariaPressed !== "true";
  }
  showHistogram(least);
  byId("list").scrollTop = 0;
  showGraph();
  select(listed.includes(view.selected) ? view.selected : null);
}

function focusOn(entity) {
  focus = entity;
  byId("search").value = "";
  filter();
}

// The graph

function layOut() {
  for (const entity of entities) entity.edges = [];
  const parallel = new Map();
  for (const fact of matching) {
    for (const entity of new Set([fact.head, fact.tail])) entity.edges.push(fact);
    const key = Math.min(fact.head.index, fact.tail.index) * entities.length + Math.max(fact.head.index, fact.tail.index);
    parallel.set(key, [...(parallel.get(key) ?? []), fact]);
  }
  for (const group of parallel.values()) {
    group.forEach((fact, place) => (fact.bend = (place - (group.length - 1) / 2) * (fact.head.index < fact.tail.index ? 1 : -1)));
  }
  for (const entity of entities) entity.degree = entity.edges.length;

  const isWhole = matching.length === facts.length, { clientWidth, clientHeight } = view.canvas;
  const work = (arranging = (function* () {
    if (isWhole && wholeLayout) return entities.forEach((entity, index) => Object.assign(entity, wholeLayout[index]));
    yield* arrange(entities.filter((entity) => entity.degree), clientWidth / clientHeight || 1);
    if (isWhole) wholeLayout = entities.map(({ x, y }) => ({ x, y }));
  })());
  setTimeout(function advance() {
    if (work !== arranging) return;
    const until = performance.now() + 40;
    while (!work.next().done) if (performance.now() > until) return setTimeout(advance);
    arranging = null;
    showGraph();
    view.fit();
  });
}

function showGraph() {
  view.show(arranging ? [] : listed);
  byId("notice").hidden = !arranging && listed.length > 0;
  byId("notice").textContent = listed.length ? "Arranging…" : facts.length ? "No fact passes these filters." : "This graph has no facts.";
}

// The list

function pair({ head, relation, tail }) {
  return [element("bdi", {}, head.name), relation.symmetric ? " ↔ " : " → ", element("bdi", {}, tail.name)];
}

function relationLabel(relation, tag = "span", text = relation.name) {
  const label = element(tag, { className: "relation", title: relation.name }, element("bdi", {}, text));
  label.style.setProperty("--colour", relation.colour);
  return label;
}

function showHistogram(least) {
  const counts = Array(HISTOGRAM_BARS).fill(0);
  for (const { score } of matching) counts[Math.max(0, Math.min(HISTOGRAM_BARS - 1, Math.floor((score ?? 1) * HISTOGRAM_BARS)))]++;
  const most = Math.max(1, ...counts);
  byId("histogram").replaceChildren(...counts.map((count, bar) => element("i", {
    className: (bar + 1) / HISTOGRAM_BARS <= least ? "below" : "",
    style: `height: ${count && Math.max(6, (100 * count) / most)}%`,
  })));
}

// Only the rows in sight exist.
function showRows() {
  const { scrollTop, clientHeight } = byId("list"), first = Math.floor(scrollTop / ROW_HEIGHT);
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  byId("rows").replaceChildren(...listed.slice(first, first + clientHeight / ROW_HEIGHT + 2).map((fact, offset) => element(
    "div",
    {
      className: "row", role: "option", ariaSelected: String(fact === view.selected), onclick: () => reveal(fact),
      style: `top: ${(first + offset) * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
    },
    element("div", {}, element("span", { className: "pair" }, ...pair(fact)), element("span", {}, scoreText(fact.score))),
    element(
      "div",
      {},
      relationLabel(fact.relation, "small", fact.relation.short),
      element("small", {}, fact.isNew ? element("span", { className: "new" }, "new · ") : "", counted(fact.evidence.length, "sentence")),
    ),
  )));
}

function select(fact) {
  view.selected = fact;
  view.redraw();
  if (fact) {
    const list = byId("list"), top = listed.indexOf(fact) * ROW_HEIGHT;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  }
  showRows();
  byId("details").replaceChildren(...(fact ? factDetails(fact) : overview()));
  byId("details").scrollTop = 0;
}

// Selects a fact, and moves the camera if the fact is out of sight or too small to see.
function reveal(fact) {
  select(fact);
  if (!arranging && (fact.head.outside || fact.tail.outside || view.camera.scale < 0.3)) view.fit([fact.head, fact.tail]);
}

// The evidence

function factDetails(fact) {
  const end = (entity, className) => element("button", { className, title: "Show its neighbours", onclick: () => focusOn(entity) }, entity.name);
  const notes = [
    fact.score !== null && `Score ${scoreText(fact.score)}`,
    counted(fact.evidence.length, "sentence"),
    fact.isNew !== null && (fact.isNew ? "not in the table of facts" : "in the table of facts"),
  ];
  return [
    element("h2", {}, end(fact.head, "head"), relationLabel(fact.relation), end(fact.tail, "tail")),
    element("p", { className: "hint" }, notes.filter(Boolean).join(" · ")),
    ...quotes(fact.evidence, 0),
  ];
}

function quotes(evidence, from) {
  const next = from + SENTENCES_AT_ONCE, shown = evidence.slice(from, next).map(quote);
  if (next >= evidence.length) return shown;
  const onclick = ({ target }) => target.replaceWith(...quotes(evidence, next));
  return [...shown, element("button", { onclick }, `Show more (${evidence.length - next} left)`)];
}

function quote([sentence, headStart, headEnd, tailStart, tailEnd, score, origin]) {
  const characters = [...data.sentences[sentence]]; // offsets count code points
  const cuts = [...new Set([0, headStart, headEnd, tailStart, tailEnd, characters.length])].sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((end, index) => {
    const start = cuts[index], text = characters.slice(start, end).join("");
    const roles = [headStart <= start && end <= headEnd && "head", tailStart <= start && end <= tailEnd && "tail"].filter(Boolean);
    return roles.length ? element("mark", { className: roles.join(" ") }, text) : text;
  });
  const note = [scoreText(score), origin].filter(Boolean).join(" · ");
  return element("blockquote", {}, element("p", { dir: "auto" }, ...pieces), element("small", {}, note));
}

function overview() {
  const degrees = new Map();
  for (const { head, tail } of listed) for (const entity of new Set([head, tail])) degrees.set(entity, (degrees.get(entity) ?? 0) + 1);
  const hubs = [...degrees].filter(([entity]) => entity !== focus).sort((a, b) => b[1] - a[1]).slice(0, HUBS);
  const hint = (text) => element("p", { className: "hint" }, text);
  return [
    element("h2", {}, focus?.name ?? counted(degrees.size, "entity", "entities")),
    focus?.spellings.length ? hint(`Also written: ${focus.spellings.join(", ")}`) : "",
    hint("Click a fact or an edge to read its sentences, and an entity to see its neighbours. Drag to move, scroll to zoom."),
    element("div", { className: "hubs" }, ...hubs.map(([entity, degree]) =>
      element("button", { onclick: () => focusOn(entity) }, element("bdi", {}, entity.name), element("small", {}, counted(degree, "fact"))))),
  ];
}

// Controls

for (const relation of relations) {
  const button = (relation.button = relationLabel(relation, "button", relation.short));
  button.append(element("small", {}));
  button.ariaPressed = "false";
  button.onclick = () => {
    if (!chosenRelations.delete(relation)) chosenRelations.add(relation);
    button.ariaPressed = String(chosenRelations.has(relation));
    filter();
  };
  byId("relations").append(button);
}
byId("score-filter").hidden = facts.every((fact) => fact.score === null);
byId("new-filter").hidden = facts.every((fact) => fact.isNew === null);
byId("search").oninput = () => {
  focus = null;
  filter();
};
for (const id of ["in-sentences", "only-new", "steps"]) byId(id).onchange = filter;
for (const id of ["min-score", "order"]) byId(id).oninput = applyScore;
byId("unfocus").onclick = () => focusOn(null);
byId("zoom-in").onclick = () => view.zoom(1.6);
byId("zoom-out").onclick = () => view.zoom(1 / 1.6);
byId("fit").onclick = () => view.fit();
byId("list").onscroll = showRows;
new ResizeObserver(showRows).observe(byId("list"));
document.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") {
    if (view.selected) select(null);
    else focusOn(null);
  } else if (event.key === "/" && event.target !== byId("search")) {
    byId("search").focus();
  } else if (step && listed.length && !event.target.matches("select, [type=range]")) {
    reveal(listed[Math.max(0, Math.min(listed.length - 1, listed.indexOf(view.selected) + step))]);
  } else return;
  event.preventDefault();
};
filter();
