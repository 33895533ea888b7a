// Every topic by period or group, or with the mean of a numeric column.
(() => {
  const { el, fill, count, percent, quantity, sum, within, browse, link, gauge } = Report;
  const view = Report.byId("breakdown");
  if (!view) return;
  const [form, note, place] = ["form", "[role=status]", ".scroll"].map((selector) => view.querySelector(selector));

  // Each heading with its topics, then the other topics, then what makes the total.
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
    const cells = (key) => {
      const [sums, counts, lows] = ["sum", "count", "low"].map((table) => facet[table][tallies.column.get(key)]);
      const usual = sum(sums) / sum(facet.sizes);
      return counts.map((part, i) => {
        const [share, low] = [sums[i] / facet.sizes[i], lows[i]];
        // Only what is surely above the topic's usual share is shaded, so small groups stay pale.
        const depth = key !== "all" && low > usual ? Math.min(0.12 + 0.14 * Math.log2(low / usual), 0.45) : 0;
        const isCount = !tallies.long || key === "all";
        const words = isCount ? [count(part), key !== "all" && el("small", {}, percent(share))] : percent(share);
        const style = depth ? `background:rgba(0,114,178,${depth})` : null;
        return el("td.number", { style }, part ? browse({ topic: key, ...within(facet, i) }, words) : "–");
      });
    };
    const outside = tallies.documents - sum(facet.documents);
    fill(
      note,
      tallies.long ? "Each topic's share of the text in a column. " : "Documents, and their share of the column. ",
      "A cell is shaded where the topic is surely more common than it usually is.",
      outside > 0 &&
        ` Not in the table: ${Report.counted(outside, "document")} with no ${facet.key === "period" ? "date" : "value, or a rarer one"}.`,
    );
    const head = facet.names.map((name) => el("th.number", { scope: "col" }, el("bdi", {}, name)));
    return el("table.grid", {}, el("thead", {}, el("tr", {}, el("th", {}, "Topic"), head)), el("tbody", {}, rows(tallies, cells)));
  }

  function meanTable(means, tallies) {
    const of = (key) => {
      const [value, low, high, size] = ["mean", "low", "high", "sizes"].map((table) => means[table][tallies.column.get(key)]);
      return { key, value, low, high, size };
    };
    const known = (items) => items.map(({ key }) => of(key)).filter(({ value }) => value !== null).sort((a, b) => a.value - b.value);
    const [origin, topics] = [of("all").value, known(tallies.topics)];
    const reach = 1.2 * Math.max(...topics.map(({ value }) => Math.abs(value - origin)));
    const row = (kind) => (mean) =>
      el(
        kind,
        { "data-key": mean.key },
        el("th", { scope: "row" }, link(tallies.named.get(mean.key))),
        el("td.number", {}, browse({ topic: mean.key }, count(mean.size))),
        el("td.number", {}, quantity(mean.value)),
        el("td.number", {}, mean.low !== null && el("small", {}, `${quantity(mean.low)} to ${quantity(mean.high)}`)),
        el("td.picture", {}, gauge({ ...mean, origin }, [origin - reach, origin + reach])),
      );
    const weighted = tallies.long && " A long document counts by the topic's weight in it.";
    fill(note, "The lowest first, of the documents that have a value. Bars start from the mean of all.", weighted);
    const head = ["Documents", `Mean ${means.name}`, "95% interval"].map((words) => el("th.number", {}, words));
    const totals = [tallies.headings, tallies.rest.map((key) => ({ key })), [{ key: "all" }]].flatMap(known);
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
    fill(place, facet ? countTable(facet, tallies) : meanTable(tallies.means.find(({ name }) => show === `mean ${name}`), tallies));
  });
  form.addEventListener("input", () => Report.change(Object.fromEntries([form.show.value.match(/(\w+) (.*)/s).slice(1)])));
})();
