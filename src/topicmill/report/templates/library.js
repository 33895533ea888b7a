// The documents that the page holds: finding words in them, and showing one.
const Library = (() => {
  const { el, link, count, quantity, signed } = Report;
  const EXCERPT = 420;
  // These scripts put no spaces between words.
  const UNSPACED = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}ー]";
  const LETTER = `(?!${UNSPACED})[\\p{L}\\p{N}]`;
  const [BEGINS, ENDS] = [new RegExp(`^${LETTER}`, "u"), new RegExp(`${LETTER}$`, "u")];

  const fold = (text) =>
    /[^\0-\x7f]/.test(text)
      ? text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\u00ad]/g, "")
          .replaceAll("ß", "ss").replaceAll("ς", "σ").replace(/[‘’]/g, "'")
      : text.toLowerCase();

  // `ending` is how many letters may follow it in the same word.
  function word(text, { inside = false, ending = "*" } = {}) {
    const plain = fold(text);
    const before = !inside && BEGINS.test(plain) ? `(?<!${LETTER})` : "";
    const after = ENDS.test(plain) ? `(?:${LETTER})${ending}(?!${LETTER})` : "";
    const source = before + plain.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&") + after;
    const pattern = new RegExp(source, "u");
    return { source, isIn: (folded) => folded.includes(plain) && pattern.test(folded) };
  }

  // A text matches if it has a word of each wanted group, and none of an unwanted one.
  function parse(query) {
    const groups = [];
    let either = false;
    for (const [, minus, quoted, bare] of query.matchAll(/(-?)(?:["“”„]([^"“”]+)["“”]?|([^\s,"“”„]+))/g)) {
      const text = (quoted ?? bare.replace(/^\*+|\*+$/g, "")).trim().replace(/\s+/g, " ");
      if (bare === "OR" && groups.length) either = true;
      else if (fold(text) && text !== "-") {
        const found = word(text, quoted ? { ending: "{0}" } : { inside: bare.startsWith("*") });
        if (either && !minus && groups.at(-1).wanted) groups.at(-1).words.push(found);
        else groups.push({ wanted: !minus, words: [found] });
        either = false;
      }
    }
    return {
      isEmpty: !groups.length,
      words: groups.filter((group) => group.wanted).flatMap((group) => group.words),
      matches: (folded) => groups.every(({ wanted, words }) => words.some((w) => w.isIn(folded)) === wanted),
    };
  }

  // A topic's term may be a stem, so a short ending may follow it.
  const terms = (list) => list.map((term) => word(term, { ending: term.length > 3 ? "{0,2}" : "{0}" }));

  // Where the words stand in the text as it is written, which folding may have made longer.
  function spans(text, words) {
    if (!words.length) return [];
    let folded = "";
    const origins = [];
    for (const { 0: sign, index } of text.matchAll(/./gsu)) {
      folded += fold(sign);
      while (origins.length < folded.length) origins.push(index);
    }
    origins.push(text.length);
    const pattern = new RegExp(words.map((each) => each.source).join("|"), "gu");
    return [...folded.matchAll(pattern)].map((hit) => [origins[hit.index], origins[hit.index + hit[0].length]]);
  }

  function marked(text, words, most = Infinity) {
    const hits = spans(text, words);
    let [first, last] = [0, text.length];
    if (text.length > most) {
      const wanted = Math.min(Math.max((hits[0]?.[0] ?? 0) - most / 3, 0), text.length - most);
      const space = (at) => at + Math.max(text.slice(at, at + 25).indexOf(" "), 0);
      [first, last] = [wanted && space(wanted), Math.min(space(wanted + most), text.length)];
    }
    const pieces = [first > 0 && "… "];
    for (const [start, end] of hits.filter(([start, end]) => first <= start && end <= last)) {
      pieces.push(text.slice(first, start), el("mark", {}, text.slice(start, end)));
      first = end;
    }
    return [...pieces, text.slice(first, last), last < text.length && " …"];
  }

  // Null if the report holds no text. An entry's `key` is where the counts have it.
  let loading;
  const load = () =>
    (loading ??= Promise.all([Report.unpack("library"), Report.tallies]).then(([library, tallies]) => {
      if (!library) return null;
      const { entries, documents, leanings } = library;
      entries.key = entries.topic.map((topic, i) => (topic === null ? "none" : entries.sure[i] ? `${topic}` : "other"));
      entries.weight = entries.document.map((document) => documents.weight?.[document] ?? 1);
      documents.profile = [];
      leanings.document.forEach((document, i) => {
        (documents.profile[document] ??= {})[tallies.components[leanings.component[i]].key] = leanings.weight[i];
      });
      return { ...library, tallies, folded: library.texts.map(fold) };
    }));

  const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
  const joined = (parts) => parts.filter(Boolean).flatMap((part, i) => [i > 0 && " · ", part]);

  function profile(library, document, whole, words) {
    const { tallies, documents } = library;
    const leanings = Object.entries(documents.profile[document] ?? {});
    const groups = tallies.facets.map((facet, f) => [facet, facet.names[documents.buckets[f][document]]]);
    const numbers = tallies.means.map(({ name }, m) => [name, documents.numbers[m][document]]);
    const facts = new Map([
      ...numbers.filter(([, value]) => value !== null).map(([name, value]) => [name, quantity(value)]),
      ...groups.filter(([facet, value]) => value && facet.key !== "period").map(([f, value]) => [f.unit, value]),
    ]);
    const pole = ([key, weight]) => {
      const component = tallies.named.get(key);
      const name = weight > 0 ? link(component) : el("span", {}, "away from ", link(component));
      return el("li", {}, name, el("span.number.note", {}, signed(weight, 2)));
    };
    return el(
      "div.profile",
      {},
      whole && el("p", { dir: "auto" }, marked(whole, words)),
      leanings.length
        ? [
            el("p", {}, `${tallies.long ? "The whole document" : "It"} leans on these components, the strongest first:`),
            el("ul.links", {}, leanings.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).map(pole)),
          ]
        : el("p", {}, "Its profile is flat: it has too few telling words to lean to any pole. Go by its topic."),
      facts.size > 0 && el("p.note", {}, joined([...facts].map((pair) => el("bdi", {}, pair.join(": "))))),
    );
  }

  // One entry, which stands for `copies` with the same text.
  function show(library, entry, words, { copies = 1, remark } = {}) {
    const { tallies, entries, documents } = library;
    const [document, key, topic] = [entries.document[entry], entries.key[entry], entries.topic[entry]];
    const text = library.texts[entries.text[entry]];
    const guess = key === "other" && tallies.named.get(`${topic}`);
    const [date, id] = [documents.date[document], documents.id[document]];
    const first = tallies.facets.indexOf(tallies.groupings[0]);
    const group = tallies.groupings[0]?.names[documents.buckets[first][document]];
    const facts = [
      date && dates.format(new Date(date)),
      group && (/^[\d.,]+$/.test(group) ? `${tallies.groupings[0].unit} ${group}` : group),
      documents.source[document],
      copies > 1 && `${count(copies)} copies`,
      remark,
    ];
    const isCut = text.length > EXCERPT;
    const details = el("details", {}, el("summary", {}, isCut ? "More text, and profile" : "Profile"));
    const open = () => details.append(profile(library, document, isCut && text, words));
    details.addEventListener("toggle", open, { once: true });
    return el(
      "li",
      {},
      el("blockquote", { dir: "auto" }, marked(text, words, EXCERPT)),
      el("p.note", {}, joined([
        el("span", {}, link(tallies.named.get(key)), guess && [", nearest to ", link(guess)]),
        ...facts.map((fact) => fact && el("bdi", {}, fact)),
      ])),
      details,
      id !== null && topic !== null && el("span", { "data-edit-row": id, "data-edit-row-topic": topic }),
    );
  }

  // Read while the reader is on the first screen, so that the first search does not wait.
  addEventListener("load", () => setTimeout(load, 50));
  return { fold, parse, terms, load, show };
})();
