// How fast each working choice is: a table whose last column is a plot. reporting/timings.py ranks and words the rows.
import { data } from "./data.js";
import { h, pagedList, scrolling, unseen } from "./dom.js";

/** A bar to the median, and a whisker over the spread. */
function latencyPlot([low, median, high], longest) {
  const share = (seconds) => `${(100 * seconds) / longest}%`;
  const [length, whisker] = [h("i.median"), h("i.spread")];
  length.style.width = share(median);
  Object.assign(whisker.style, { left: share(low), width: share(high - low) });
  return h("div.latency", { "aria-hidden": "true" }, length, whisker);
}

function rankingCard({ case: name, about, rows, problems }) {
  const longest = Math.max(...rows.map(({ span }) => span[2]));
  const line = ({ place, label, figures, span }) =>
    h(
      place ? "tr" : "tr.eager",
      h("td", place),
      h("th", { scope: "row" }, label),
      figures.map((figure) => h("td.figure", figure)),
      h("td.plot", latencyPlot(span, longest)),
    );
  const head = h(
    "tr",
    ["place", "choice"].map((heading) => h("th", { scope: "col" }, heading)),
    data.timings.headings.map((heading) => h("th.figure", { scope: "col" }, heading)),
    h("th", { scope: "col" }, unseen("plot")),
  );
  return h(
    "section.card",
    h("div.card-head", h("h2", name), h("span.quiet", about)),
    rows.length > 0 && scrolling(`Timings of ${name} (${about})`, h("table.timings", h("thead", head), h("tbody", rows.map(line)))),
    problems.length > 0 && h("ul.plain.card-body.quiet", problems.map((problem) => h("li", problem))),
  );
}

export const timingsHeadline = () => h("div.headline", h("h1", "How fast, and how large"), h("p.quiet", data.timings.legend));
export const timingsView = () => pagedList(h("div"), data.timings.rankings, 20, rankingCard);
