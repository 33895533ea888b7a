// The one filter, and the figures in the page's own markup that follow it.
(() => {
  const { all, byId, el, fill, count, counted, percent, quantity, field } = Report;
  const bar = byId("filter");
  const form = bar.querySelector("form");

  function makeFields({ periods, groupings, judged }) {
    const dates = periods?.starts.map((start, i) => [start, periods.names[i]]);
    return [
      periods && [field("From", "from", [["", "The start"], ...dates]), field("To", "to", [["", "The end"], ...dates])],
      groupings.map(({ key, unit, names }) => {
        const sorted = names.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
        return field(unit, `by.${key}`, [["", "Any"], ...sorted.map((name) => [name, name])]);
      }),
      judged && field("Sentiment", "sentiment", [["", "Any"], ...Object.keys(Counts.TONES).map((tone) => [tone, tone])]),
    ];
  }

  function showBar(query, tallies) {
    const { filter, periods } = tallies;
    if (!form.length) fill(form, makeFields(tallies));
    const [from, to] = ["from", "to"].map((end, i) => query[end] && periods?.starts[filter.spans.get(periods.place)?.[i]]);
    Report.setControls(form, { ...query, from, to });
    for (const select of form) select.classList.toggle("set", Boolean(select.value));
    document.body.classList.toggle("filtered", filter.isSet);
    const offered = [...tallies.facets.slice(0, 3).map(({ unit }) => unit), ...(tallies.judged ? ["sentiment"] : [])];
    const chips = filter.words.map((words) => el("bdi.badge.good", {}, words));
    fill(byId("filter-words"), filter.isSet ? chips : el("span.note", {}, `by ${offered.join(", ")}`));
    const lacking = filter.lacking.length > 0 && `This report has no “${filter.lacking.join("”, “")}”, so that is not applied.`;
    fill(byId("filter-lacking"), lacking).hidden = !lacking;
    byId("unfilter").hidden = !filter.isSet && !lacking;
    bar.hidden = !form.length;
  }

  function showFigures(view, tallies) {
    const { periods, filter } = tallies;
    function each(name, show) {
      for (const element of all(`[data-${name}]`, view)) {
        const own = tallies.whole(element.dataset[name], element.dataset.tone);
        element.classList.toggle("about", own.isEstimate);
        show(element, own);
      }
    }
    each("count", (element, own) => fill(element, element.dataset.noun ? counted(Math.round(own.count), element.dataset.noun) : count(own.count)));
    each("share", (element, own) => fill(element, percent(own.share)));
    each("mean", (element, own) => {
      const m = Number(element.dataset.column);
      fill(element, quantity(Significance.mean(own.means[m], tallies.means[m].centre).value));
    });
    const bars = all("[data-bar]", view).map((element) => [element, tallies.whole(element.dataset.bar)]);
    const largest = Math.max(1e-9, ...bars.map(([{ dataset }, own]) => (!tallies.named.get(dataset.bar).general && own.share) || 0));
    for (const [element, own] of bars) {
      const [negative, positive] = [own.negative, own.count - own.positive].map((part) => (100 * part) / (own.count || 1));
      const tones = `--negative:${negative}%;--positive:${Math.max(positive, negative)}%`;
      fill(element, el(tallies.judged ? "i.toned" : "i", { style: `width:${100 * Math.min((own.share || 0) / largest, 1)}%;${tones}` }));
    }
    const filled = periods && tallies.filled();
    for (const spark of all("[data-spark]", view)) {
      const shares = filled.map((p) => tallies.by([periods])(spark.dataset.spark, p).share || 0);
      const [most, width] = [Math.max(1e-9, ...shares), filled.at(-1) - filled[0] || 1];
      const points = shares.map((share, i) => `${(100 * (filled[i] - filled[0])) / width},${19 - (18 * share) / most}`);
      spark.firstElementChild.setAttribute("points", points.join(" "));
    }
    for (const list of all("[data-ranked]", view)) {
      list.unfiltered ??= [...list.children];
      const rank = ({ dataset }) => (dataset.id ? 2 + 2 * tallies.named.get(dataset.id).general : 0) - (tallies.whole(dataset.id ?? dataset.heading).share || 0);
      const ranked = filter.isSet ? list.unfiltered.toSorted((a, b) => rank(a) - rank(b)) : list.unfiltered;
      if (ranked.some((item, i) => item !== list.children[i])) fill(list, ranked);
    }
  }

  Report.onView(".view", (view, query, tallies) => {
    showBar(query, tallies);
    // The overview prints as its summary.
    for (const each of view.id === "overview" ? [view, byId("summary")] : [view]) showFigures(each, tallies);
  });

  const without = (query) => Object.fromEntries(Object.entries(query).filter(([key]) => !Report.isFilter(key)));
  form.addEventListener("input", () => Report.change({ ...Report.query(), ...Object.fromEntries(new FormData(form)) }));
  byId("unfilter").addEventListener("click", () => {
    Report.change(without(Report.query()), {});
    bar.querySelector("summary").focus();
  });
})();
