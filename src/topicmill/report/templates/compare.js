// Two groups, or two runs of periods, side by side.
const Compare = (() => {
  const { el, fill, count, counted, percent, signed, sum, within, browse, link, field, gauge } = Report;
  const view = Report.byId("compare");
  if (!view) return;
  const [form, verdict, tables] = ["form", "[role=status]", "#differences"].map((s) => view.querySelector(s));
  const [LEVEL, MOVER_LEVEL, RECENT] = [0.05, 0.01, 0.25];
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

  // The latest periods with about a quarter of the documents and all before, or the two largest groups.
  function defaults(facet, tallies) {
    const sizes = facet.names.map((_, i) => tallies.by([facet])("all", i).documents);
    if (facet.key !== "period") {
      const [a, b] = [...sizes.keys()].sort((i, j) => sizes[j] - sizes[i]).map((i) => facet.names[i]);
      return { a, b };
    }
    const filled = [...sizes.keys()].filter((i) => sizes[i]);
    let [before, best, least] = [0, 0, Infinity];
    const wanted = sum(sizes) * (1 - RECENT);
    filled.slice(0, -1).forEach((period, i) => {
      const miss = Math.abs((before += sizes[period]) - wanted);
      if (miss < least) [best, least] = [i, miss];
    });
    const [b, b_to, a, a_to] = [0, best, best + 1, filled.length - 1].map((i) => facet.starts[filled[i] ?? filled[0] ?? 0]);
    return { a, a_to, b, b_to };
  }

  function side(facet, chosen, which, tallies) {
    if (facet.key === "period") {
      const ends = [which, `${which}_to`].map((key) => facet.starts.indexOf(chosen[key])).sort((i, j) => i - j);
      const buckets = range(...ends).filter((i) => tallies.buckets(facet).includes(i));
      const [first, last] = [buckets[0], buckets.at(-1)];
      const name = facet.names[first] + (last > first ? ` to ${facet.names[last]}` : "");
      return { name, buckets, query: within(facet, first, last) };
    }
    const group = facet.names.indexOf(chosen[which]);
    const name = /^[\d.,]+$/.test(chosen[which]) ? `${facet.unit} ${chosen[which]}` : chosen[which];
    if (group >= 0) return { name, buckets: [group], query: within(facet, group) };
    return { name: "all the others", buckets: range(0, facet.names.length - 1).filter((i) => facet.names[i] !== chosen.a) };
  }

  // Real differences come first, and then the largest. Two periods must also differ like for like.
  function differences(keys, facet, sides, tallies, level = LEVEL) {
    const mix = facet.key === "period" && tallies.mix;
    const pairs = keys.map((key) => sides.map(({ buckets }) => tallies.by([facet])(key, buckets)));
    const within = (key) => range(-1, mix.names.length - 1).map((g) => sides.map(({ buckets }) => tallies.by([facet, mix])(key, buckets, g)));
    const tests = Significance.compare(pairs);
    const alike = mix ? Significance.compare(keys.map((key) => Significance.likeForLike(within(key)))) : tests;
    return tests
      .map((test, i) => {
        const isReal = alike[i].q < level && alike[i].value * test.value > 0;
        const isMix = !isReal && test.q < level && !(alike[i].value / test.value > 0.5);
        return { ...test, q: alike[i].q, item: tallies.named.get(keys[i]), pair: pairs[i], isReal, isMix };
      })
      .sort((x, y) => y.isReal - x.isReal || Math.abs(y.value) - Math.abs(x.value));
  }

  function table(title, rows, sides, { long }) {
    const reach = 1.25 * Math.max(...rows.map(({ value }) => Math.abs(value)));
    const points = (value) => signed(100 * value, 1);
    const cell = ({ item, pair }, s) => {
      const words = [percent(pair[s].share), !long && [" ", el("small", {}, count(pair[s].count))]];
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
        el(
          "td",
          { title: `Adjusted p: ${row.q.toPrecision(2)}` },
          row.isReal ? el("span.badge.good", {}, "Real") : el("small", {}, row.isMix ? "Mix of groups" : "Could be chance"),
        ),
      );
    const head = sides.map(({ name }, s) =>
      el("th.number", {}, el("bdi", {}, name), el("div", {}, el("small", {}, counted(Math.round(rows[0].pair[s].documents), "document")))),
    );
    const first = el("tr", {}, el("th", {}, title), head, el("th.number", {}, "Gap, in points"), el("td.picture"), el("th", {}, "Is it real?"));
    const whole = el("table.figures", {}, el("thead", {}, first), el("tbody", {}, rows.map(line)));
    return el("div.card", { "data-follows": "" }, el("div.scroll", {}, whole));
  }

  function inWords(rows, sides, { mix }) {
    const topics = rows.filter((row) => row.item.page);
    const [real, mixed] = ["isReal", "isMix"].map((kind) => topics.filter((row) => row[kind]));
    const ofMix = mixed.length > 0 && ` For ${counted(mixed.length, "topic")} the gap is due to a different mix of “${mix.unit}”.`;
    if (rows[0].low === undefined) return "One side has only one document, so chance cannot be ruled out for any topic.";
    if (!real.length) return [`No topic differs${ofMix ? ", like for like," : ""} by more than chance would.`, ofMix, " Small sides can hide real differences."];
    const most = (row, s) => {
      const [own, other] = [s, 1 - s].map((i) => percent(row.pair[i].share));
      return [" More common in ", el("bdi", {}, sides[s].name), ": above all ", Report.named(row.item), ` (${own} against ${other}).`];
    };
    const leading = [1, -1].map((sign) => real.find(({ value, item }) => sign * value > 0 && !item.general));
    const tally = `${real.length} of ${counted(topics.length, "topic")} ${real.length === 1 ? "differs" : "differ"} by more than chance would.`;
    return [el("b", {}, tally), leading.map((row, s) => row && most(row, s)), ofMix];
  }

  // Why two sides cannot be compared, if so.
  function fault(facet, sides, tallies) {
    if (sides.some(({ buckets }) => !tallies.by([facet])("all", buckets).size)) return "One side has no documents here. Choose another, or widen the filter.";
    return sides[0].buckets.some((i) => sides[1].buckets.includes(i)) && "The two sides overlap. Choose two that have no documents in common.";
  }

  // For the overview, under a filter.
  function movers(tallies) {
    const facet = tallies.periods;
    const sides = ["a", "b"].map((which) => side(facet, defaults(facet, tallies), which, tallies));
    if (fault(facet, sides, tallies) || !tallies.topics.length) return el("p", {}, "The filter leaves no two periods to compare.");
    const rows = differences(tallies.topics.map(({ key }) => key), facet, sides, tallies, MOVER_LEVEL);
    const item = ({ item, pair }) => el("li", {}, link(item), el("span.note", {}, `${percent(pair[1].share)} → `, el("b", {}, percent(pair[0].share))));
    const lists = [[1, "▲ Topics that rose"], [-1, "▼ Topics that fell"]].map(([sign, heading]) => {
      const moved = rows.filter((row) => row.isReal && sign * row.value > 0 && !row.item.general).slice(0, 3);
      return moved.length > 0 && [el("h3", {}, heading), el("ul.movers", {}, moved.map(item))];
    });
    const none = el("p", {}, "No topic's share differs by more than chance would.");
    return [el("p.note", {}, `${sides[0].name}, against ${sides[1].name}.`), lists.some(Boolean) ? lists : none];
  }

  Report.onView("#compare", (_, query, tallies) => {
    const fields = form.firstElementChild;
    const isOpen = (facet) => tallies.buckets(facet).length > 1;
    const facet = tallies.facets.find(({ key }) => key === query.by) ?? tallies.facets.find(isOpen) ?? tallies.facets[0];
    if (!form.by) fill(fields, field("By", "by", tallies.facets.map(({ key, unit }) => [key, unit])));
    if (form.dataset.facet !== facet.key) {
      for (const label of [...fields.children].slice(1)) label.remove();
      fields.append(...sideFields(facet));
      form.dataset.facet = facet.key;
    }
    const chosen = Report.setControls(form, { ...query, by: facet.key }, defaults(facet, tallies));
    const sides = ["a", "b"].map((which) => side(facet, chosen, which, tallies));
    fill(tables);
    if (fault(facet, sides, tallies)) return fill(verdict, fault(facet, sides, tallies));
    const families = [
      ["Topic", [...tallies.topics.map(({ key }) => key), ...tallies.rest]],
      ["Heading", tallies.headings.map(({ key }) => key)],
    ].filter(([, keys]) => keys.length);
    const found = families.map(([title, keys]) => [title, differences(keys, facet, sides, tallies)]);
    fill(verdict, inWords(found[0][1], sides, tallies));
    fill(tables, found.map(([title, rows]) => table(title, rows, sides, tallies)));
  });
  form.addEventListener("input", ({ target }) =>
    Report.change(target.name === "by" ? { by: target.value } : Object.fromEntries(new FormData(form))),
  );
  return { movers };
})();
