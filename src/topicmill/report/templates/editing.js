// The controls for editing. They attach to any element with data-edit-topic or data-edit-row,
// and show pending names in any with data-topic-name. Text is only ever set as text.
(() => {
  const { data, fileOf, same, sectionsWith } = EditFiles;
  const pending = PendingEdits;
  const { topics } = pending;
  const MOST_PARTS = 20;

  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const byId = (id) => document.getElementById(id);
  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }
  const button = (text, onclick, more) => make("button", { type: "button", onclick, ...more }, text);
  const setText = (element, text) => element.textContent === text || (element.textContent = text);

  const valueOf = (kind, key, otherwise) => (pending.find(kind, key) ?? { value: otherwise }).value;
  const nameOf = (id) => pending.find("names", id)?.value ?? topics.get(id).name;
  const labelOf = (topic) => (topics.has(topic) ? `${topic} “${nameOf(topic)}”` : `“${topic}”`);
  const isHidden = (id) => valueOf("hide", id, topics.get(id).hidden);
  const isGone = (id) => isHidden(id) || valueOf("merge", id, null) !== null;
  const publishedParts = (id) =>
    data.sections.split.find(([topic]) => topic === id || topic === topics.get(id).tracked)?.[1];

  const WORDS = {
    names: ({ key, value }) =>
      value === null ? `Give ${key} its automatic name` : `Rename ${key} “${topics.get(key).name}” to “${value}”`,
    merge: ({ key, value }) =>
      value === null ? `Take ${key} out of its merge` : `Merge ${labelOf(key)} into ${labelOf(value)}`,
    split: ({ key, value }) => (value ? `Split ${labelOf(key)} into ${value}` : `Make ${labelOf(key)} whole again`),
    hide: ({ key, value }) => (value ? `Hide ${labelOf(key)}` : `Show ${labelOf(key)} again`),
    headings: ({ key, value }, edits) =>
      `${value === null ? "Take" : "Put"} ${edits.length > 1 ? edits.map((edit) => edit.key).join(", ") : labelOf(key)} ` +
      (value === null ? "from under any heading" : `under “${value}”`),
    corrections: ({ key, value }) => `Put document ${key} in ${labelOf(value)}`,
    track: ({ key, value }) => `Track “${key}”${value.length ? `, with ${value.length} example${value.length > 1 ? "s" : ""}` : ""}`,
  };
  const words = (edits) => WORDS[edits[0].kind](edits[0], edits);

  // The report's own shortcuts must not take what is typed here.
  for (const area of all("#edit, .edit-dialog")) {
    area.addEventListener("keydown", (event) => event.target.matches("input, textarea, select") && event.stopPropagation());
  }

  function openDialog(dialog, title, done) {
    const form = dialog.querySelector("form");
    dialog.querySelector("h2").textContent = title;
    dialog.querySelector("[data-cancel]").onclick = () => dialog.close();
    form.onsubmit = (event) => {
      event.preventDefault();
      dialog.close();
      done();
    };
    dialog.showModal();
  }

  // By name, so that typing a name's first letters finds it.
  const topicOptions = (wanted) =>
    data.topics
      .filter(({ id, model }) => model === "ecrtm" && wanted(id))
      .map(({ id }) => new Option(`${nameOf(id)} (${id})`, JSON.stringify(id)))
      .sort((one, other) => one.text.localeCompare(other.text));

  function editTopic(id) {
    const topic = topics.get(id);
    const fields = byId("edit-topic").querySelector("form").elements;
    const into = valueOf("merge", id, null);
    byId("edit-topic").querySelector("fieldset").hidden = topic.model !== "ecrtm";
    byId("edit-known-headings").replaceChildren(...sectionsWith(pending.all()).headings.map(([name]) => new Option(name)));
    fields.merge.replaceChildren(
      new Option("No other topic", "null"),
      ...topicOptions((other) => other === into || (other !== id && !isGone(other))),
    );
    fields.split.replaceChildren(
      new Option("No parts", "null"),
      ...Array.from({ length: MOST_PARTS - 1 }, (_, more) => new Option(`${more + 2} parts`, more + 2)),
    );
    fields.names.value = valueOf("names", id, topic.name) ?? "";
    fields.headings.value = valueOf("headings", id, topic.heading) ?? "";
    fields.merge.value = JSON.stringify(into);
    fields.split.value = JSON.stringify(valueOf("split", id, publishedParts(id) ?? null));
    fields.hide.checked = isHidden(id);
    const read = () => ({
      names: fields.names.value.trim() || null,
      headings: fields.headings.value.trim() || null,
      merge: JSON.parse(fields.merge.value),
      split: JSON.parse(fields.split.value),
      hide: fields.hide.checked,
    });
    const before = read();
    openDialog(byId("edit-topic"), `Edit topic ${id}`, () => {
      const changed = Object.entries(read())
        .filter(([kind, value]) => value !== before[kind])
        .map(([kind, value]) => ({ kind, key: id, value }));
      const isAsPublished = ({ kind, value }) => value === { names: topic.name, merge: null }[kind];
      pending.undo(changed.filter(isAsPublished));
      pending.add(changed.filter((edit) => !isAsPublished(edit)));
    });
  }

  function editRow(doc) {
    const choice = byId("edit-row").querySelector("select");
    const newlyTracked = pending.all().filter(({ kind }) => kind === "track");
    choice.replaceChildren(
      new Option("No correction", "null"),
      ...newlyTracked.map(({ key }) => new Option(`${key} (new)`, JSON.stringify(key))),
      ...topicOptions(() => true),
    );
    choice.value = JSON.stringify(valueOf("corrections", doc, null));
    openDialog(byId("edit-row"), `Correct document ${doc}`, () => {
      const edit = { kind: "corrections", key: doc, value: JSON.parse(choice.value || "null") };
      (edit.value === null ? pending.undo : pending.add)([edit]);
    });
  }

  function attach(place, text, label, open, note) {
    if (!place.firstChild) {
      const opener = button(text, (event) => (event.preventDefault(), event.stopPropagation(), open()));
      opener.ariaLabel = label;
      place.append(opener, " ", make("span", { className: "edit-note" }));
    }
    setText(place.lastChild, note);
  }

  const renamed = new Set();
  function decorate() {
    for (const place of all("[data-edit-topic]")) {
      const id = Number(place.dataset.editTopic);
      const own = pending.all().filter(({ key }) => key === id);
      attach(place, "Edit", `Edit topic ${id}`, () => editTopic(id), own.map((edit) => `${words([edit])}.`).join(" "));
    }
    for (const place of all("[data-edit-row]")) {
      const doc = place.dataset.editRow;
      const topic = valueOf("corrections", doc, null);
      attach(place, "Correct", `Correct document ${doc}`, () => editRow(doc), topic === null ? "" : `→ ${labelOf(topic)}`);
    }
    for (const { kind, key } of pending.all()) if (kind === "names") renamed.add(key);
    for (const id of renamed) {
      for (const element of all(`[data-topic-name="${id}"]`)) setText(element, nameOf(id));
    }
  }

  function showPending() {
    const edits = pending.all();
    const together = Map.groupBy(edits, (edit) => (edit.kind === "headings" ? `under ${edit.value}` : edit));
    const isDownloaded = (edit) => edit.downloadedOn !== undefined;
    byId("edit-pending").replaceChildren(
      ...[...together.values()].map((own, place) => {
        function undo() {
          pending.undo(own);
          const left = all("#edit-pending button");
          (left[place] ?? left.at(-1) ?? byId("edit-pending-title")).focus();
        }
        const badge = own.every(isDownloaded) ? [" ", make("span", { className: "badge" }, "Downloaded")] : [];
        return make("li", {}, make("div", {}, words(own), ...badge), button("Undo", undo, { ariaLabel: `Undo: ${words(own)}` }));
      }),
    );
    byId("edit-message").textContent = pending.notice() || (edits.length ? "" : "None yet.");
    for (const download of all("[data-download]")) {
      const own = edits.filter(({ kind }) => fileOf(kind) === download.dataset.download);
      download.classList.toggle("edit-main", !own.every(isDownloaded));
    }
    const waiting = [...together.values()].filter((own) => !own.every(isDownloaded)).length;
    byId("edit-bar").hidden = !waiting;
    byId("edit-bar").firstChild.textContent = `${waiting} edit${waiting === 1 ? "" : "s"} not yet downloaded.`;
  }

  // A button that makes some edits, and then undoes them. Returns how to bring it up to date.
  function toggle(control, verb, editsOf) {
    const isMade = () =>
      editsOf().length > 0 && editsOf().every(({ kind, key, value }) => same(pending.find(kind, key)?.value, value));
    control.onclick = () => (isMade() ? pending.undo : pending.add)(editsOf());
    return () => {
      control.textContent = isMade() ? "Undo" : verb;
      return isMade();
    };
  }

  function enableSuggestion(item) {
    const { kind, topics: ids, value } = JSON.parse(item.dataset.suggestion);
    const [input, control] = [item.querySelector("input"), item.querySelector(":scope > button")];
    function editsOf() {
      const name = input?.value.trim() || input?.defaultValue;
      if (kind === "track") return [{ kind, key: name, value }];
      return ids.filter((id) => !isHidden(id)).map((key) => ({ kind, key, value: name ?? value }));
    }
    const update = toggle(control, control.dataset.verb, editsOf);
    const isOvertaken = () => (input ? false : [...ids, ...(kind === "merge" ? [value] : [])].some(isGone));
    function show() {
      const made = update();
      item.hidden = !made && isOvertaken();
      if (input) input.readOnly = made;
    }
    // The name that was typed before a reload.
    const earlier = pending.all().find((edit) =>
      edit.kind === kind && (kind === "track" ? value.length && same(edit.value, value) : edit.key === ids[0]));
    if (input && earlier?.value) input.value = kind === "track" ? earlier.key : earlier.value;
    return { kind, editsOf, show };
  }

  function enableSuggestions() {
    const suggestions = all("[data-suggestion]").map(enableSuggestion);
    const headings = () => suggestions.filter(({ kind }) => kind === "headings").flatMap(({ editsOf }) => editsOf());
    const useAll = byId("edit-all-headings");
    return [...suggestions.map(({ show }) => show), ...(useAll ? [toggle(useAll, "Use all", headings)] : [])];
  }

  function enableTakingBack() {
    const rows = [
      ...data.merged.map(([key, into]) => [`${key} is merged into ${labelOf(into)}`, "Separate", { kind: "merge", key, value: null }]),
      ...data.topics.filter(({ hidden }) => hidden).map(({ id }) => [`${labelOf(id)} is hidden`, "Show again", { kind: "hide", key: id, value: false }]),
    ];
    byId("edit-published").hidden = !rows.length;
    return rows.map(([text, verb, edit]) => {
      // The file does not list a topic that came by its edit from a retired one.
      const control = button(verb, null, { hidden: EditFiles.changesNothing(edit) });
      byId("edit-published").querySelector("ul").append(make("li", {}, make("div", {}, text), control));
      return toggle(control, verb, () => [edit]);
    });
  }

  function enableTracking() {
    const form = byId("edit-track");
    const { name, examples } = form.elements;
    name.oninput = () => {
      const isTaken = data.sections.track.some(([other]) => other === name.value.trim());
      name.setCustomValidity(isTaken ? "This topic is tracked already." : name.value.trim() ? "" : "Give it a name.");
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      const value = examples.value.split("\n").map((line) => line.trim()).filter(Boolean);
      pending.add([{ kind: "track", key: name.value.trim(), value }]);
      form.reset();
      byId("edit-pending-title").focus();
    };
  }

  function enableDownload(control) {
    const file = control.dataset.download;
    const chooser = make("input", { type: "file" });
    if (EditFiles.isWithheld(file)) {
      const why = `Your ${file} has text that this page may not show. Choose that file, and the text is copied from it. It stays on this computer.`;
      byId("edit-own-files").append(make("label", {}, why, chooser));
    }
    control.onclick = async () => {
      try {
        const text = EditFiles.text(file, pending.all(), await chooser.files[0]?.text());
        const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
        make("a", { href, download: file }).click();
        byId("edit-problem").textContent = "";
        pending.markDownloaded(file);
      } catch (error) {
        // A file that has changed since it was chosen cannot be read.
        if (!(error instanceof EditFiles.Refusal || error instanceof DOMException)) throw error;
        byId("edit-problem").textContent = error instanceof DOMException ? `Choose ${file} again.` : error.message;
      }
    };
  }

  enableTracking();
  all("[data-download]").forEach(enableDownload);
  for (const update of [decorate, showPending, ...enableSuggestions(), ...enableTakingBack()]) {
    pending.onChange(update);
    update();
  }
  const isOfCharts = ({ target }) => target.closest(".chart");
  new MutationObserver((changes) => changes.every(isOfCharts) || decorate()).observe(document.querySelector("main"), {
    childList: true,
    subtree: true,
  });
})();
