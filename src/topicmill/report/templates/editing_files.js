// From the workspace's edits and the page's to the text of curation.yaml and topic_names.yaml.
// An edit is {kind, key, value}. Its kind is a key of curation.yaml, or "names".
const EditFiles = (() => {
  const data = JSON.parse(document.getElementById("edit-data").textContent);
  const LISTS = ["merge", "hide"];
  const FILES = {
    "curation.yaml": ["track", "merge", "split", "hide", "headings", "corrections"],
    "topic_names.yaml": ["names"],
  };
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
  const trackedIds = new Map(data.trackedIds);
  const trackedNames = new Map(data.trackedIds.map(([name, id]) => [id, name]));
  // The files give a tracked topic by its name, and any other by its id.
  const written = (topic) => trackedNames.get(topic) ?? topic;
  const is = (topic) => (other) => (trackedIds.get(other) ?? other) === topic;

  // A null value takes the entry out.
  function put(pairs, matches, key, value) {
    const place = pairs.findIndex(([other]) => matches(other));
    if (place < 0) return value === null ? pairs : [...pairs, [key, value]];
    return pairs.toSpliced(place, 1, ...(value === null ? [] : [[pairs[place][0], value]]));
  }
  const byKey = (pairs, key, value) => put(pairs, (other) => other === key, key, value);
  const without = (topics, id) => topics.filter((topic) => !is(id)(topic));

  const APPLY = {
    names: byKey,
    track: (pairs, name, examples) =>
      pairs.some(([other]) => other === name) ? pairs : [...pairs, [name, examples]],
    corrections: (pairs, doc, topic) => byKey(pairs, doc, written(topic)),
    split: (pairs, id, parts) => put(pairs, is(id), written(id), parts),
    hide(topics, id, hidden) {
      if (!hidden) return without(topics, id);
      return topics.some(is(id)) ? topics : [...topics, written(id)];
    },
    headings(pairs, id, name) {
      const old = pairs.find(([, topics]) => topics.some(is(id)));
      if ((old?.[0] ?? null) === name) return pairs;
      if (old) pairs = byKey(pairs, old[0], old[1].length > 1 ? without(old[1], id) : null);
      if (name === null) return pairs;
      const others = pairs.find(([other]) => other === name)?.[1] ?? [];
      return byKey(pairs, name, [...others, written(id)]);
    },
    merge(groups, id, into) {
      const groupOf = (topic) => groups.find((group) => group.some(is(topic))) ?? [written(topic)];
      const [own, target] = [groupOf(id), groupOf(into)];
      if (own === target) return groups;
      if (into === null) {
        const rest = own.length > 2 ? [without(own, id)] : [];
        return groups.flatMap((group) => (group === own ? rest : [group]));
      }
      return [...groups.filter((group) => group !== own && group !== target), [...target, ...own]];
    },
  };

  function sectionsWith(edits) {
    const sections = { ...data.sections };
    for (const { kind, key, value } of edits) sections[kind] = APPLY[kind](sections[kind], key, value);
    return sections;
  }

  // JSON's strings are YAML's too, once the characters that YAML forbids or folds are escaped.
  const quoted = (text) =>
    JSON.stringify(text.toWellFormed()).replace(
      /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
      (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );

  function writer(sections) {
    const names = new Set(sections.track.map(([name]) => name));
    function flow(value) {
      if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
      if (typeof value === "string") return quoted(value);
      // A tracked topic that is called 7 would be taken for the id 7.
      let digits = String(value);
      while (names.has(digits)) digits = `0${digits}`;
      return digits;
    }
    const entry = (kind, [key, value]) => `${flow(key)}: ${kind === "split" ? value : flow(value)}`;
    function lines(kind) {
      if (LISTS.includes(kind)) return sections[kind].map((item) => `- ${flow(item)}`);
      return sections[kind].flatMap(([key, value]) =>
        kind === "track" && value.length
          ? [`${flow(key)}:`, ...value.map((example) => `  - ${flow(example)}`)]
          : [entry(kind, [key, value])],
      );
    }
    return { entry, lines };
  }

  class Refusal extends Error {}

  // The lines of a section of the user's own file, after its key.
  function ownLines(text, kind) {
    const lines = text.trimEnd().split(/\r\n?|\n/);
    if (kind === "names") return lines;
    const key = new RegExp(`^["']?${kind}["']?\\s*:`);
    const start = lines.findIndex((line) => key.test(line));
    if (start < 0) {
      throw new Refusal(`No line of the chosen file begins with “${kind}:”. Choose the workspace's own.`);
    }
    const end = lines.findIndex((line, i) => i > start && /^(["']?\w+["']?\s*:|\.\.\.)/.test(line));
    return [lines[start].replace(key, ""), ...lines.slice(start + 1, end < 0 ? undefined : end)];
  }

  // A section that the page may not hold is copied from the user's file, and changed line by line.
  function patched(lines, kind, now, entry) {
    const before = data.sections[kind];
    const lacking = (ones, others) => {
      const known = new Set(others.map((item) => JSON.stringify(item)));
      return ones.filter((item) => !known.has(JSON.stringify(item)));
    };
    const [added, removed] = [lacking(now, before), lacking(before, now)];
    if (!added.length && !removed.length) return lines;
    const isContent = (line) => !/^\s*(#|$|---)/.test(line);
    const first = lines.findIndex(isContent);
    const inBrackets = /^\s*[{[]/.test(lines[first]);
    const masked = JSON.stringify([added, removed.map(([key]) => key)]).includes("•");
    if (first < 0 || LISTS.includes(kind) || masked || (inBrackets && removed.length)) {
      throw new Refusal(`This page cannot change “${kind}” in your file. Undo that edit, and make it by hand.`);
    }
    const entries = added.map((pair) => entry(kind, pair));
    if (inBrackets) {
      return lines.with(first, lines[first].replace(/[{[]/, (open) => `${open}${entries.join(", ")}, `));
    }
    const [start] = lines[first].match(/^ *(- +)?/);
    const keys = [...added, ...removed].map(([key]) => String(key));
    const forms = keys.flatMap((key) => [key, quoted(key), `'${key.replaceAll("'", "''")}'`]);
    const isReplaced = (rest) =>
      forms.some((form) => rest.startsWith(form) && /^\s*(:(\s|$)|$)/.test(rest.slice(form.length)));
    let replaced = false;
    const kept = lines.filter((line) => {
      const beginsEntry = line.startsWith(start) && /^(?!- )[^\s#]/.test(line.slice(start.length));
      if (beginsEntry) replaced = isReplaced(line.slice(start.length));
      return !replaced;
    });
    return [...kept, ...entries.map((text) => start + text)];
  }

  // `own` is the text of the workspace's file, which is needed only if a section is withheld.
  function text(file, edits, own) {
    const sections = sectionsWith(edits);
    const { entry, lines } = writer(sections);
    const parts = FILES[file].map((kind) => {
      const key = kind === "names" ? "" : `${kind}:`;
      if (data.withheld.includes(kind)) {
        if (own === undefined) throw new Refusal(`First choose the workspace's ${file} above.`);
        return `${key}${patched(ownLines(own, kind), kind, sections[kind], entry).join("\n")}\n`;
      }
      if (!sections[kind].length) return "";
      return `${(key ? [key, ...lines(kind).map((line) => `  ${line}`)] : lines(kind)).join("\n")}\n`;
    });
    return parts.join("") || "# No edits.\n";
  }

  return {
    data,
    Refusal,
    same,
    sectionsWith,
    text,
    fileOf: (kind) => (kind === "names" ? "topic_names.yaml" : "curation.yaml"),
    isWithheld: (file) => FILES[file].some((kind) => data.withheld.includes(kind)),
    changesNothing: ({ kind, key, value }) =>
      same(APPLY[kind](data.sections[kind], key, value), data.sections[kind]),
    versionOf: (file) => JSON.stringify(FILES[file].map((kind) => data.sections[kind])),
  };
})();
