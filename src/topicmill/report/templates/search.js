// The search: from words, topics or a pole to the documents that the filter leaves.
(() => {
  const { all, byId, el, fill, count, counted, percent, quantity, sum, address, link, field } = Report;
  const AT_A_TIME = 20;
  const TOPICS_SHOWN = 6;
  const form = byId("search").querySelector("form");

  function makeField(tallies) {
    const option = (key) => [key, tallies.named.get(key).name];
    return field("Topic", "topic", [
      ["", "Any"],
      ...tallies.headings.map(({ key, name }) => [key, `Heading: ${name}`]),
      ...tallies.topics.map(({ key, name }) => [key, `${key} ${name}`]),
      ...["other", "no_answer", "none"].map(option),
      ["all", "All that count in the shares"],
    ]);
  }

  function tally(entries, keysOf, weights) {
    const counts = new Map();
    for (const i of entries) for (const key of keysOf(i)) counts.set(key, (counts.get(key) ?? 0) + (weights?.[i] ?? 1));
    return counts;
  }

  function tell({ entries, total, hidden, cut, longest }, tallies, found, query) {
    const [held, noun] = [entries.text.length, tallies.long ? "passage" : "document"];
    const distinct = (table) => new Set(found.map((i) => table[i])).size;
    const [texts, pole] = [distinct(entries.text), tallies.named.get(query.component)];
    const more = tallies.long
      ? ` in ${counted(distinct(entries.document), "document")}`
      : texts < found.length && `, with ${counted(texts, "different text")}`;
    fill(
      byId("found"),
      found.length ? [el("b", {}, counted(found.length, noun)), more] : `No ${noun} matches`,
      pole && [query.pole === "low" ? ", leaning away from " : ", leaning to ", link(pole)],
      tallies.named.has(query.with) && [", that also mention ", link(tallies.named.get(query.with))],
      held < total && [", in the sample", found.length > 0 && `: about ${count(+((found.length * total) / held).toPrecision(2))} in all`],
      ". ",
      Object.keys(query).some((key) => !Report.isFilter(key)) && el("a.note", { href: "#search" }, "Start over"),
    );
    const limits = [
      held < total &&
        `This page holds a random sample: ${count(held)} of the ${counted(total, noun)} (${percent(held / total)}). ` +
          "A rare word may be missing from it. Other pages count every document, unless they say otherwise.",
      hidden > 0 && `Left out of this file, with the hidden topics: ${counted(hidden, noun)}.`,
      cut > 0 && `Only the first ${count(longest)} characters are searched of ${counted(cut, `very long ${noun}`)}.`,
    ].filter(Boolean);
    fill(byId("sample"), limits.join(" ")).hidden = !limits.length;
  }

  function showTopics(library, tallies, found, query) {
    const { entries, documents } = library;
    const tone = tallies.filter.tone;
    const choices = new Map([...tallies.named.keys()].map((key) => [key, Library.choice(library, tallies, key)]));
    const keysOf = (i) => (tone ? entries.keys[i].filter((key) => choices.get(key).has(i)) : entries.keys[i]);
    const placed = found.filter((i) => entries.topic[i] !== null);
    const [sizes, weights] = [tally(found, keysOf), tally(placed, keysOf, entries.weight)];
    const counts = [...sizes].map(([key, size]) => [key, size, weights.get(key) ?? NaN]).sort((a, b) => (b[2] || 0) - (a[2] || 0));
    const whole = sum(placed.map((i) => entries.weight[i]));
    const row = (name, size, weight) =>
      el(
        "li",
        {},
        name,
        Report.gauge({ value: weight || 0 }, [0, whole]),
        el("span.number", {}, count(size)),
        el("span.number.note", {}, percent(weight / whole)),
      );
    // Within a topic, another narrows the search to those that mention both.
    const further = (key) => ({ [[key, query.topic].every((each) => tallies.named.get(each)?.page) && key !== query.topic ? "with" : "topic"]: key });
    const narrowed = ([key, size, weight]) =>
      row(el("a", { href: address("search", { ...query, ...further(key) }) }, Report.name(tallies.named.get(key))), size, weight);
    const show = (shown) => {
      const rest = counts.slice(shown);
      const more = el("button.plain", { type: "button", style: "text-align:left" }, `${rest.length} more`);
      more.addEventListener("click", () => (show(Infinity), all("#found-topics a")[shown].focus()));
      fill(byId("found-topics"), counts.slice(0, shown).map(narrowed), rest.length > 0 && el("li", {}, more));
    };
    show(TOPICS_SHOWN);
    const tones = Object.keys(Counts.TONES).map((each) => {
      const size = found.filter(Library.choice(library, tallies, query.topic, each).has).length;
      return el(`a.${each}`, { href: address("search", { ...query, sentiment: each }) }, `${count(size)} ${each}`);
    });
    fill(byId("found-tones"), tallies.judged && !tone && tones);
    const rows = [...new Set((placed.length ? placed : found).map((i) => entries.document[i]))];
    const means = tallies.means.map(({ name }, m) => {
      const own = rows.filter((row) => documents.numbers[m][row] !== null);
      const total = (value) => sum(own.map((row) => value(row) * (documents.weight?.[row] ?? 1)));
      return own.length > 0 && `Mean ${name}: ${quantity(total((row) => documents.numbers[m][row]) / total(() => 1))}. `;
    });
    fill(byId("found-means"), means);
  }

  // Non-answers are in no share, so they are left out unless they are all that was found.
  function showTrend({ entries, documents }, tallies, found, pool, query, isPart) {
    const { periods } = tallies;
    const [buckets, nouns] = [tallies.buckets(periods), tallies.long ? "passages" : "documents"];
    const isPlaced = (i) => entries.topic[i] !== null;
    isPart &&= found.some(isPlaced);
    const lists = [found, pool].map((list) => (isPart ? list.filter(isPlaced) : list));
    const [pairs, weighted] = [null, entries.weight].map((by) => {
      const [hits, sizes] = lists.map((list) => tally(list, (i) => [documents.buckets[0][entries.document[i]]], by));
      return buckets.map((p) => [hits.get(p) ?? 0, sizes.get(p) ?? 0]);
    });
    const y = isPart ? weighted.map(([hit, size]) => (size ? hit / size : null)) : pairs.map(([hit]) => hit);
    const hovertext = pairs.map(([hit, size], p) => `${periods.names[buckets[p]]}: ${count(hit)} of ${count(size)}`);
    byId("found-unit").textContent = `${isPart ? "Share" : "Number"} of ${nouns}, by ${periods.unit}.`;
    const bars = { type: "bar", y, hovertext, marker: { color: Trends.BLUE } };
    Trends.draw(byId("results").querySelector(".chart"), periods, buckets, [bars], { tickformat: isPart ? ".2~%" : ",~r" }, query);
  }

  // The strongest or else the latest first, and a text only once.
  function showDocuments(library, found, words, leaning, marks) {
    const { entries, documents } = library;
    const date = (i) => documents.date[entries.document[i]] ?? "";
    const order = leaning ? (a, b) => leaning(b) - leaning(a) : (a, b) => (date(a) < date(b)) - (date(a) > date(b));
    const copies = Map.groupBy(found.toSorted(order), (i) => entries.text[i]);
    const [waiting, list, more] = [[...copies.values()], fill(byId("found-documents")), byId("more")];
    const add = () => {
      const items = waiting.splice(0, AT_A_TIME).map((own) => Library.show(library, own, words, { marks }));
      list.append(...items);
      more.hidden = !waiting.length;
      return items[0];
    };
    more.onclick = () => {
      Object.assign(add(), { tabIndex: -1 }).focus();
      document.dispatchEvent(new Event("rendered"));
    };
    add();
  }

  function showNamed(tallies, asked, text) {
    const has = (topic) => asked.words.length && asked.matches(Library.fold([topic.name, ...topic.terms].join(", ")));
    const topics = tallies.topics.filter((topic) => topic.key === text.trim() || has(topic));
    fill(byId("named"), topics.length > 0 && [el("span.note", {}, "Among the name or top terms of"), topics.slice(0, 8).map(({ key }) => link(tallies.named.get(key)))]);
    return topics.length;
  }

  Report.onView("#search", async (view, query, tallies) => {
    const library = await Library.load();
    // Keys may have been typed while the documents were read.
    query = Report.query();
    for (const name of ["topic", "with"]) if (Object.hasOwn(tallies.merged, query[name])) query[name] = tallies.merged[query[name]];
    const fields = form.querySelector(".fields");
    if (library && !fields.children.length) fill(fields, makeField(tallies));
    const chosen = Report.setControls(form, query);
    for (const select of all("select", form)) select.classList.toggle("set", Boolean(select.value));
    const asked = Library.parse(chosen.q);
    const topics = showNamed(tallies, asked, chosen.q);
    if (!library) {
      const none = !asked.isEmpty && !topics && " No topic has these words among its name or top terms.";
      return fill(byId("found"), "The documents' text is left out of this report.", none);
    }
    const { entries, documents } = library;
    const sign = query.pole === "low" ? -1 : 1;
    const leaning =
      tallies.named.get(query.component)?.page === "component" &&
      ((i) => sign * (documents.profile[entries.document[i]]?.[query.component] ?? 0));
    const [pool, matching] = [Library.within(library, tallies), library.folded.map(asked.matches)];
    const [first, second] = [Library.choice(library, tallies, query.topic), Library.choice(library, tallies, query.with, null)];
    const found = pool.filter((i) => matching[entries.text[i]] && first.has(i) && second.has(i) && (!leaning || leaning(i) > 0));
    tell(library, tallies, found, query);
    if (query.topic && query.topic !== chosen.topic) byId("found").prepend(`This report has no topic ${query.topic}. It may have been retired or hidden. `);
    byId("results").hidden = !found.length;
    showTopics(library, tallies, found, query);
    const marks = (i) => [...new Set([...first.marks(i), ...second.marks(i)])].sort((a, b) => a.start - b.start);
    showDocuments(library, found, asked.words, leaning, marks);
    const isPart = !asked.isEmpty || Boolean(leaning || tallies.filter.tone) || !["", "all"].includes(chosen.topic);
    if (tallies.periods && found.length) showTrend(library, tallies, found, pool, query, isPart);
  });

  form.addEventListener("input", () => Report.change({ ...Report.query(), ...Object.fromEntries(new FormData(form)) }));
  byId("quick-search").addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = address("search", { q: event.target.q.value });
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select, textarea")) return;
    event.preventDefault();
    const box = all("input[name=q]").find((input) => input.offsetParent);
    if (box) return box.focus();
    addEventListener("hashchange", () => form.q.focus(), { once: true });
    location.hash = address("search");
  });
})();
