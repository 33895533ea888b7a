// Two groups, or two runs of periods, side by side.
(() => {
  const { el, fill, count, counted, percent, signed, sum, within, browse, link, field, gauge } = Report;
  const view = Report.byId("compare");
  if (!view) return;
  const [form, verdict, tables] = ["form", "[role=status]", "#differences"].map((s) => view.querySelector(s));
  const LEVEL = 0.05;
  const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

  function sideFields(facet) {
    if (facet.key !== "period") {
      const groups = facet.names.map((name) => [name, name]);
      return [field("This group", "a", groups), field("Against", "b", [...groups, ["\n", "All the others"]])];
    }
    const dates = facet.starts.map((start, i) => [start, facet.names[i]]);
    const labels = { a: "This period, from", a_to: "to", b: "Against, from", b_to: "to" };
    return Object.entries(labels).map(([key, words]) => field(words, key, dates));
  }

  // The first screen's recent and earlier periods, or the two largest groups.
  function defaults(facet, { recent }) {
    const { starts, names, documents } = facet;
    if (facet.key === "period") return { a: starts[recent], a_to: starts.at(-1), b: starts[0], b_to: starts[recent - 1] };
    const [a, b] = range(0, names.length - 1).sort((i, j) => documents[j] - documents[i]);
    return { a: names[a], b: names[b] };
  }

  function side(facet, chosen, which) {
    if (facet.key === "period") {
      const [first, last] = [which, `${which}_to`].map((key) => facet.starts.indexOf(chosen[key])).sort((i, j) => i - j);
      const name = facet.names[first] + (last > first ? ` to ${facet.names[last]}` : "");
      return { name, buckets: range(first, last), query: within(facet, first, last) };
    }
    const group = facet.names.indexOf(chosen[which]);
    const name = /^[\d.,]+$/.test(chosen[which]) ? `${facet.unit} ${chosen[which]}` : chosen[which];
    if (group >= 0) return { name, buckets: [group], query: within(facet, group) };
    return { name: "all the others", buckets: range(0, facet.names.length - 1).filter((i) => facet.names[i] !== chosen.a) };
  }

  // Real differences come first, and then the largest.
  function differences(keys, facet, sides, tallies) {
    const pairs = keys.map((key) =>
      sides.map(({ buckets }) => {
        const total = (values) => sum(buckets.map((i) => values[i]));
        const own = ["count", "sum", "first", "second"].map((table) => [table, total(facet[table][tallies.column.get(key)])]);
        const shared = ["documents", "units", "copies"].map((list) => [list, total(facet[list])]);
        return { size: total(facet.sizes), ...Object.fromEntries([...shared, ...own]) };
      }),
    );
    return Significance.compare(pairs)
      .map((test, i) => ({ ...test, item: tallies.named.get(keys[i]), pair: pairs[i], isReal: test.q < LEVEL }))
      .sort((x, y) => y.isReal - x.isReal || Math.abs(y.value) - Math.abs(x.value));
  }

  function table(title, rows, sides, { long }) {
    const reach = 1.25 * Math.max(...rows.map(({ value }) => Math.abs(value)));
    const points = (value) => signed(100 * value, 1);
    const cell = ({ item, pair }, s) => {
      const words = [percent(pair[s].sum / pair[s].size), !long && [" ", el("small", {}, count(pair[s].count))]];
      return el("td.number", {}, browse(sides[s].query && { topic: item.key, ...sides[s].query }, words));
    };
    const line = (row) =>
      el(
        row.isReal ? "tr" : "tr.chance",
        { "data-key": row.item.key, "data-q": row.q },
        el("th", { scope: "row" }, link(row.item)),
        [0, 1].map((s) => cell(row, s)),
        el("td.number", { title: row.low === undefined ? null : `95%: ${points(row.low)} to ${points(row.high)}` }, points(row.value)),
        el("td.picture", {}, gauge(row, [-reach, reach])),
        el("td", { title: `Adjusted p: ${row.q.toPrecision(2)}` }, row.isReal ? el("span.badge.good", {}, "Real") : el("small", {}, "Could be chance")),
      );
    const head = sides.map(({ name }, s) =>
      el("th.number", {}, el("bdi", {}, name), el("div", {}, el("small", {}, counted(rows[0].pair[s].documents, "document")))),
    );
    const first = el("tr", {}, el("th", {}, title), head, el("th.number", {}, "Gap, in points"), el("td.picture"), el("th", {}, "Is it real?"));
    const whole = el("table.figures", {}, el("thead", {}, first), el("tbody", {}, rows.map(line)));
    return el("div.card", {}, el("div.scroll", {}, whole));
  }

  function inWords(rows, sides) {
    const real = rows.filter((row) => row.isReal && row.item.page);
    const topics = rows.filter((row) => row.item.page).length;
    if (rows[0].low === undefined) return "One side has only one text, so chance cannot be ruled out for any topic.";
    if (!real.length) return "No topic differs by more than chance would. Small sides can hide real differences.";
    const most = (row, s) => {
      const [own, other] = [s, 1 - s].map((i) => percent(row.pair[i].sum / row.pair[i].size));
      const topic = el("a", { href: `#topic-${row.item.key}` }, Report.name(row.item));
      return [" More common in ", el("bdi", {}, sides[s].name), ": above all ", topic, ` (${own} against ${other}).`];
    };
    const leading = [real.find(({ value }) => value > 0), real.find(({ value }) => value < 0)];
    const tally = `${real.length} of ${counted(topics, "topic")} ${real.length === 1 ? "differs" : "differ"} by more than chance would.`;
    return [el("b", {}, tally), leading.map((row, s) => row && most(row, s))];
  }

  Report.onView("#compare", (_, query, tallies) => {
    const fields = form.firstElementChild;
    const facet = tallies.facets.find(({ key }) => key === query.by) ?? tallies.facets[0];
    if (!form.by) fill(fields, field("By", "by", tallies.facets.map(({ key, unit }) => [key, unit])));
    if (form.dataset.facet !== facet.key) {
      for (const label of [...fields.children].slice(1)) label.remove();
      fields.append(...sideFields(facet));
      form.dataset.facet = facet.key;
    }
    const chosen = Report.setControls(form, { ...query, by: facet.key }, defaults(facet, tallies));
    const sides = ["a", "b"].map((which) => side(facet, chosen, which));
    fill(tables);
    if (sides[0].buckets.some((i) => sides[1].buckets.includes(i))) {
      return fill(verdict, "The two sides overlap. Choose two that have no documents in common.");
    }
    const families = [
      ["Heading", tallies.headings.map(({ key }) => key)],
      ["Topic", [...tallies.topics.map(({ key }) => key), ...tallies.rest]],
    ].filter(([, keys]) => keys.length);
    const found = families.map(([title, keys]) => [title, differences(keys, facet, sides, tallies)]);
    fill(verdict, inWords(found.at(-1)[1], sides));
    fill(tables, found.map(([title, rows]) => table(title, rows, sides, tallies)));
  });
  form.addEventListener("input", ({ target }) =>
    Report.change(target.name === "by" ? { by: target.value } : Object.fromEntries(new FormData(form))),
  );
})();
