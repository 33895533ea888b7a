// Talking to the server, and the bar that says what is saved. Text is only ever set as text.
const Desk = (() => {
  const POLL_MS = 2000, RETRY_MS = 1000, MOVES_TOLD = 3;

  // el("a.topic", { href, onclick }, ...children). Children that are false or null are left out.
  function el(name, properties, ...children) {
    const [tag, ...classes] = name.split(".");
    const element = Object.assign(document.createElement(tag), properties);
    element.classList.add(...classes);
    return children.length ? fill(element, ...children) : element;
  }
  function fill(element, ...children) {
    element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
    return element;
  }
  const button = (text, onclick, more) => el("button", { type: "button", onclick, ...more }, text);
  const count = (number) => number.toLocaleString("en-US");
  const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  class Refusal extends Error {}
  let state, shown, isGone = false, isWaiting = false, unsaved = 0, saves = 0, told = "", problem = "";
  let queue = Promise.resolve();
  // Which publication's outcome has been read. The token tells this server from an earlier one.
  const readKey = `read ${location.pathname.split("/")[1]}`;
  const listeners = [];

  // Gives null when it is worth asking again.
  async function ask(path, body) {
    const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(path, body === undefined ? {} : options).catch(() => null);
    const answer = await response?.json().catch(() => null);
    isGone = !response || (response.status === 403 && body === undefined) || (response.ok && !answer);
    if (isGone || response.status === 423) return null;
    if (!response.ok) throw new Refusal(answer?.error ?? "The server could not do that. Its terminal may say why.");
    return answer;
  }

  function take(next) {
    state = next;
    const { publishing, undo, ...rest } = next;
    if (shown !== (shown = JSON.stringify(rest))) listeners.forEach((listener) => listener(state));
    showBar();
  }

  // Only one question is out at a time, and an answer that a save has overtaken is dropped.
  let asking = null;
  function refresh() {
    return (asking ??= (async () => {
      for (let before; before !== saves; ) {
        before = saves;
        const next = await ask("state").catch(complain);
        if (next && before === saves) take(next);
      }
      asking = null;
      showBar();
    })());
  }

  function movesSince(before) {
    const rows = new Map(before.topics.map((topic) => [topic.id, topic.rows]));
    const step = (topic) => Math.abs(topic.rows - (rows.get(topic.id) ?? 0));
    return topics()
      .filter(step)
      .sort((one, other) => step(other) - step(one))
      .slice(0, MOVES_TOLD)
      .map(({ id, name, rows: now }) => `“${name}”: ${rows.has(id) ? `${count(rows.get(id))} → ` : ""}${counted(now, "row")}`)
      .join(" · ");
  }

  // Saves go in order. It resolves once this one is on the disk.
  // `body` is called when its turn comes, and `noted` before the next one's.
  function save(path, body, noted) {
    unsaved++;
    problem = "";
    showBar();
    const done = queue.then(async () => {
      try {
        let answer;
        while (!(answer = await ask(path, body()))) {
          isWaiting = true;
          showBar();
          await pause(RETRY_MS);
        }
        const before = state;
        saves++;
        noted?.(answer);
        if (answer.state) take(answer.state);
        told = answer.told ? `${answer.told} ${movesSince(before)}` : "";
        return answer;
      } catch (error) {
        complain(error, "Not saved. ");
        throw error;
      } finally {
        unsaved--;
        isWaiting = false;
        showBar();
        if (!unsaved) refresh();
      }
    });
    queue = done.catch(() => {});
    return done;
  }

  function complain(error, lead = "") {
    if (!(error instanceof Refusal)) throw error;
    problem = lead + error.message;
    showBar();
  }

  const status = el("b", { id: "desk-status" }), news = el("span", { id: "desk-told" });
  const undo = button("Undo", () => {
    const words = state.undo;
    save("undo", () => ({ words })).catch(() => {});
  }, { id: "desk-undo" });
  const publish = button("Publish", () => save("publish", () => ({})).catch(() => {}), {
    className: "desk-main",
    title: "Run a refresh: it takes in any new rows, and the gate judges the result",
  });
  const message = el("p", { id: "desk-message", role: "alert" });
  const close = button("Close", () => {
    if (!problem) sessionStorage.setItem(readKey, state.publishing.number);
    problem = "";
    showBar();
  });
  const panel = el("div.desk-panel", { hidden: true }, el("div.wrap", {}, message, close));
  const bar = el("div", { id: "desk" }, panel, el("div.wrap", {}, el("p", { role: "status" }, status, " ", news), undo, publish));
  const setText = (element, text) => element.textContent === text || (element.textContent = text);

  function showBar() {
    const run = state?.publishing, isPublishing = run?.outcome === "running";
    const changes = counted(unsaved, "change");
    setText(status,
      isGone ? `The server has stopped. ${unsaved ? `${changes} may not be saved.` : "All that it confirmed is saved."}`
      : isWaiting ? `${changes} will be saved when the refresh has ended. Keep this tab open.`
      : unsaved ? "Saving…"
      : !state ? "Loading…"
      : isPublishing ? "Publishing…"
      : state.isPublished ? `Release ${state.release}.`
      : "Saved, and not yet published.");
    setText(news, isGone ? "Start topicmill open again, and use the new address." : isPublishing ? run.text : unsaved ? "" : told);
    bar.classList.toggle("desk-bad", isGone);
    const ended = run && !isPublishing && String(run.number) !== sessionStorage.getItem(readKey) ? run : null;
    const trouble = problem || (state?.problem && `${state.problem}\nUntil that is mended, nothing can be saved, and the counts are old.`);
    setText(message, trouble || ended?.text || "");
    panel.hidden = !message.textContent;
    panel.classList.toggle("desk-bad", Boolean(trouble) || ended?.outcome !== "done");
    close.hidden = !problem && Boolean(state?.problem);
    undo.hidden = !state?.undo || isGone || document.body.classList.contains("reviewing");
    undo.title = state?.undo ? `Undo: ${state.undo}` : "";
    publish.hidden = !state || state.isPublished || isGone;
    publish.disabled = isPublishing;
    document.documentElement.style.setProperty("--desk-height", `${bar.offsetHeight}px`);
  }

  const topics = () => state.topics.filter(({ model }) => model === "ecrtm");
  document.body.append(bar);
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  setInterval(() => document.hidden || (unsaved && !isWaiting) || refresh(), POLL_MS);
  refresh();

  return {
    ...{ el, fill, button, count, counted, topics, save, showBar },
    state: () => state,
    topic: (id) => state.topics.find((topic) => topic.id === id),
    isIdle: () => !unsaved,
    // It gives nothing if that fails, and the bar says why.
    get: (path, body) => ask(path, body).catch(complain).finally(showBar),
    edit: (...changes) => save("edit", () => changes),
    onState: (listener) => (listeners.push(listener), state && listener(state)),
    // What the bar says outlasts the loading of the next page.
    reload: () => (sessionStorage.setItem("told", told), location.reload()),
    recall() {
      told = sessionStorage.getItem("told") ?? "";
      sessionStorage.removeItem("told");
    },
  };
})();
