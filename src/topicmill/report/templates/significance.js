// Whether two sides differ by more than chance. docs/report.md has the method.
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

  function critical(freedom) {
    let [low, high] = [1.9, 13];
    while (high - low > 1e-4) {
      const middle = (low + high) / 2;
      if (tail(middle, freedom) > 0.05) low = middle;
      else high = middle;
    }
    return high;
  }

  // A side has `size` documents with `units` different texts. With c the number of copies of a
  // document's text and x its weight, `copies` is Σc, `sum` Σx, `first` Σcx and `second` Σcx².
  // In a weighted survey each term is times its document's weight, and `size` and c add up weights.
  function difference(a, b) {
    const squares = (side, mean) => Math.max(side.second - 2 * mean * side.first + mean ** 2 * side.copies, 0);
    const own = (side) => (squares(side, side.sum / side.size) / side.size ** 2) * (side.units / (side.units - 1));
    const mean = (a.sum + b.sum) / (a.size + b.size);
    const spread = (squares(a, mean) + squares(b, mean)) / (a.copies + b.copies);
    const pooled = spread * (a.copies / a.size ** 2 + b.copies / b.size ** 2);
    // Either variance alone is too small for a rare topic in a small group.
    return { value: a.sum / a.size - b.sum / b.size, error: Math.sqrt(Math.max(own(a) + own(b), pooled)) };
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

  return { tail, compare };
})();
