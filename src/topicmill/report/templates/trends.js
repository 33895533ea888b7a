// A topic's share over time and by group, on its own page.
const Trends = (() => {
  const { el, fill, count, percent, signed, address, within, browse, gauge } = Report;
  const GROUPS_SHOWN = 12;
  const BLUE = "#0072b2";

  // Long periods stand on an axis of years. `open(period)` is where a click leads.
  function draw(chart, periods, traces, yaxis, open) {
    const yearly = !["day", "week", "month", "quarter"].includes(periods.unit);
    const x = periods.starts.map((start) => (yearly ? Number(start.slice(0, 4)) : start));
    const notes = traces.at(-1).hovertext;
    chart.ariaLabel = `Over time. From ${notes[0]}. To ${notes.at(-1)}.`;
    if (!chart.open) {
      const listen = () => chart.on("plotly_click", ({ points }) => chart.open(points[0].pointIndex));
      chart.addEventListener("drawn", listen, { once: true });
    }
    chart.open = (period) => (location.hash = address("search", { ...open, ...within(periods, period) }));
    const xaxis = { showgrid: false, ...(x.length <= 6 && { tickvals: x }) };
    plot(chart, {
      data: traces.map((trace) => ({ x, hoverinfo: "text", ...trace })),
      layout: { showlegend: false, hovermode: "x", xaxis, yaxis: { rangemode: "tozero", ...yaxis } },
    });
  }

  function overTime(chart, tallies) {
    const [periods, key] = [tallies.periods, chart.dataset.trend];
    const [counts, sums, low, high] = ["count", "sum", "low", "high"].map((table) => periods[table][tallies.column.get(key)]);
    const y = sums.map((sum, i) => sum / periods.sizes[i]);
    const hovertext = periods.names.map((name, i) => {
      const part = tallies.long ? "in" : `${count(counts[i])} of`;
      return `${name}: ${percent(y[i])}, ${part} ${count(periods.documents[i])} documents`;
    });
    const edge = { mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
    const traces = [
      { ...edge, y: low },
      { ...edge, y: high, fill: "tonexty", fillcolor: "rgba(0,114,178,.15)" },
      { y, hovertext, mode: "lines+markers", line: { color: BLUE }, marker: { size: 5 } },
    ];
    draw(chart, periods, traces, { tickformat: ".1~%" }, { topic: key });
  }

  // Of many groups, those that lie most surely far from zero.
  function groupRows(facet, key, tallies) {
    const [column, isSigned] = [tallies.column.get(key), tallies.named.get(key).page === "component"];
    const surely = ({ low, high }) => Math.max(low ?? 0, -(high ?? 0));
    const groups = facet.names
      .map((name, i) => {
        const [size, sum, low, high] = ["count", "sum", "low", "high"].map((table) => facet[table][column][i]);
        return { name, i, size, sum, low, high, value: sum / facet.sizes[i] };
      })
      .filter((group) => facet.sizes[group.i])
      .filter((group) => group.sum || facet.names.length <= GROUPS_SHOWN)
      .sort((a, b) => surely(b) - surely(a))
      .slice(0, GROUPS_SHOWN)
      .sort((a, b) => b.value - a.value);
    const reach = 1.3 * Math.max(...groups.map((group) => Math.abs(group.value)));
    const rows = groups.map((group) => {
      const wanted = isSigned ? { component: key, pole: group.value < 0 ? "low" : "high" } : { topic: key };
      return el(
        "li",
        {},
        browse({ ...wanted, ...within(facet, group.i) }, el("bdi", { title: group.name }, group.name)),
        gauge(group, [isSigned ? -reach : 0, reach]),
        el("span.number.note", {}, isSigned || tallies.long ? "" : count(group.size)),
        el("span.number", {}, isSigned ? signed(group.value, 2) : percent(group.value)),
      );
    });
    const some = rows.length < facet.names.length && ` These ${rows.length} of ${facet.names.length} stand out most surely. `;
    const others = some && !isSigned && el("a", { href: address("breakdown", { by: facet.key }) }, "See all");
    return [el("ul.shares", {}, rows), el("p.note", {}, "Within each group, with 95% intervals.", some, others)];
  }

  function byGroup(card, tallies) {
    const { groups: key, quantity } = card.dataset;
    const options = tallies.groupings.map((facet) => el("option", {}, facet.unit));
    const [choice, list] = [el("select", { "aria-label": `${quantity} by` }, options), el("div")];
    const show = () => fill(list, groupRows(tallies.groupings[choice.selectedIndex], key, tallies));
    choice.addEventListener("change", show);
    fill(card, el("h2", {}, `${quantity} by `, options.length > 1 ? choice : tallies.groupings[0].unit), list);
    show();
  }

  Report.onView(":has([data-trend], [data-groups])", (view, query, tallies) => {
    for (const chart of Report.all("[data-trend]", view)) overTime(chart, tallies);
    for (const card of Report.all("[data-groups]", view)) byGroup(card, tallies);
  });
  return { draw, BLUE };
})();
