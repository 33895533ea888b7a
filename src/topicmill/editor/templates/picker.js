// Choosing a row's topics, by keyboard or by touch. A choice is an id, or the name of a new topic.
function Picker(done) {
  const { el, fill, button } = Desk;
  const KEYS = 9, MATCHES = 8;
  const folded = (text) => text.toLocaleLowerCase().trim().replace(/\s+/g, " ");
  const input = el("input", { type: "text", dir: "auto", autocomplete: "off", maxLength: 200 });
  input.placeholder = input.ariaLabel = "Type to find a topic, or to add one";
  const list = el("div.picks"), rest = el("div.picks.picks-rest");
  let offered = [], picked = [], matches = [], place = 0;

  // A topic may have been merged, or a new one have got its id, since the row was fetched.
  function current(choice) {
    const isIt = ({ id, merged, tracked }) => id === choice || tracked === choice || merged.some((part) => part.id === choice);
    return Desk.topics().find(isIt)?.id ?? (typeof choice === "string" ? choice : null);
  }
  const living = (choices) => [...new Set(choices.map(current))].filter((choice) => choice !== null);
  const nameOf = (choice) => Desk.topic(choice)?.name ?? choice;

  function toggle(choice) {
    if (typeof choice === "string" && !offered.includes(choice)) {
      Desk.edit({ kind: "track", value: choice }).catch(() => {
        [offered, picked] = [offered, picked].map((own) => own.filter((other) => other !== choice));
        draw();
      });
    }
    if (!offered.includes(choice)) offered.push(choice);
    picked = picked.includes(choice) ? picked.filter((other) => other !== choice) : [...picked, choice];
    input.value = "";
    draw();
  }

  function find(typed) {
    const rank = ({ name, tracked, terms }) =>
      [[name, tracked ?? ""].map(folded).includes(typed), folded(name).startsWith(typed), folded(name).includes(` ${typed}`),
        folded(name).includes(typed), terms.some((term) => term.startsWith(typed))].indexOf(true);
    const found = Desk.topics().filter((topic) => rank(topic) >= 0).sort((one, other) => rank(one) - rank(other));
    const ids = found.slice(0, MATCHES).map(({ id }) => id);
    return found[0] && rank(found[0]) === 0 ? ids : [...ids, input.value.trim().replace(/\s+/g, " ")];
  }

  function option(choice, key, isNew) {
    const pick = button(
      [key && el("kbd", {}, key), el("bdi", {}, isNew ? `Add a new topic: “${choice}”` : nameOf(choice))],
      () => toggle(choice),
      { ariaPressed: picked.includes(choice), title: Desk.topic(choice)?.terms.join(", ") ?? "" },
    );
    // Or Enter would press it again, and not go on.
    pick.onmousedown = (event) => event.preventDefault();
    return pick;
  }

  function draw() {
    const focused = [...element.querySelectorAll(".picks button")].indexOf(document.activeElement);
    [offered, picked] = [offered, picked].map(living);
    const typed = folded(input.value);
    matches = typed ? find(typed) : [];
    // A slip of the fingers must not make a topic, so a new name takes an arrow key first.
    if (place === null) place = typeof matches[0] === "string" ? -1 : 0;
    fill(list, typed
      ? matches.map((choice, n) => option(choice, n === place ? "Enter" : n === place + 1 && "↓", typeof choice === "string"))
      : offered.map((choice, n) => option(choice, n < KEYS && String(n + 1))));
    const others = typed ? [] : Desk.topics().filter(({ id }) => !offered.includes(id));
    fill(rest, others.sort((one, other) => one.name.localeCompare(other.name)).map(({ id }) => option(id)));
    element.querySelectorAll(".picks button")[focused]?.focus();
  }

  // Says whether the key was the picker's.
  function press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return false;
    if (input.value) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.key === "Enter") place in matches && toggle(matches[place]);
      else if (event.key === "Escape") input.value = "";
      else if (step) place = Math.min(Math.max(place + step, 0), matches.length - 1);
      else return false;
      draw();
      return true;
    }
    const digit = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.match(/^\d$/)?.[0];
    const isEnter = event.key === "Enter" && !event.target.closest("button, a");
    // A key that is held down must not answer rows that nobody has read.
    if (event.repeat) return Boolean(digit) || isEnter;
    if (isEnter) done(picked, false);
    else if (digit === "0") done([], true);
    else if (digit && offered[digit - 1] !== undefined) event.shiftKey ? done([offered[digit - 1]], true) : toggle(offered[digit - 1]);
    else if (/^\p{L}$/u.test(event.key)) input.focus();
    return Boolean(digit) || isEnter;
  }

  const element = el("div.picker", {}, input, list, rest);
  input.oninput = () => ((place = null), draw());
  Desk.onState(() => element.isConnected && draw());
  return {
    element,
    press,
    isTyping: () => Boolean(input.value),
    picked: () => picked,
    show(first, chosen) {
      offered = [...living([...chosen, ...first]).slice(0, Math.max(KEYS, chosen.length))];
      picked = [...chosen];
      input.value = "";
      draw();
    },
  };
}
