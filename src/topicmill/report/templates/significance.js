// Intervals, and whether two sides differ by more than chance. See docs/methods/statistics.md.
// A side has `units` documents. With w a document's weight and x its part in a topic, `size` is Σw,
// `squares` Σw², `sum` Σwx, `first` Σw²x and `second` Σw²x².
const Significance = (() => {
  // The chance that Student's t lies beyond ±t. With t = √ν tan θ its density is cos^(ν−1) θ,
  // which Simpson's rule integrates over the range that has any mass.
  function tail(t, freedom) {
    const reach = Math.min(Math.PI / 2, 12 / Math.sqrt(freedom));
    const area = (from, to) => {
      let total = 0;
      for (let i = 0; i <= 200; i++) {
        const weight = i % 200 ? 2 + 2 * (i % 2) : 1;
        total += weight * Math.abs(Math.cos(from + ((to - from) * i) / 200)) ** (freedom - 1);
      }
      return total * (to - from);
    };
    const angle = Math.atan(Math.abs(t) / Math.sqrt(freedom));
    return Math.min(area(angle, Math.min(angle + reach, Math.PI / 2)) / area(0, reach), 1);
  }

  const criticals = new Map();
  function critical(freedom) {
    freedom = freedom > 100 ? Number(freedom.toPrecision(1)) : freedom;
    let [low, high] = [1.9, 13];
    while (!criticals.has(freedom) && high - low > 1e-4) {
      const middle = (low + high) / 2;
      if (tail(middle, freedom) > 0.05) low = middle;
      else high = middle;
    }
    return criticals.get(freedom) ?? criticals.set(freedom, high).get(freedom);
  }

  const total = (items, value) => items.reduce((sum, item) => sum + value(item), 0);
  const scatter = (side, mean = side.sum / side.size) => Math.max(side.second - 2 * mean * side.first + mean ** 2 * side.squares, 0);

  // Wilson's intervals with a quasi-binomial dispersion. A small side often misses
  // a rare topic and so looks certain of it, so the spread is never below that of all together.
  function intervals(sides) {
    const moments = sides.map((side) => {
      const [mean, freedom] = [side.sum / side.size, side.size ? side.units - 1 : 0];
      const variance = ((scatter(side) / side.squares) * side.units) / Math.max(freedom, 1);
      return { mean, freedom, variance, binomial: Math.max(mean * (1 - mean), 1e-16), kish: side.size ** 2 / side.squares };
    });
    const pooled = (name) => total(moments, (each) => each.freedom && each.freedom * each[name]);
    const freedom = total(moments, (each) => each.freedom);
    const [variances, binomials, t] = [pooled("variance"), pooled("binomial"), freedom && critical(freedom)];
    return moments.map(({ mean, variance, binomial, kish }) => {
      if (!freedom || !kish) return {};
      const pull = (t ** 2 * Math.max(variance / binomial, variances / binomials)) / kish;
      const centre = (mean + pull / 2) / (1 + pull);
      const reach = Math.sqrt(pull * binomial + pull ** 2 / 4) / (1 + pull);
      return { low: centre - reach, high: centre + reach };
    });
  }

  // Of a column's values, with Student's interval at Kish's effective size.
  function mean({ count, size, squares, first, second }, centre = 0) {
    const [value, freedom] = [first / size, size ** 2 / squares - 1];
    if (!(freedom >= 1)) return { count, value: centre + value };
    const reach = critical(freedom) * Math.sqrt(Math.max(second / size - value ** 2, 0) / freedom);
    return { count, value: centre + value, low: centre + value - reach, high: centre + value + reach };
  }

  function difference(a, b) {
    const own = (side) => (scatter(side) / side.size ** 2) * (side.units / (side.units - 1));
    const mean = (a.sum + b.sum) / (a.size + b.size);
    const spread = (scatter(a, mean) + scatter(b, mean)) / (a.squares + b.squares);
    const pooled = spread * (a.squares / a.size ** 2 + b.squares / b.size ** 2);
    // Either variance alone is too small for a rare topic in a small group.
    return { value: a.sum / a.size - b.sum / b.size, error: Math.sqrt(Math.max(own(a) + own(b), pooled)) };
  }

  // From a pair of sides for each group to one pair with the same mix, as in analysis/mix.py.
  function likeForLike(pairs) {
    const shared = pairs.filter((pair) => pair.every(({ size }) => size));
    const weight = (pair) => 1 / total(pair, ({ squares, size }) => squares / size ** 2);
    const powers = { units: 0, size: 1, sum: 1, squares: 2, first: 2, second: 2 };
    const scaled = (s) => ([name, power]) => [name, total(shared, (pair) => pair[s][name] * (weight(pair) / pair[s].size) ** power)];
    return [0, 1].map((s) => Object.fromEntries(Object.entries(powers).map(scaled(s))));
  }

  // For pairs of sides, one pair for each topic. `q` is p adjusted after Benjamini and Hochberg.
  function compare(pairs) {
    const freedom = Math.min(...pairs[0].map((side) => side.units)) - 1;
    const reach = freedom > 0 && critical(freedom);
    const tests = pairs.map(([a, b]) => {
      const { value, error } = difference(a, b);
      if (!reach) return { value, p: 1 };
      const p = error ? tail(value / error, freedom) : 1;
      return { value, p, low: value - reach * error, high: value + reach * error };
    });
    let least = 1;
    tests.toSorted((x, y) => y.p - x.p).forEach((test, above) => {
      test.q = least = Math.min(least, (test.p * tests.length) / (tests.length - above));
    });
    return tests;
  }

  return { tail, intervals, mean, likeForLike, compare };
})();
