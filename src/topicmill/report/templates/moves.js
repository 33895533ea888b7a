// What accounts for a move of the mean rating between two periods.
(() => {
  const { el, fill, signed, quantity, counted, sum } = Report;
  const form = document.querySelector("#rating-move form");
  if (!form) return;
  const { terms, periods } = JSON.parse(form.dataset.periods);
  const LEAST = 0.005;
  const WORDS = { negative: ["Fewer complaints of", "More complaints of"], positive: ["Less praise of", "More praise of"] };

  function show(view, tallies, [a, b]) {
    const box = view.querySelector("[data-move]");
    const change = b.mean - a.mean;
    const parts = terms.map(([topic, sentiment, effect], t) => {
      const isMore = (b.terms[t] - a.terms[t]) * effect > 0;
      const words = (WORDS[sentiment] ?? ["Less of", "More of"])[Number(isMore)];
      return { value: b.terms[t] - a.terms[t], what: [words, " ", topic == null ? "what fits no topic" : Report.named(tallies.named.get(String(topic)))] };
    });
    parts.push({ value: b.groups - a.groups, what: `A different mix of ${tallies.mix ? `“${tallies.mix.unit}”` : "groups"}` });
    const largest = parts
      .filter(({ value }) => Math.abs(value) >= LEAST)
      .sort((x, y) => Math.abs(y.value) - Math.abs(x.value))
      .slice(0, Number(box.dataset.move));
    const rest = { value: change - sum(largest.map(({ value }) => value)), what: "All else" };
    const isSure = Math.abs(change) > 1.96 * Math.hypot(a.error, b.error);
    const side = ({ name, mean, raters }) => [el("b", {}, quantity(mean)), ` (${name}, ${counted(raters, "rating")})`];
    const row = ({ what, value }) => el("li", {}, el("span", {}, what), el("span.note", {}, signed(value, 2)));
    fill(
      box,
      el("p", {}, "The mean rating went from ", side(a), " to ", side(b), isSure ? "." : ", which could be chance."),
      (isSure || view.id === "rating") && largest.length > 0 && el("ul.movers", {}, [...largest, rest].map(row)),
    );
  }

  const options = periods.map(({ name }) => [name, name]);
  fill(form, Report.field("Compare", "a", options), Report.field("With", "b", options));
  form.addEventListener("input", () => Report.change(Object.fromEntries(new FormData(form))));
  Report.onView("#rating", (view, query, tallies) => {
    const { a, b } = Report.setControls(form, query, { a: periods[0].name, b: periods[1].name });
    show(view, tallies, [a, b].map((name) => periods.find((period) => period.name === name)));
  });
  // The overview prints as its summary.
  Report.onView("#overview, #summary", (view, query, tallies) => show(Report.byId("summary"), tallies, periods));
})();
