// Every topic by period or group, or with the mean of a numeric column.
(() => {
  const { el, fill, count, percent, quantity, within, browse, link, gauge } = Report;
  const view = Report.byId("breakdown");
  if (!view) return;
  const [form, note, place, sheets] = ["form", "[role=status]", ".scroll", ".printed"].map((selector) => view.querySelector(selector));
  const [COLUMNS_PRINTED, FEW] = [6, 10];
  let forPrint = () => [];

  // Each heading with its topics, then the other topics, then the totals.
  function rows(tallies, cells) {
    const under = new Set(tallies.headings.flatMap((heading) => heading.topics));
    const row = (key, isTotal) =>
      el(isTotal ? "tr.total" : "tr", { "data-key": key }, el("th", { scope: "row" }, link(tallies.named.get(key))), cells(key));
    const alone = tallies.topics.filter(({ key }) => !under.has(key));
    return [
      tallies.headings.map((heading) => [row(heading.key, true), heading.topics.map((key) => row(key))]),
      under.size > 0 && alone.length > 0 && el("tr.total", {}, el("th", {}, "Under no heading")),
      alone.map(({ key }) => row(key)),
      [...tallies.rest, "all"].map((key) => row(key, true)),
    ];
  }

  function countTable(facet, tallies) {
    const get = tallies.by([facet]);
    const buckets = tallies.buckets(facet).filter((i) => get("all", i).documents);
    const cells = (key, first, last) => {
      const sides = buckets.map((i) => get(key, i));
      const [usual, bounds] = [get(key, buckets).share, Significance.intervals(sides)];
      return buckets.slice(first, last).map((bucket, i) => {
        const [{ count: part, sum, share }, { low }] = [sides[first + i], bounds[first + i]];
        // Only what is surely above the topic's usual share is shaded, so small groups stay pale.
        const isWhole = key === "all" && !tallies.filter.tone;
        const depth = !isWhole && low > usual ? Math.min(0.12 + 0.14 * Math.log2(low / usual), 0.45) : 0;
        const words = tallies.long && key !== "all" ? percent(share) : [count(part), !isWhole && el("small", {}, percent(share))];
        const style = depth ? `background:rgba(0,114,178,${depth})` : null;
        return el("td.number", { style }, part || sum ? browse({ topic: key, ...within(facet, bucket) }, words) : "–");
      });
    };
    const outside = Math.round(get("all", -1).documents);
    fill(
      note,
      tallies.long ? "Each topic's share of the text in a column. " : "Documents that mention a topic, and their share of the column. Shares can add to over 100%. ",
      "A cell is shaded where the topic is surely more common than it usually is.",
      outside > 0 &&
        ` Not in the table: ${Report.counted(outside, "document")} with no ${facet.key === "period" ? "date" : "value, or a rarer one"}.`,
    );
    const table = (first, last) => {
      const head = buckets.slice(first, last).map((i) => el("th.number", { scope: "col" }, el("bdi", {}, facet.names[i])));
      const body = rows(tallies, (key) => cells(key, first, last));
      return el("table.grid", {}, el("thead", {}, el("tr", {}, el("th", {}, "Topic"), head)), el("tbody", {}, body));
    };
    // Paper does not scroll.
    forPrint = () => buckets.map((_, i) => i % COLUMNS_PRINTED === 0 && table(i, i + COLUMNS_PRINTED));
    return table(0);
  }

  function meanTable(m, tallies) {
    const { name, centre } = tallies.means[m];
    const of = (key, tone) => ({ key, ...Significance.mean(tallies.whole(key, tone).means[m], centre) });
    const known = (items) => items.map(({ key }) => of(key)).filter(({ value }) => !Number.isNaN(value)).sort((a, b) => (a.count < FEW) - (b.count < FEW) || a.value - b.value);
    const [origin, topics] = [of("rows", null).value, known(tallies.topics)];
    const reach = 1.2 * Math.max(...topics.map(({ value }) => Math.abs(value - origin)));
    const row = (kind) => (mean) =>
      el(
        mean.count < FEW ? `${kind}.chance` : kind,
        { "data-key": mean.key },
        el("th", { scope: "row" }, link(tallies.named.get(mean.key))),
        el("td.number", {}, mean === rows ? count(mean.count) : browse({ topic: mean.key }, count(mean.count))),
        el("td.number", {}, quantity(mean.value)),
        el("td.number", {}, mean.low !== undefined && el("small", {}, `${quantity(mean.low)} to ${quantity(mean.high)}`)),
        el("td.picture", {}, gauge({ ...mean, origin }, [origin - reach, origin + reach])),
      );
    const weighted = tallies.long && " A long document counts by the topic's weight in it.";
    fill(note, `Of the documents that mention a topic and have a value. The lowest come first, but those of under ${FEW} last. Bars start from the mean of all rows.`, weighted);
    const head = ["Documents", `Mean ${name}`, "95% interval"].map((words) => el("th.number", {}, words));
    const totals = [tallies.headings, tallies.rest.map((key) => ({ key })), [{ key: "all" }]].flatMap(known);
    const rows = of("rows", null);
    if (rows.count > of("all").count) totals.push(rows);
    forPrint = () => meanTable(m, tallies);
    return el(
      "table.figures",
      {},
      el("thead", {}, el("tr", {}, el("th", {}, "Topic"), head, el("td.picture"))),
      el("tbody", {}, topics.map(row("tr")), totals.map(row("tr.total"))),
    );
  }

  Report.onView("#breakdown", (_, query, tallies) => {
    const options = [
      ...[...tallies.groupings, tallies.periods].filter(Boolean).map(({ key, unit }) => [`by ${key}`, `Topics by ${unit}`]),
      ...tallies.means.map(({ name }) => [`mean ${name}`, `Mean ${name} by topic`]),
    ];
    if (!form.show) fill(form.firstElementChild, Report.field("Show", "show", options));
    const { show } = Report.setControls(form, { show: query.mean ? `mean ${query.mean}` : `by ${query.by}` });
    const facet = tallies.facets.find(({ key }) => show === `by ${key}`);
    fill(place, facet ? countTable(facet, tallies) : meanTable(tallies.means.findIndex(({ name }) => show === `mean ${name}`), tallies));
  });
  form.addEventListener("input", () => Report.change(Object.fromEntries([form.show.value.match(/(\w+) (.*)/s).slice(1)])));
  addEventListener("beforeprint", () => view.matches(".shown") && fill(sheets, forPrint()));
  addEventListener("afterprint", () => fill(sheets));
})();
