// Real documents for each pole of a component.
Report.onView("[id^=component-]", async (view, query, tallies) => {
  const SHOWN = 4;
  const library = await Library.load();
  if (!library) return;
  const { entries, documents, folded } = library;
  const component = tallies.named.get(view.id.replace("component-", ""));

  for (const card of Report.all("[data-pole]", view)) {
    const sign = card.dataset.pole === "high" ? 1 : -1;
    const words = Library.terms(sign > 0 ? component.terms : component.negative_terms);
    const hits = folded.map((text) => words.reduce((found, word) => found + word.isIn(text), 0));
    const leaning = (i) => sign * (documents.profile[entries.document[i]]?.[component.key] ?? 0);
    const uses = (i) => hits[entries.text[i]];
    // Those that lean this way and show why come first. A flat one can still show the words.
    // All passages of a long document have its leaning, so their words tell more. The short ones
    // that lean furthest are one bare word, so two of the words come before one.
    const best = [...entries.text.keys()]
      .filter((i) => leaning(i) > 0 || (uses(i) && !leaning(i)))
      .map((i) => ({ i, rank: [leaning(i) > 0, tallies.long ? uses(i) : Math.min(uses(i), 2), leaning(i), uses(i)] }))
      .sort((a, b) => a.rank.reduce((order, value, r) => order || b.rank[r] - value, 0))
      .map(({ i }) => i);
    const chosen = [];
    const isLike = (i) => (j) => entries.text[i] === entries.text[j] || entries.document[i] === entries.document[j];
    for (const i of best) if (chosen.length < SHOWN && !chosen.some(isLike(i))) chosen.push(i);
    const show = (i) => Library.show(library, [i], words, { remark: !leaning(i) && "uses its words, but does not lean" });
    Report.fill(card.querySelector(".documents"), chosen.map(show));
  }
});
