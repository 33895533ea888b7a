// A topic's or a pole's share over time and by group, and its examples, on its own page.
const Trends = (() => {
  const { el, fill, count, percent, sum, address, within, browse, gauge } = Report;
  const [GROUPS_SHOWN, EXAMPLES] = [12, 5];
  const [BLUE, ORANGE, NAVY, GREY] = ["#0072b2", "#d55e00", "#12263a", "#66717f"];
  // The mix of groups gets a line if it alone would move a share by this part of the largest.
  const MIX_MATTERS = 0.2;

  // The traces have a point for each of `buckets`. Long periods stand on an axis of years.
  function draw(chart, periods, buckets, traces, yaxis, open) {
    const yearly = !["day", "week", "month", "quarter"].includes(periods.unit);
    const x = buckets.map((p) => (yearly ? Number(periods.starts[p].slice(0, 4)) : periods.starts[p]));
    const notes = traces.at(-1).hovertext;
    chart.ariaLabel = notes.length ? `Over time. From ${notes[0]}. To ${notes.at(-1)}.` : "No documents.";
    if (!chart.open) {
      const listen = () => chart.on("plotly_click", ({ points }) => chart.open(points[0].pointIndex));
      chart.addEventListener("drawn", listen, { once: true });
    }
    chart.open = (point) => (location.hash = address("search", { ...open, ...within(periods, buckets[point]) }));
    const xaxis = { showgrid: false, ...(x.length <= 6 && { tickvals: x }) };
    plot(chart, {
      data: traces.map((trace) => ({ x, hoverinfo: "text", showlegend: Boolean(trace.name), ...trace })),
      layout: { showlegend: traces.filter(({ name }) => name).length > 1, hovermode: "x", xaxis, yaxis: { rangemode: "tozero", ...yaxis } },
    });
  }

  // The shares that the periods would have if each group kept its usual one.
  function ofTheMix(key, buckets, tallies) {
    const get = tallies.by([tallies.periods, tallies.mix]);
    const usual = [-1, ...tallies.mix.names.keys()].map((group) => [group, get(key, buckets, group).share || 0]);
    return buckets.map((p) => sum(usual.map(([group, share]) => share * get(key, p, group).size)) / get(key, p).size);
  }

  // What to ask the search for. The key of a component's low pole ends in a minus.
  function wanted(key, tallies) {
    const [component, low] = key.split("-");
    return tallies.named.get(component)?.page === "component" ? { component, pole: low === undefined ? "high" : "low" } : { topic: key };
  }

  function overTime(chart, tallies) {
    const [{ periods, mix }, key] = [tallies, chart.dataset.trend];
    const [buckets, open] = [tallies.buckets(periods), wanted(key, tallies)];
    const of = (tone) => buckets.map((p) => tallies.by([periods], tone)(key, p));
    const [sides, tones] = [of(), open.topic && tallies.judged && !tallies.filter.tone ? { positive: BLUE, negative: ORANGE } : null];
    const [y, bounds] = [sides.map(({ share }) => share), Significance.intervals(sides)];
    const hovertext = sides.map((own, i) => {
      const split = tones ? `; ${count(own.positive)} positive, ${count(own.negative)} negative` : "";
      return `${periods.names[buckets[i]]}: ${percent(own.share)}, ${tallies.long && open.topic ? "in" : `${count(own.count)} of`} ${count(own.documents)} documents${split}`;
    });
    const line = (name, y, look) => ({ name, y, mode: "lines", hoverinfo: "skip", line: { width: 1.5, ...look } });
    const expected = mix ? ofTheMix(key, buckets, tallies) : [];
    const filled = new Set(tallies.filled());
    const ofFilled = (values) => values.filter((value, i) => filled.has(buckets[i]) && Number.isFinite(value));
    const [known, most] = [ofFilled(expected), Math.max(0, ...ofFilled(y))];
    const top = 1.05 * Math.max(most, ...ofFilled(bounds.map(({ high }) => high)));
    const mixMatters = Math.max(...known) - Math.min(...known) > MIX_MATTERS * most && most > 0;
    const symbol = buckets.map((p) => (periods.names[p].endsWith("(part)") ? "circle-open" : "circle"));
    const traces = [
      { ...line("", bounds.map(({ low }) => low), { width: 0 }), connectgaps: true },
      { ...line("", bounds.map(({ high }) => high), { width: 0 }), connectgaps: true, fill: "tonexty", fillcolor: "rgba(18,38,58,.1)" },
      ...Object.entries(tones ?? {}).map(([tone, color]) => line(tone, of(tone).map(({ share }) => share), { color })),
      ...(mixMatters ? [line("from the mix of groups alone", expected, { color: GREY, dash: "dash" })] : []),
      { name: (open.topic && tallies.filter.tone) ?? "all", y, hovertext, mode: "lines+markers", line: { color: NAVY }, marker: { size: 6, symbol } },
    ];
    draw(chart, periods, buckets, traces, { tickformat: ".1~%", ...(top && { range: [-top / 40, top] }) }, open);
  }

  // Of many groups, those that most surely have a large share.
  function groupRows(facet, key, tallies) {
    const open = wanted(key, tallies);
    const sides = facet.names.map((name, i) => ({ name, i, ...tallies.by([facet])(key, i) })).filter(({ size }) => size);
    const bounds = Significance.intervals(sides);
    const groups = sides
      .map((side, i) => ({ ...side, ...bounds[i], value: side.share }))
      .filter((group) => group.sum || sides.length <= GROUPS_SHOWN)
      .sort((a, b) => (b.low ?? 0) - (a.low ?? 0))
      .slice(0, GROUPS_SHOWN)
      .sort((a, b) => b.value - a.value);
    const reach = 1.3 * Math.max(...groups.map((group) => group.value));
    const rows = groups.map((group) =>
      el(
        "li",
        {},
        browse({ ...open, ...within(facet, group.i) }, el("bdi", { title: group.name }, group.name)),
        gauge(group, [0, reach]),
        el("span.number.note", {}, tallies.long && open.topic ? "" : count(group.count)),
        el("span.number", {}, percent(group.value)),
      ),
    );
    const some = rows.length < sides.length && ` These ${rows.length} of ${sides.length} stand out most surely. `;
    const others = some && open.topic && el("a", { href: address("breakdown", { by: facet.key }) }, "See all");
    return [el("ul.shares", {}, rows), el("p.note", {}, "Within each group, with 95% intervals.", some, others)];
  }

  function byGroup(card, tallies) {
    const key = card.dataset.groups;
    const options = tallies.groupings.map((facet) => el("option", {}, facet.unit));
    const [choice, list] = [el("select", { "aria-label": "Share by" }, options), el("div")];
    choice.selectedIndex = Math.max(tallies.groupings.findIndex(({ place }) => !tallies.filter.spans.has(place)), 0);
    const show = () => fill(list, groupRows(tallies.groupings[choice.selectedIndex], key, tallies));
    choice.addEventListener("change", () => (show(), Report.tellScale(tallies)));
    fill(card, el("h2", {}, "Share by ", options.length > 1 ? choice : tallies.groupings[0].unit), list);
    show();
  }

  async function examples(list, tallies) {
    const library = await Library.load();
    const chosen = Library.choice(library, tallies, list.dataset.examples);
    const byText = new Map(Library.within(library, tallies).filter(chosen.has).map((i) => [library.entries.text[i], i]));
    const found = [...byText.values()].filter((_, i) => i % Math.ceil(byText.size / EXAMPLES) === 0);
    const shown = found.map((i) => Library.show(library, [i], [], { marks: chosen.marks }));
    fill(list, shown.length ? shown : el("li", {}, "This page holds none under the filter."));
  }

  Report.onView(":has([data-trend], [data-groups], [data-examples])", async (view, query, tallies) => {
    for (const chart of Report.all("[data-trend]", view)) overTime(chart, tallies);
    for (const card of Report.all("[data-groups]", view)) byGroup(card, tallies);
    for (const list of tallies.filter.isSet ? Report.all("[data-examples]", view) : []) await examples(list, tallies);
  });
  return { draw, BLUE };
})();
