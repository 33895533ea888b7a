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

  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

  // `ending` is how many letters may follow it in the same word.
  function word(text, { inside = false, ending = "*" } = {}) {
    const plain = fold(text);
    const spellings = new Map([[plain, ending]]);
    // NFL is N.F.L., and the other way round. But U.S. is not "us".
    if (/^\p{L}{2,6}$/u.test(plain)) spellings.set([...plain].join("."), "{0}");
    if (/^(\p{L}\.){2,}\p{L}\.?$/u.test(plain)) spellings.set(plain.replaceAll(".", ""), "{0}");
    const before = !inside && BEGINS.test(plain) ? `(?<!${LETTER})` : "";
    const forms = [...spellings].map(([form, most]) => escaped(form) + (ENDS.test(form) ? `(?:${LETTER})${most}(?!${LETTER})` : ""));
    const [source, plainly] = [`${before}(?:${forms.join("|")})`, [...spellings.keys()]];
    const pattern = new RegExp(source, "u");
    return { source, isIn: (folded) => plainly.some((form) => folded.includes(form)) && pattern.test(folded) };
  }

  // A sentence's marks around a word are no part of it, though a # or a + is.
  const trimmed = (text) => text.replace(/^[*¿¡([{'‘«「.…]+|[*?!.,;:)\]}'’»」…。？！，、]+$/g, "") || text.replaceAll("*", "");

  // A text matches if it has a word of each wanted group, and none of an unwanted one.
  function parse(query) {
    const [groups, parts] = [[], [...query.matchAll(/(-?)(?:["“”„]([^"“”]+)["“”]?|([^\s,"“”„]+))/g)]];
    let operator;
    parts.forEach(([whole, minus, quoted, bare], i) => {
      const text = (quoted ?? trimmed(bare)).trim().replace(/\s+/g, " ");
      const isBetween = groups.length > 0 && i < parts.length - 1;
      if (whole === "NOT" || (groups.length && whole === "OR") || (isBetween && /^(or|and)$/i.test(whole))) operator = whole.toLowerCase();
      else if (fold(text) && (quoted || parts.length === 1 ? text !== "-" : /[\p{L}\p{N}\p{S}]/u.test(text))) {
        const found = word(text, quoted ? { ending: "{0}" } : { inside: bare.startsWith("*") });
        const wanted = !minus && operator !== "not";
        if (operator === "or" && wanted && groups.at(-1).wanted) groups.at(-1).words.push(found);
        else groups.push({ wanted, words: [found] });
        operator = undefined;
      }
    });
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

  // The words are marked, and so are the `mentions`, whose offsets are Python's: in code points.
  function marked(text, words, mentions, most = Infinity) {
    const hits = spans(text, words);
    const stretches = mentions.filter(({ end }) => end).map(({ start, end }) => [start, end].map((at) => [...text].slice(0, at).join("").length));
    let [first, last] = [0, text.length];
    if (text.length > most) {
      const wanted = Math.min(Math.max(((hits[0] ?? stretches[0])?.[0] ?? 0) - most / 3, 0), text.length - most);
      const space = (at) => at + Math.max(text.slice(at, at + 25).indexOf(" "), 0);
      [first, last] = [wanted && space(wanted), Math.min(space(wanted + most), text.length)];
    }
    function wrapped(from, to, [[name, list], ...inner]) {
      const part = (a, b) => (inner.length ? wrapped(a, b, inner) : text.slice(a, b));
      const pieces = [];
      for (const [start, end] of list.map((span) => span.map((at) => Math.min(Math.max(at, from), to))).filter(([a, b]) => a < b)) {
        pieces.push(part(from, start), el(name, {}, part(start, end)));
        from = end;
      }
      return [pieces, part(from, to)];
    }
    return [first > 0 && "… ", wrapped(first, last, [["mark.mention", stretches], ["mark", hits]]), last < text.length && " …"];
  }

  // Null if the report holds no text. An entry's `keys` are where the counts have it.
  let loading;
  const load = () =>
    (loading ??= Promise.all([Report.unpack("library"), Report.tallies]).then(([library, tallies]) => {
      if (!library) return null;
      const { entries, documents, leanings, mentions } = library;
      const byText = library.texts.map(() => []);
      mentions.text.forEach((text, m) => {
        const [topic, tone, start, end] = [mentions.topic[m], mentions.tone[m], mentions.start[m], mentions.end[m]];
        byText[text].push({ key: topic === null ? null : `${topic}`, tone, start, end });
      });
      const unanswered = new Set(library.unanswered);
      entries.mentions = entries.text.map((text) => byText[text]);
      entries.keys = entries.mentions.map((own, i) => {
        const keys = own.map(({ key }) => key).filter((key, m, all) => key && all.indexOf(key) === m);
        return keys.length ? keys : [entries.topic[i] !== null ? "other" : unanswered.has(entries.document[i]) ? "no_answer" : "none"];
      });
      entries.weight = entries.document.map((document) => documents.weight?.[document] ?? 1);
      documents.profile = [];
      leanings.document.forEach((document, i) => {
        (documents.profile[document] ??= {})[tallies.components[leanings.component[i]].key] = leanings.weight[i];
      });
      return { ...library, tallies, folded: library.texts.map(fold) };
    }));

  // The entries in the filter's periods and groups.
  function within({ entries, documents }, { filter }) {
    const spans = [...filter.spans].map(([place, span]) => [documents.buckets[place], ...span]);
    const isIn = (row) => spans.every(([buckets, first, last]) => first <= buckets[row] && buckets[row] <= last);
    return [...entries.text.keys()].filter((i) => isIn(entries.document[i]));
  }

  // Whether an entry `has` a topic, a heading or a total with this tone, and the mentions that show it.
  function choice({ entries }, tallies, key = "", tone = tallies.filter.tone) {
    const { TONES } = Counts;
    const item = tallies.named.get(key);
    const keys = item?.page || item?.topics ? (item.topics ?? [key]) : null;
    const own = (i) => (keys ? entries.mentions[i].filter((mention) => keys.includes(mention.key)) : entries.mentions[i]);
    function hasTone(i) {
      const found = own(i).reduce((bits, mention) => bits | mention.tone, 0);
      return tone === "neutral" ? found === TONES.neutral : (found & TONES[tone]) > 0;
    }
    const hasKey = (i) => !key || (key === "all" ? entries.topic[i] !== null : entries.keys[i].some((each) => (keys ?? [key]).includes(each)));
    return {
      has: (i) => hasKey(i) && (!tone || hasTone(i)),
      marks: (i) => (keys || tone ? own(i).filter((mention) => !tone || mention.tone & TONES[tone]) : []),
    };
  }

  const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
  const joined = (parts) => parts.filter(Boolean).flatMap((part, i) => [i > 0 && " · ", part]);

  function profile(library, document, whole) {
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
      whole && el("p", { dir: "auto" }, whole),
      leanings.length
        ? [
            el("p", {}, `${tallies.long ? "The whole document" : "It"} leans on these components, the strongest first:`),
            el("ul.links", {}, leanings.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).map(pole)),
          ]
        : el("p", {}, "Its profile is flat: it stands out on no component. Go by its topic."),
      facts.size > 0 && el("p.note", {}, joined([...facts].map((pair) => el("bdi", {}, pair.join(": "))))),
    );
  }

  // Where the copies of a text come from: one value, or each with its number.
  function origins(values) {
    const counts = [...Map.groupBy(values.filter(Boolean), String)].sort((a, b) => b[1].length - a[1].length);
    if (counts[0]?.[1].length === values.length) return counts[0][0];
    return counts.slice(0, 3).map(([value, own]) => `${value} (${count(own.length)})`).join(", ") + (counts.length > 3 ? ` and ${counts.length - 3} more` : "");
  }

  // Entries with one text. `marks(entry)` gives the mentions to mark in it.
  function show(library, copies, words, { remark, marks = () => [] } = {}) {
    const { tallies, entries, documents } = library;
    const [entry, rows] = [copies[0], copies.map((i) => entries.document[i])];
    const [document, keys, topic] = [rows[0], entries.keys[entry], entries.topic[entry]];
    const [text, id] = [library.texts[entries.text[entry]], documents.id[document]];
    const guess = keys[0] === "other" && tallies.named.get(`${topic}`);
    const days = rows.map((row) => documents.date[row]).filter(Boolean).sort();
    const [facet] = tallies.groupings;
    const group = (row) => facet?.names[documents.buckets[facet.place][row]]?.replace(/^(?=[\d.,]+$)/, () => `${facet.unit} `);
    const facts = [
      [...new Set([days[0], days.at(-1)])].filter(Boolean).map((day) => dates.format(new Date(day))).join(" to "),
      copies.length > 1 ? `${count(copies.length)} copies` : documents.source[document],
      origins(rows.map(group)),
      remark,
    ];
    const toned = (key) => {
      const tones = Object.keys(Counts.TONES).slice(0, 2).filter((tone) => choice(library, tallies, key, tone).has(entry));
      return el("span", {}, link(tallies.named.get(key)), guess && [", nearest to ", link(guess)], tones.map((tone) => [" ", el(`span.badge.${tone === "positive" ? "good" : "bad"}`, {}, tone)]));
    };
    const isCut = text.length > EXCERPT;
    const summary = (isCut ? "More text, and profile" : "Profile") + (copies.length > 1 ? " of one copy" : "");
    const details = el("details", {}, el("summary", {}, summary));
    const open = () => details.append(profile(library, document, isCut && marked(text, words, marks(entry))));
    details.addEventListener("toggle", open, { once: true });
    return el(
      "li",
      {},
      el("blockquote", { dir: "auto" }, marked(text, words, marks(entry), EXCERPT)),
      el("p.note", {}, joined([...keys.map(toned), ...facts.map((fact) => fact && el("bdi", {}, fact))])),
      details,
      id !== null && keys[0] !== "none" && el("span", { "data-edit-row": id }),
    );
  }

  // Read while the reader is on the first screen, so that the first search does not wait.
  addEventListener("load", () => setTimeout(load, 50));
  return { fold, parse, terms, load, within, choice, show };
})();
