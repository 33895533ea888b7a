// The two dialogs: one topic's settings, and one row's topics.
const Dialogs = (() => {
  const { el, button, counted } = Desk;
  const MOST_PARTS = 20;

  // `submit` gives a promise. The dialog stays until that is kept, and shows why if it is not.
  function open(title, submit, ...content) {
    const problem = el("p.desk-problem", { role: "alert" });
    const main = el("button.desk-main", {}, "Save");
    const buttons = el("p.desk-buttons", {}, main, button("Cancel", () => dialog.close()));
    const form = el("form.desk-form", {}, el("h2", { dir: "auto" }, title), content, problem, buttons);
    const dialog = el("dialog.desk-dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);
    async function run(action) {
      if (main.disabled) return;
      main.disabled = true;
      await action().then(() => dialog.close(), (error) => (problem.textContent = error.message));
      main.disabled = false;
    }
    form.onsubmit = (event) => (event.preventDefault(), run(submit));
    // The report's own shortcuts must not take what is typed here.
    dialog.addEventListener("keydown", (event) => event.stopPropagation());
    document.body.append(dialog);
    dialog.showModal();
    return { dialog, buttons, run };
  }

  const field = (words, control) => el("label", {}, words, control);
  const text = (value, more) => el("input", { value: value ?? "", dir: "auto", autocomplete: "off", maxLength: 200, ...more });
  const choice = (value, options) => Object.assign(el("select", {}, options.map(([key, words]) => new Option(words, key))), { value });

  function editTopic(id) {
    const topic = Desk.topic(id);
    if (!topic) return;
    const { set } = topic, isTopic = topic.model === "ecrtm";
    const others = Desk.topics().filter((other) => other.id !== id).sort((a, b) => a.name.localeCompare(b.name));
    const headings = new Set(Desk.topics().map((other) => other.set.heading).filter(Boolean));
    const parts = Array.from({ length: MOST_PARTS - 1 }, (_, more) => [more + 2, `${more + 2} parts`]);
    const name = text(topic.name, { placeholder: "Empty: the automatic name" }), heading = text(set.heading);
    const merge = choice("", [["", "No other topic"], ...others.map((t) => [t.id, `${t.name} (${counted(t.rows, "row")})`])]);
    const split = choice(set.split ?? "", [["", "No parts"], ...parts]);
    const hide = el("input", { type: "checkbox", checked: set.hide });
    const examples = el("textarea", { rows: 2, dir: "auto" });
    heading.setAttribute("list", "desk-headings");

    function submit() {
      const wanted = {
        name: name.value === topic.name ? set.name : name.value.trim() || null,
        heading: heading.value.trim() || null,
        split: Number(split.value) || null,
        hide: hide.checked,
      };
      const changes = Object.entries(wanted)
        .filter(([kind, value]) => value !== set[kind])
        .map(([kind, value]) => ({ kind, topic: id, value, was: set[kind] }));
      if (examples.value.trim()) changes.unshift({ kind: "track", value: topic.tracked, texts: examples.value.split("\n") });
      if (merge.value) changes.push({ kind: "merge", topic: id, value: Number(merge.value) });
      return changes.length ? Desk.edit(...changes) : Promise.resolve();
    }
    const { buttons, run } = open(`Edit “${topic.name}”`, submit, field("Name", name), isTopic && [
      field("Heading", heading),
      el("datalist", { id: "desk-headings" }, [...headings].map((words) => new Option(words))),
      field("Merge into", merge),
      !topic.merged.length && field("Split into", split),
      topic.tracked && field(`More examples, one on each line (it has ${topic.examples.length})`, examples),
      el("label.desk-check", {}, hide, " Hide this topic"),
    ]);
    if (topic.tracked) buttons.append(button("Stop tracking", () => run(() => Desk.edit({ kind: "untrack", topic: id }))));
    name.select();
  }

  // `row.review` is what the file had when it was last seen, so that no later review is overwritten.
  function saveReview(row, topics, purpose = "correction") {
    const given = () => [{ doc_id: row.doc_id, text_hash: row.text_hash, topics, was: row.review, purpose }];
    return Desk.save("reviews", given, ({ saved }) => (row.review = saved[0]));
  }

  let picker, finish;
  async function editRow(docId) {
    const row = await Desk.get(`row?${new URLSearchParams({ doc_id: docId })}`);
    if (!row) return;
    picker ??= Picker((topics) => finish(topics));
    const about = row.no_answer ? "It counts as no answer."
      : row.is_reviewed ? "These are the topics that you gave it."
      : "These are the model's topics. Yours will stay, and teach it.";
    const { dialog, buttons, run } = open(
      `Row ${row.doc_id}`,
      () => saveReview(row, picker.picked()),
      el("blockquote.desk-text", { dir: "auto" }, row.text),
      el("p.note", {}, about),
      picker.element,
    );
    finish = (topics) => run(() => saveReview(row, topics));
    dialog.classList.add("desk-wide");
    dialog.addEventListener("keydown", (event) => picker.press(event) && event.preventDefault());
    const overrule = () => Desk.edit({ kind: "answer", value: row.no_answer, texts: [row.text] });
    buttons.append(button(row.no_answer ? "It is an answer" : "It is no answer", () => run(overrule)));
    if (row.review) buttons.append(button("Take back my review", () => finish(null)));
    picker.show(row.likely, row.topic_ids);
  }

  return { editTopic, editRow, saveReview };
})();
