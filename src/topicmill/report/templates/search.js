// The search: from words, a topic, a period, a group or a pole to the documents.
(() => {
  const { all, byId, el, fill, count, counted, percent, quantity, sum, address, link, field } = Report;
  const AT_A_TIME = 20;
  const TOPICS_SHOWN = 6;
  const form = byId("search").querySelector("form");

  function makeFields(tallies) {
    const { periods, groupings, named } = tallies;
    const option = (key) => [key, named.get(key).name];
    const topics = [
      ["", "Any"],
      ...tallies.headings.map(({ key, name }) => [key, `Heading: ${name}`]),
      ...tallies.topics.map(({ key, name }) => [key, `${key} ${name}`]),
      ...["other", "none"].map(option),
      ["all", "All but those with no topic"],
    ];
    const dates = periods?.starts.map((start, i) => [start, periods.names[i]]);
    return [
      field("Topic", "topic", topics),
      periods && [field("From", "from", [["", "The start"], ...dates]), field("To", "to", [["", "The end"], ...dates])],
      groupings.map(({ key, unit, names }) => {
        const sorted = names.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
        return field(unit, `by.${key}`, [["", "Any"], ...sorted.map((name) => [name, name])]);
      }),
    ];
  }

  // `pool` has the entries of the chosen groups, against which the trend is a share.
  function find({ tallies, entries, documents, folded }, chosen, asked, leaning) {
    const { periods, facets } = tallies;
    const groups = facets
      .map((facet, f) => [documents.buckets[f], facet.names.indexOf(chosen[`by.${facet.key}`])])
      .filter(([, wanted]) => wanted >= 0);
    const [first, last] = [chosen.from, chosen.to].map((start) => periods?.starts.indexOf(start) ?? -1);
    const inTime = (period) =>
      (first < 0 && last < 0) || (period >= Math.max(first, 0) && (last < 0 || period <= last));
    const keys = new Set(tallies.named.get(chosen.topic)?.topics ?? [chosen.topic]);
    const hasTopic = (key) => !chosen.topic || keys.has(key) || (chosen.topic === "all" && key !== "none");
    const matching = folded.map(asked.matches);
    const [pool, found] = [[], []];
    entries.document.forEach((document, i) => {
      if (!groups.every(([buckets, wanted]) => buckets[document] === wanted)) return;
      pool.push(i);
      const fits = matching[entries.text[i]] && hasTopic(entries.key[i]);
      if (fits && inTime(documents.buckets[0]?.[document]) && (!leaning || leaning(i) > 0)) found.push(i);
    });
    return { pool, found };
  }

  function tally(entries, keyOf, weights) {
    const counts = new Map();
    for (const i of entries) counts.set(keyOf(i), (counts.get(keyOf(i)) ?? 0) + (weights?.[i] ?? 1));
    return counts;
  }

  function tell({ tallies, entries, total, hidden, cut, longest }, found, query) {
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
      held < total && [", in the sample", found.length > 0 && `: about ${count(+((found.length * total) / held).toPrecision(2))} in all`],
      ". ",
      Object.values(query).some(Boolean) && el("a.note", { href: "#search" }, "Start over"),
    );
    const limits = [
      held < total &&
        `This page holds a random sample: ${count(held)} of the ${counted(total, noun)} (${percent(held / total)}). ` +
          "A rare word may be missing from it. The counts on all other pages are of every document.",
      hidden > 0 && `Left out of this file, with the hidden topics: ${counted(hidden, noun)}.`,
      cut > 0 && `Only the first ${count(longest)} characters are searched of ${counted(cut, `very long ${noun}`)}.`,
    ].filter(Boolean);
    fill(byId("sample"), limits.join(" ")).hidden = !limits.length;
  }

  function showTopics({ tallies, entries, documents }, found, query) {
    const [sizes, weights] = [null, entries.weight].map((by) => tally(found, (i) => entries.key[i], by));
    const counts = [...sizes].map(([key, size]) => [key, size, weights.get(key)]).sort((a, b) => b[2] - a[2]);
    const whole = sum([...weights.values()]);
    const row = (name, size, weight) =>
      el(
        "li",
        {},
        name,
        Report.gauge({ value: weight }, [0, whole]),
        el("span.number", {}, count(size)),
        el("span.number.note", {}, percent(weight / whole)),
      );
    const narrowed = ([key, size, weight]) =>
      row(el("a", { href: address("search", { ...query, topic: key }) }, Report.name(tallies.named.get(key))), size, weight);
    const show = (shown) => {
      const rest = counts.slice(shown);
      const more = el("button.plain", { type: "button", style: "text-align:left" }, `${rest.length} more`);
      more.addEventListener("click", () => (show(Infinity), all("#found-topics a")[shown].focus()));
      const totals = [1, 2].map((place) => sum(rest.map((each) => each[place])));
      fill(byId("found-topics"), counts.slice(0, shown).map(narrowed), rest.length > 0 && row(more, ...totals));
    };
    show(TOPICS_SHOWN);
    const rows = [...new Set(found.map((i) => entries.document[i]))];
    const means = tallies.means.map(({ name }, m) => {
      const own = rows.filter((row) => documents.numbers[m][row] !== null);
      const total = (value) => sum(own.map((row) => value(row) * (documents.weight?.[row] ?? 1)));
      return own.length > 0 && `Mean ${name}: ${quantity(total((row) => documents.numbers[m][row]) / total(() => 1))}. `;
    });
    fill(byId("found-means"), means);
  }

  function showTrend({ tallies, entries, documents }, found, pool, query, isPart) {
    const { periods } = tallies;
    const nouns = tallies.long ? "passages" : "documents";
    const [pairs, weighted] = [null, entries.weight].map((by) => {
      const [hits, sizes] = [found, pool].map((list) => tally(list, (i) => documents.buckets[0][entries.document[i]], by));
      return periods.names.map((_, p) => [hits.get(p) ?? 0, sizes.get(p) ?? 0]);
    });
    const y = isPart ? weighted.map(([hit, size]) => hit / (size || 1)) : pairs.map(([hit]) => hit);
    const hovertext = pairs.map(([hit, size], p) => `${periods.names[p]}: ${count(hit)} of ${count(size)}`);
    byId("found-unit").textContent = `${isPart ? "Share" : "Number"} of ${nouns}, by ${periods.unit}.`;
    const bars = { type: "bar", y, hovertext, marker: { color: Trends.BLUE } };
    Trends.draw(byId("results").querySelector(".chart"), periods, [bars], { tickformat: isPart ? ".2~%" : ",~r" }, query);
  }

  // The strongest or else the latest first, and a text only once.
  function showDocuments(library, found, words, leaning) {
    const { entries, documents } = library;
    const date = (i) => documents.date[entries.document[i]] ?? "";
    const order = leaning ? (a, b) => leaning(b) - leaning(a) : (a, b) => (date(a) < date(b)) - (date(a) > date(b));
    const same = (i) => `${entries.text[i]} ${entries.key[i]}`;
    const [copies, firsts] = [tally(found, same), new Map()];
    for (const i of found.toSorted(order)) if (!firsts.has(same(i))) firsts.set(same(i), i);
    const [waiting, list, more] = [[...firsts.values()], fill(byId("found-documents")), byId("more")];
    const add = () => {
      const items = waiting.splice(0, AT_A_TIME).map((i) => Library.show(library, i, words, { copies: copies.get(same(i)) }));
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
    fill(byId("named"), topics.length > 0 && [el("span.note", {}, "Among the name or top terms of"), topics.slice(0, 8).map(link)]);
    return topics.length;
  }

  Report.onView("#search", async (view, query, tallies) => {
    const library = await Library.load();
    // Keys may have been typed while the documents were read.
    query = Report.query();
    const fields = form.querySelector(".fields");
    if (library && !fields.children.length) fill(fields, makeFields(tallies));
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
    const { pool, found } = find(library, chosen, asked, leaning);
    tell(library, found, query);
    byId("results").hidden = !found.length;
    showTopics(library, found, query);
    showDocuments(library, found, asked.words, leaning);
    const isPart = !asked.isEmpty || Boolean(leaning) || !["", "all"].includes(chosen.topic);
    if (tallies.periods && found.length) showTrend(library, found, pool, query, isPart);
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
    location.hash = "search";
  });
})();
