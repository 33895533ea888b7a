// The first screen and the printed summary, of the documents that the filter leaves.
(() => {
  const { all, el, fill, count, counted, percent, quantity, signed, named, browse } = Report;
  const [LEADING, ROWS_PRINTED] = [3, 10];
  const [SHORTEST_QUOTE, LONGEST_QUOTE] = [35, 150];
  const subjects = (tallies) => tallies.topics.filter(({ general }) => !general).map(({ key }) => tallies.named.get(key));
  const largest = (items, tallies) =>
    items.filter(({ key }) => tallies.whole(key).count).sort((a, b) => tallies.whole(b.key).share - tallies.whole(a.key).share);
  const about = (own, words) => el(own.isEstimate ? "b.about" : "b", {}, words);

  function lede(tallies) {
    const [{ tone, words }, whole] = [tallies.filter, tallies.whole("all")];
    const under = [" under the filter “", el("bdi", {}, words.join(" · ")), "”"];
    if (!whole.documents) return ["No document is left", under, "."];
    const topics = largest(subjects(tallies), tallies).slice(0, LEADING);
    const figures = (topic, i) => [i > 0 && ", ", named(topic), ` (${count(tallies.whole(topic.key).count)}, ${percent(tallies.whole(topic.key).share)})`];
    return [
      [about(whole, counted(Math.round(whole.documents), "document")), under],
      tone && `, of which ${count(whole.count)} (${percent(whole.share)}) ${tone === "neutral" ? "are" : "say something"} ${tone}`,
      ". ",
      topics.length > 0 && [`The most ${tone ? `${tone} mentions` : "mentioned"}: `, topics.map(figures), "."],
    ];
  }

  // Of mentions that stand by themselves, one with most of the topic's terms.
  function quotation(library, tallies, topic, tone) {
    const [chosen, terms] = [Library.choice(library, tallies, topic.key, tone), Library.terms(topic.terms)];
    const texts = Library.within(library, tallies).filter(chosen.has).slice(-200).flatMap((i) => {
      const text = [...library.texts[library.entries.text[i]]];
      return chosen.marks(i).map(({ start, end }) => text.slice(start, end || undefined).join(""));
    });
    const merit = (text) => (text.length >= SHORTEST_QUOTE) + terms.filter((term) => term.isIn(Library.fold(text))).length / 100;
    const [best] = texts.filter((text) => text.length <= LONGEST_QUOTE).map((text) => [merit(text), text]).sort((a, b) => b[0] - a[0]);
    return best && el("blockquote", { dir: "auto" }, `“${best[1]}”`);
  }

  // The effects were fitted to all the documents. How often each applies is counted under the filter.
  function priorities(tallies, library) {
    const rated = (key, tone) => tallies.whole(key, tone).means[0];
    const { count: raters, size, first } = tallies.effects ? rated("rows", null) : {};
    const side = (sign, kind, heading, noun) => {
      const tone = tallies.judged ? (sign < 0 ? "negative" : "positive") : null;
      const items = subjects(tallies).map((topic) => {
        const effect = tallies.effects?.find(([key, own]) => key === topic.key && own === tone)?.[2];
        return { topic, total: (effect * rated(topic.key, tone)?.size) / size || 0, own: tallies.whole(topic.key, tone) };
      });
      const byEffect = items.filter(({ total }) => sign * total > 0).sort((a, b) => sign * (b.total - a.total));
      const found = byEffect.length ? byEffect : items.filter(({ own }) => tone && own.count).sort((a, b) => b.own.count - a.own.count);
      const item = ({ topic, total, own }) =>
        el(
          "li",
          { "data-key": topic.key },
          el("div", {}, named(topic), byEffect.length > 0 && el(`span.number.${sign < 0 ? "negative" : "positive"}`, {}, el("b", {}, signed(total, 3)), " on the mean")),
          el("div.note", {}, browse({ topic: topic.key, sentiment: tone }, about(own, counted(Math.round(own.count), tone ? noun : "document")))),
          library && quotation(library, tallies, topic, tone),
        );
      return found.length > 0 && el(`div.${kind}`, {}, el("h2", {}, heading), el("ol", {}, found.slice(0, LEADING).map(item)));
    };
    return [
      size > 0 && el("p.score", {}, el("span", {}, about(tallies.whole("all"), quantity(tallies.means[0].centre + first / size)), ` is the mean rating of ${counted(Math.round(raters), "row")}, whether they wrote anything or not`)),
      el("div.sides", {}, side(-1, "complaints", "What to fix first", "complaint"), side(1, "strengths", "What people like", "compliment")),
      size > 0 && el("p.note", {}, "Each effect is that among all the documents, times how often it applies here. They are associations, and no proof of cause."),
    ];
  }

  function table(tallies) {
    const keys = [...largest(subjects(tallies), tallies).slice(0, ROWS_PRINTED).map(({ key }) => key), ...tallies.rest, "all"];
    const tones = tallies.judged && !tallies.filter.tone ? ["negative", "positive"] : [];
    const cell = (own, words) => el(own.isEstimate ? "td.number.about" : "td.number", {}, words);
    const row = (key, own = tallies.whole(key)) =>
      el("tr", {}, el("th", { scope: "row" }, Report.name(tallies.named.get(key))), [...[...tones, "count"].map((part) => count(own[part])), percent(own.share)].map((words) => cell(own, words)));
    const head = [...tones.map((tone) => tone[0].toUpperCase() + tone.slice(1)), "Documents", "Share"].map((words) => el("th.number", {}, words));
    return [el("thead", {}, el("tr", {}, el("th", {}, "The largest topics"), head)), el("tbody", {}, keys.map((key) => row(key)))];
  }

  Report.onView("#overview, #summary", async (view, query, tallies) => {
    if (!tallies.filter.isSet) return;
    const library = document.querySelector("[data-filtered=priorities]") && (await Library.load());
    const parts = { lede, priorities, table, movers: (own) => Compare.movers(own) };
    // The overview prints as its summary.
    for (const place of all("[data-filtered]")) fill(place, parts[place.dataset.filtered](tallies, library));
  });
})();
