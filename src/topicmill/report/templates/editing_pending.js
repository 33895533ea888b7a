// The edits that are not yet in the workspace, kept in the browser from one visit to the next.
const PendingEdits = (() => {
  const { data, changesNothing, fileOf, versionOf } = EditFiles;
  const topics = new Map(data.topics.map((topic) => [topic.id, topic]));
  const merged = new Map(data.merged);
  const listeners = [];
  let edits = [];
  let notice = "";

  // Local files share one storage, and reports of several workspaces may be saved under one name.
  // So a record belongs to the report at its place that has the same terms for most of its ids.
  const place = `topicmill edits ${location.pathname}`;
  const terms = data.topics.filter((t) => t.model === "ecrtm").map((t) => [t.id, t.terms]);
  function isOurs(record) {
    const shared = record.terms.filter(([id, words]) => words.length && topics.has(id));
    const kept = shared.filter(
      ([id, words]) => 3 * words.filter((word) => topics.get(id).terms.includes(word)).length >= words.length,
    );
    return 3 * kept.length >= 2 * shared.length && shared.length > 0;
  }

  function digest(text) {
    let sum = 0;
    for (const sign of text) sum = (Math.imul(sum, 31) + sign.codePointAt(0)) | 0;
    return sum;
  }
  const versions = Object.fromEntries(
    ["curation.yaml", "topic_names.yaml"].map((file) => [file, digest(versionOf(file))]),
  );

  function withStorage(use) {
    try {
      use(JSON.parse(localStorage.getItem(place)) ?? []);
    } catch {
      notice = "This browser keeps nothing for this page, so download your edits before you leave.";
    }
  }

  const store = () =>
    withStorage((records) => {
      const all = [...records.filter((record) => !isOurs(record)), ...(edits.length ? [{ terms, edits }] : [])];
      if (all.length) localStorage.setItem(place, JSON.stringify(all));
      else localStorage.removeItem(place);
    });

  function hasItsTopics({ kind, key, value }) {
    const exists = (topic) =>
      topics.has(topic) || edits.some((edit) => edit.kind === "track" && edit.key === topic);
    if (kind === "track") return true;
    if (kind === "corrections") return exists(value) || data.trackedIds.some(([name]) => name === value);
    if (kind === "merge") return value === null ? merged.has(key) : exists(key) && exists(value);
    return exists(key);
  }

  // An edit is done once the workspace has it, or its file has changed since it was downloaded.
  const isDone = (edit) =>
    changesNothing(edit) || (edit.downloadedOn ?? versions[fileOf(edit.kind)]) !== versions[fileOf(edit.kind)];

  function load() {
    withStorage((records) => {
      const stored = records.find(isOurs)?.edits ?? [];
      edits = stored.filter((edit) => !isDone(edit));
      const open = edits.length;
      edits = edits.filter(hasItsTopics);
      if (edits.length < open) {
        notice = `Dropped, since this report no longer has their topics: ${open - edits.length} of your edits.`;
      }
      if (edits.length < stored.length) store();
    });
  }

  const announce = () => listeners.forEach((listener) => listener());
  function replace(changed) {
    edits = changed;
    edits = edits.filter(hasItsTopics);
    notice = "";
    store();
    announce();
  }
  const isAmong = (others) => (edit) => others.some(({ kind, key }) => kind === edit.kind && key === edit.key);
  const apartFrom = (others) => edits.filter((edit) => !isAmong(others)(edit));

  load();
  addEventListener("storage", ({ key }) => key === place && (load(), announce()));
  return {
    topics,
    all: () => edits,
    notice: () => notice,
    find: (kind, key) => edits.find(isAmong([{ kind, key }])),
    add: (added) => replace([...apartFrom(added), ...added.filter((edit) => !changesNothing(edit))]),
    undo: (undone) => replace(apartFrom(undone)),
    markDownloaded: (file) =>
      replace(edits.map((edit) => (fileOf(edit.kind) === file ? { ...edit, downloadedOn: versions[file] } : edit))),
    onChange: (listener) => listeners.push(listener),
  };
})();
