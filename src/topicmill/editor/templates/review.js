// The Review and Check views: one row at a time, each saved as it is answered. Also the routing.
(() => {
  const { el, fill, button, count, counted } = Desk;
  const byId = (id) => document.getElementById(id);
  const BATCH = 25, FEW_LEFT = 3;
  const WORDS = {
    teach: ["Review", "The rows that would teach the model most, with its guesses ticked. Put them right: your topics stay, and other rows follow."],
    check: ["Check", "Rows drawn at random, with no guess. Tick every topic that each one mentions, and skip none: they measure how far off the counts are."],
  };
  // For each view: the rows that were fetched, and the place among them.
  const sessions = { teach: { rows: [], place: 0 }, check: { rows: [], place: 0 } };
  let mode, session, usual;

  // With no guess shown, a stray Enter would count as "no topic".
  function give(topics, isMeant) {
    if (topics.length || isMeant || mode === "teach") answer((row) => Dialogs.saveReview(row, topics, mode), topics);
  }
  const picker = Picker(give);

  async function fetchMore(own, check) {
    if (own.isFetching || own.isSpent) return;
    own.isFetching = true;
    const skip = Object.values(sessions).flatMap(({ rows }) => rows.map((row) => row.doc_id));
    const rows = await Desk.get("rows", { check, count: BATCH, skip });
    own.isFetching = false;
    const wasWaiting = own.place === own.rows.length;
    own.rows.push(...(rows ?? []));
    own.isSpent = rows?.length === 0;
    if (own === session && wasWaiting && rows) showRow();
  }

  function showRow() {
    const row = session.rows[session.place];
    byId("row").hidden = !row;
    fill(byId("no-row"), !row && (session.isSpent ? "No row is left to review. " : "Choosing rows… "), !row && session.place > 0 && button("Undo", undo));
    if (session.rows.length - session.place <= FEW_LEFT) fetchMore(session, mode === "check");
    if (!row) return;
    // In a check the keys stay with the same topics, so that they tell nothing about a row.
    usual ??= Desk.topics().sort((one, other) => other.rows - one.rows).map(({ id }) => id);
    byId("text").textContent = row.text;
    byId("text").scrollTop = 0;
    byId("text").focus({ preventScroll: true });
    picker.show(mode === "check" ? usual : row.likely, row.given ?? row.topic_ids);
    back.disabled = !session.place;
  }

  // `save` is left out to pass a row over.
  function answer(save, given) {
    const own = session, row = own.rows[own.place];
    if (!row) return;
    own.place++;
    row.given = given;
    row.saving = save?.(row).then(showProgress, () => {
      // It comes up again, unless it has been reviewed elsewhere.
      row.saving = null;
      Desk.get(`row?${new URLSearchParams({ doc_id: row.doc_id })}`).then((now) => {
        if (now && !now.is_reviewed) own.rows.splice(own.place + 1, 0, { ...row, review: null, given });
      });
    });
    showRow();
  }

  function undo() {
    if (!session.place) return;
    const row = session.rows[--session.place];
    const takeBack = () => (row.given ? Dialogs.saveReview(row, null) : overrule(row, null));
    if (row.saving) takeBack().then(showProgress, () => {});
    row.saving = null;
    showRow();
  }
  const overrule = (row, value) => Desk.edit({ kind: "answer", value, texts: [row.text] });

  function showProgress() {
    const state = Desk.state();
    if (!session || !state) return;
    const saved = session.rows.filter((row) => row.review).length;
    const all = mode === "check" ? `${count(state.checked)} checked` : `${count(state.reviewed)} reviewed`;
    byId("progress").textContent = `${counted(saved, "row")} saved here. The counts are from ${all} in all.`;
  }

  function showTally() {
    if (!session || !Desk.state()) return;
    const percent = (share) => `${(100 * share).toFixed(1)}%`;
    const corrected = (own) => (own?.share == null ? "–" : [percent(own.share), el("div.note", {}, `${percent(own.low)} to ${percent(own.high)}`)]);
    const isCheck = mode === "check", all = Desk.state().counted;
    fill(byId("tally"),
      el("thead", {}, el("tr", {}, el("th", {}, "Topic"), (isCheck ? ["Counted", "Corrected"] : ["Rows", "Change"]).map((words) => el("th.number", {}, words)))),
      el("tbody", {}, Desk.topics().filter(({ set }) => !set.hide).sort((one, other) => other.rows - one.rows).map((topic) =>
        el("tr", {}, el("td", { dir: "auto" }, topic.name),
          el("td.number", {}, isCheck ? percent(topic.accuracy?.counted ?? topic.rows / all) : count(topic.rows)),
          el("td.number.change", {}, isCheck ? corrected(topic.accuracy) : Topics.change(topic))))));
    byId("tally-note").textContent = isCheck ? "The corrected share has a 95% interval. It needs ten checked rows, and a few hundred to be narrow." : "The change is since the last release.";
    showProgress();
  }

  const ACTIONS = {
    ArrowRight: () => answer(),
    ArrowLeft: undo,
    "-": () => answer((row) => overrule(row, false)),
  };
  const action = (key, words, act, more) => button([el("kbd", {}, key), words], act, more);
  const back = action("←", "Undo", undo);
  fill(byId("actions"),
    action("Enter", "Save", () => give(picker.picked()), { className: "desk-main" }),
    action("0", "No topic", () => give([], true)),
    action("-", "No answer", ACTIONS["-"]),
    action("→", "Skip", ACTIONS.ArrowRight),
    back);
  byId("actions").after(picker.element);

  document.addEventListener("keydown", (event) => {
    if (!session) return;
    const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
    const act = !picker.isTyping() && (isUndo ? undo : isPlain && !event.code.startsWith("Digit") && ACTIONS[event.key]);
    if (act && !event.repeat) act();
    if (act || (!byId("row").hidden && picker.press(event))) event.preventDefault();
  });

  function route() {
    if (!Desk.state()) return;
    mode = location.hash.slice(1);
    session = Object.hasOwn(sessions, mode) ? sessions[mode] : undefined;
    [byId("editing").hidden, byId("reviewing").hidden] = [Boolean(session), !session];
    document.body.classList.toggle("reviewing", Boolean(session));
    for (const tab of document.querySelectorAll(".masthead nav a")) tab.ariaCurrent = tab.hash === (session ? `#${mode}` : "#topics") ? "page" : null;
    document.title = `${session ? WORDS[mode][0] : "Edit"} · ${Desk.state().workspace}`;
    Desk.showBar();
    if (!session) return Topics.suggest();
    [byId("reviewing").querySelector("h1").textContent, byId("purpose").textContent] = WORDS[mode];
    showRow();
    showTally();
  }
  addEventListener("hashchange", route);
  Desk.onState(() => (mode === undefined ? route() : showTally()));
})();
