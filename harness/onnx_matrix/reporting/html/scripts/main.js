// The frame of the page, and which view the address asks for.
import { address, link, viewLink } from "./address.js";
import { caseHeadline, caseView } from "./case.js";
import { causesHeadline, causesView } from "./causes.js";
import { buildDrawer, showCell } from "./cell.js";
import { differencePanel } from "./changes.js";
import { cells, data, exportAxes, phrase } from "./data.js";
import { byId, counted, fill, h, moment } from "./dom.js";
import { AXIS_FILTERS, buildFilters, selection, showFilters } from "./filters.js";
import { historyHeadline, historyView } from "./history.js";
import { operatorsHeadline, operatorsView } from "./operators.js";
import { overview, reachSummary } from "./overview.js";
import { timingsHeadline, timingsView } from "./timings.js";
import { runHeadline, runView } from "./versions.js";

const VIEWS = [
  { name: null, tab: "Overview", lead: (chosen) => [differencePanel(), reachSummary(chosen)], body: overview, filters: true },
  { name: "causes", tab: "Causes", lead: causesHeadline, body: causesView, filters: true },
  { name: "operators", tab: "Operators", lead: operatorsHeadline, body: operatorsView, filters: ["q", "topic", ...AXIS_FILTERS] },
  data.history && { name: "history", tab: "History", lead: historyHeadline, body: historyView, filters: ["q"] },
  data.timings && { name: "speed", tab: "Speed", lead: timingsHeadline, body: timingsView, filters: [] },
  { name: "run", tab: "Run", lead: runHeadline, body: runView, filters: [] },
].filter(Boolean);
const CASE_VIEW = { lead: caseHeadline, body: caseView, filters: AXIS_FILTERS };

const scrolled = new Map();
let drawn, drawnPage;

function drawView() {
  const parameters = address();
  const tab = VIEWS.find((view) => view.name === parameters.get("view")) ?? VIEWS[0];
  const view = parameters.has("case") ? CASE_VIEW : tab;
  const chosen = selection();
  const page = parameters.has("case") ? `case ${parameters.get("case")}` : tab.tab;
  if (drawnPage) scrolled.set(drawnPage, scrollY);

  fill(byId("tabs"), VIEWS.map((other) => h("a", { href: viewLink(other.name), "aria-current": other === tab && "page" }, other.tab)));
  fill(byId("lead"), view.lead(chosen));
  showFilters(view.filters);
  fill(byId("view"), view.body(chosen));
  document.title = `${parameters.get("case") ?? tab.tab} · onnx-matrix`;
  byId("announcement").textContent = byId("view").querySelector(".size, .empty")?.textContent ?? "";

  if (drawnPage) {
    // The link that was followed has just been replaced, and the keyboard would start again from the top.
    if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });
    if (page !== drawnPage) scrollTo(0, view === CASE_VIEW ? 0 : (scrolled.get(page) ?? 0));
  }
  drawnPage = page;
}

function draw() {
  const cell = address().get("cell");
  if (cell === null) showCell(null);
  // Opening and closing a cell leaves the view alone, and with it the scroll position and the focus.
  if (link({}) !== drawn) drawView();
  drawn = link({});
  if (cell !== null) showCell(cell);
}

function buildFrame() {
  const { started, complete, left_out: leftOut } = data.run;
  const span = (axis, [first, ...rest]) =>
    first && (rest.length ? axis.ranged && phrase(axis, `${first} to ${rest.at(-1)}`) : phrase(axis, first));
  const parts = [counted(cells.length, "cell"), ...exportAxes.map((axis) => span(axis, axis.values)), moment(started)];
  byId("facts").textContent = parts.filter(Boolean).join(" · ");

  const errors = cells.filter((cell) => cell.verdict.status === "error").length;
  fill(
    byId("notices"),
    !complete && h("p.notice", h("b", "This run is partial."), " It was interrupted, so cells are absent. The same command goes on from here."),
    errors > 0 &&
      h("p.notice", h("b", `Nothing is known of ${counted(errors, "cell")}:`), " the set-up broke. ", h("a", { href: "#view=causes&verdict=error" }, "See why")),
  );
  fill(
    byId("footer"),
    h("p", "Rules speak only of the cells that were run: “torch ≥ 2.1” means each such release in this run, and no other."),
    leftOut.length > 0 && h("p", "Some of the grid makes no cell: ", h("a", { href: "#view=run" }, "what was left out"), "."),
  );
  byId("skip").addEventListener("click", () => byId("view").focus());
}

/** The system's theme, until the button is used. Storage may be barred for a page on disk. */
function buildTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const label = () => (byId("theme").textContent = `${other() === "dark" ? "Dark" : "Light"} theme`);
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };
  const saved = stored((storage) => storage.getItem("onnx-matrix-theme"));
  if (saved) root.dataset.theme = saved;
  byId("theme").addEventListener("click", () => {
    root.dataset.theme = other();
    stored((storage) => storage.setItem("onnx-matrix-theme", root.dataset.theme));
    label();
  });
  system.addEventListener("change", label);
  label();
}

buildTheme();
buildFrame();
buildFilters();
buildDrawer();
draw();
addEventListener("hashchange", draw);
byId("view").removeAttribute("aria-busy");
