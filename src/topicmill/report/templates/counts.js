// Figures under the filter, from the cubes of sums that the page holds.
const Counts = (() => {
  const TONES = { positive: 1, negative: 2, neutral: 4 };
  const SUMS = ["count", "sum", "first", "second"];
  const OF_VALUES = ["count", "size", "squares", "first", "second"];
  const zeros = (names) => Object.fromEntries(names.map((name) => [name, 0]));

  // A `filter` has `spans`, the first and last bucket by a facet's place, and may have a `tone`.
  // `get(key, buckets, bucket)` adds up these buckets of the first of the facets `by`, within one
  // of the second. Without them it adds up all. The tone narrows a count, and never its base.
  function table(tallies, filter, by = [], tone = filter.tone) {
    const needed = [...filter.spans.keys(), ...by.map(({ place }) => place)];
    const cube = tallies.cubes.find(({ facets }) => needed.every((place) => facets.includes(`f${place}`)));
    // "rows" are all those with a topic, no answer or no text: the base of a column's mean.
    const places = [...tallies.keys, "base", "rows"];
    const [base, rows, all, ...unplaced] = ["base", "rows", "all", "no_answer", "none"].map((key) => places.indexOf(key));
    const { scale } = cube;
    const widths = [0, 1].map((i) => (by[i]?.names.length ?? 0) + 1);
    const sums = places.map(() => new Map());
    const empty = () => ({ ...zeros([...SUMS, ...Object.keys(TONES)]), means: tallies.means.map(() => zeros(OF_VALUES)) });
    for (const listed of cube.tables) {
      const column = (name) => (typeof listed[name] === "string" ? listed[listed[name]] : listed[name]);
      const spans = [...filter.spans].map(([place, span]) => [column(`f${place}`), ...span]);
      const [keys, tones, counts, weights, firsts, seconds] = ["key", "tone", ...SUMS].map(column);
      const [one, other] = by.map(({ place }) => column(`f${place}`));
      const values = "v0.count" in listed ? tallies.means.map((_, m) => OF_VALUES.map((part) => column(`v${m}.${part}`))) : [];
      const add = (key, i) => {
        const cell = (one ? one[i] + 1 : 0) * widths[1] + (other ? other[i] + 1 : 0);
        if (!sums[key].has(cell)) sums[key].set(cell, empty());
        const own = sums[key].get(cell);
        own.count += scale * counts[i];
        own.sum += scale * weights[i];
        own.first += scale ** 2 * firsts[i];
        own.second += scale ** 2 * seconds[i];
        for (const name in TONES) if (tones[i] & TONES[name]) own[name] += scale * counts[i];
        values.forEach((parts, m) => OF_VALUES.forEach((part, p) => (own.means[m][part] += scale ** (1 + (part === "squares")) * parts[p][i])));
      };
      keys.forEach((key, i) => {
        for (const [buckets, first, last] of spans) if (buckets[i] < first || buckets[i] > last) return;
        if (key === all) add(base, i);
        if (key === all || unplaced.includes(key)) add(rows, i);
        // A component has no sentiment.
        if (!tone || tones[i] & TONES[tone] || listed !== cube.tables[0]) add(key, i);
      });
    }
    const every = (i) => Array.from({ length: widths[i] }, (_, place) => place - 1);
    function total(key, buckets, bucket) {
      const found = empty();
      for (const i of buckets) {
        for (const j of bucket === undefined ? every(1) : [bucket]) {
          const own = sums[key]?.get((i + 1) * widths[1] + j + 1);
          if (!own) continue;
          for (const name of [...SUMS, ...Object.keys(TONES)]) found[name] += own[name];
          own.means.forEach((mean, m) => OF_VALUES.forEach((part) => (found.means[m][part] += mean[part])));
        }
      }
      return found;
    }
    function get(key, buckets = every(0), bucket) {
      const [own, whole] = [places.indexOf(key), base].map((place) => total(place, [buckets].flat(), bucket));
      const sizes = { documents: whole.count, units: Math.round(whole.count / scale), size: whole.sum, squares: whole.first };
      return { ...own, ...sizes, share: own.sum / whole.sum, isEstimate: scale > 1 };
    }
    return { get, scale, depth: by.length };
  }

  // The filter that an address asks for. `lacking` has what this report does not know of it.
  function filterOf(tallies, query) {
    const [spans, words, lacking] = [new Map(), [], []];
    const { periods } = tallies;
    for (const [key, value] of Object.entries(query).filter(([key]) => key.startsWith("by."))) {
      const facet = tallies.groupings.find((each) => `by.${each.key}` === key);
      const bucket = facet?.names.indexOf(value) ?? -1;
      if (bucket >= 0) spans.set(facet.place, [bucket, bucket]);
      (bucket < 0 ? lacking : words).push(`${key.slice(3)}: ${value}`);
    }
    const dates = [query.from, query.to];
    if (periods && dates.some(Boolean) && dates.every((date) => !date || /^\d{4}-\d\d-\d\d$/.test(date))) {
      const [first, last] = dates.map((date) => date && periods.starts.findLastIndex((start) => start <= date));
      const span = [Math.max(first || 0, 0), query.to ? last : periods.names.length - 1];
      const [from, to] = span.map((bucket) => periods.names[bucket] ?? query.to);
      spans.set(periods.place, span);
      words.push(from === to ? from : `${from} to ${to}`);
    } else lacking.push(...dates.filter(Boolean));
    const tone = tallies.judged && Object.hasOwn(TONES, query.sentiment) ? query.sentiment : undefined;
    if (query.sentiment) (tone ? words : lacking).push(`${query.sentiment} mentions`);
    return { spans, tone, words, lacking, isSet: words.length > 0 };
  }

  // What a view draws from: the tallies, with their figures under the address's filter.
  function under(tallies, query) {
    const [filter, made] = [filterOf(tallies, query), new Map()];
    function by(facets = [], tone = filter.tone) {
      const name = [facets.map(({ place }) => place), tone].join(" ");
      if (!made.has(name)) made.set(name, table(tallies, filter, facets, tone));
      return made.get(name).get;
    }
    return {
      ...{ ...tallies, filter, by },
      whole: (key, tone) => by([], tone)(key),
      // Those of a facet's buckets that the filter lets through.
      buckets(facet) {
        const [first, last] = filter.spans.get(facet.place) ?? [0, Infinity];
        return [...facet.names.keys()].filter((bucket) => first <= bucket && bucket <= last);
      },
      // The periods that are full enough to set a chart's scale: a few stray dates must not.
      filled() {
        const sizes = this.buckets(tallies.periods).map((p) => [p, by([tallies.periods])("all", p).documents]);
        const usual = sizes.reduce((total, [, size]) => total + size, 0) / sizes.length;
        return sizes.filter(([, size]) => size >= Math.min(usual / 5, 30) && size > 0).map(([p]) => p);
      },
      // How many rows each one stands for, if any figure came from a sample. Tables by two facets
      // only serve to allow for the mix.
      scale: () => Math.max(1, ...[...made.values()].map(({ scale, depth }) => (depth < 2 ? scale : 1))),
    };
  }

  return { TONES, under };
})();
