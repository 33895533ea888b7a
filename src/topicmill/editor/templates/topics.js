// The Edit view: every topic with its count, tracking, suggestions and non-answers.
const Topics = (() => {
  const { el, fill, button, count, counted } = Desk;
  const byId = (id) => document.getElementById(id);
  // A refusal is shown by the bar.
  const edit = (...changes) => Desk.edit(...changes).then(() => true, () => false);
  const named = (topic) => el("bdi", {}, topic.name);
  const item = (content, control) => el("li", {}, el("div", {}, content), control);

  function change({ rows, published }) {
    const step = rows - published;
    return published === null ? "new" : step ? `${step > 0 ? "+" : "−"}${count(Math.abs(step))}` : "";
  }

  function topicRow(topic) {
    const { id, set } = topic;
    const parts = Desk.topics().filter(({ splitFrom }) => splitFrom === id);
    const parent = Desk.topic(topic.splitFrom);
    const badge = (words) => [" ", el("span.badge", {}, words)];
    const about = [
      el("div.note.terms", {}, topic.terms.join(", ")),
      topic.merged.map((part) =>
        el("div.note", {}, "Includes ", el("b", {}, named(part)), " ",
          button("Separate", () => edit({ kind: "separate", topic: part.id }), { className: "plain", ariaLabel: `Separate ${part.name}` }))),
      parts.length > 0 && el("div.note", {}, "Split off: ", parts.map((part) => `“${part.name}”, with ${counted(part.rows, "row")}`).join("; "), "."),
      parent && el("div.note", {}, `Split from “${parent.name}”.`),
    ];
    const name = set.hide ? el("b", {}, named(topic)) : el("a", { href: `./#topic-${id}` }, named(topic));
    return el("tr", { id: `topic-${id}`, className: set.hide ? "is-hidden" : "" },
      el("td", {}, el("span.note", {}, `${id} `), name, topic.tracked && badge("Tracked"), set.hide && badge("Hidden"), about),
      el("td.number.rows", {}, count(topic.rows)),
      el("td.number.change", {}, change(topic)),
      el("td.number", {}, button("Edit", () => Dialogs.editTopic(id), { ariaLabel: `Edit ${topic.name}` })));
  }

  function showTopics(state) {
    const body = byId("topic-table").tBodies[0], focused = document.activeElement.closest("#topic-table tr")?.id;
    const ranked = Desk.topics().sort((one, other) => one.set.hide - other.set.hide || other.rows - one.rows);
    const groups = [...Map.groupBy(ranked, ({ set }) => set.heading)].sort(([one], [other]) => !one - !other);
    const total = (words, rows) => el("tr", {}, el("th", {}, words), el("td.number", {}, count(rows)), el("td.change"), el("td"));
    fill(body,
      groups.map(([heading, own]) => [
        groups.length + Boolean(heading) > 1 && el("tr.heading", {}, el("th", { colSpan: 4, dir: "auto" }, heading ?? "Under no heading")),
        own.map(topicRow),
      ]),
      total("Other: no topic fits well", state.other),
      total("All", state.counted));
    byId(focused)?.lastChild.firstChild.focus();
    byId("notices").hidden = !state.notices.length;
    fill(byId("notices").lastChild, state.notices.map((notice) => el("li", {}, notice)));
  }

  function showNonAnswers({ nonAnswers, overruled }) {
    const card = byId("non-answers"), isOpen = card.querySelector("details")?.open ?? false;
    const line = (text, note, verb, value) =>
      item([el("bdi", {}, text), el("span.note", {}, ` ${note}`)], button(verb, () => edit({ kind: "answer", value, texts: [text] })));
    const own = [
      overruled.answers.map((text) => line(text, "is an answer", "Take back", null)),
      overruled.no_answers.map((text) => line(text, "is no answer", "Take back", null)),
    ].flat();
    const found = nonAnswers.commonest.filter(({ text }) => !overruled.no_answers.includes(text));
    card.hidden = !nonAnswers.rows && !own.length;
    fill(card,
      el("h2", {}, "Non-answers"),
      el("p.note", {}, `${counted(nonAnswers.rows, "row")} like “n/a” count in no topic and no share.`),
      el("ul.items", {}, own),
      found.length > 0 && el("details", { open: isOpen }, el("summary", {}, "The commonest"),
        el("ul.items", {}, found.map(({ text, rows }) => line(text, `× ${count(rows)}`, "It is an answer", true)))));
  }

  function showSuggestions({ alike, splits, groups, headings }) {
    const exists = (id) => Boolean(Desk.topic(id));
    const examples = (texts) => texts.map((text) => el("p.note.example", { dir: "auto" }, text));
    const nameInput = (value) => el("input", { value, dir: "auto", maxLength: 200, ariaLabel: "Name" });
    const take = (verb, changes) => button(verb, async ({ target }) => (await edit(...changes())) && target.closest("li, .card").remove());
    const card = (title, items, more) => items.length > 0 && el("div.card", {}, el("h2", {}, title), el("ul.items", {}, items), more);
    const inputs = headings.map(({ name }) => nameInput(name));
    const under = (n) => headings[n].topics.filter(exists).map((topic) => ({ kind: "heading", topic, value: inputs[n].value }));
    fill(byId("suggestions"),
      card("Topics that look alike", alike.filter((pair) => pair.every(exists)).map(([first, second]) =>
        item([first, second].map((id) => el("div", {}, el("span.note", {}, `${id} `), named(Desk.topic(id)))), take("Merge", () => [{ kind: "merge", topic: second, value: first }])))),
      card("Topics that look like two", splits.filter(({ topic_id }) => exists(topic_id)).map(({ topic_id: topic, parts }) =>
        item([named(Desk.topic(topic)), parts.map((part) => el("div.part", {}, el("b", {}, named(part)), examples(part.examples.slice(0, 1))))],
          take("Split", () => [{ kind: "split", topic, value: 2 }])))),
      card("Subjects without a topic", groups.map((group) => {
        const input = nameInput(group.name);
        return item([input, examples(group.examples)], take("Track", () => [{ kind: "track", value: input.value, texts: group.examples }]));
      })),
      card("Suggested headings",
        headings.map(({ topics }, n) => item([inputs[n], el("p.note", {}, topics.filter(exists).map((id) => Desk.topic(id).name).join(" · "))])),
        el("p.desk-buttons", {}, take("Use these headings", () => headings.flatMap((_, n) => under(n))))));
  }

  // They take longer than the counts, and so come after them.
  let suggestedFor, isAsking = false;
  async function suggest() {
    const isWanted = () => !byId("editing").hidden && !Desk.state()?.problem && suggestedFor !== Desk.state()?.version;
    if (isAsking) return;
    isAsking = true;
    while (isWanted()) {
      suggestedFor = Desk.state().version;
      const found = await Desk.get("suggestions");
      if (found && !document.activeElement.matches("#suggestions input")) showSuggestions(found);
    }
    isAsking = false;
  }

  byId("track").onsubmit = async (event) => {
    event.preventDefault();
    const { topic, examples } = event.target.elements;
    if (await edit({ kind: "track", value: topic.value, texts: examples.value.split("\n") })) event.target.reset();
  };
  Desk.onState((state) => (showTopics(state), showNonAnswers(state), suggest()));
  return { suggest, change };
})();
