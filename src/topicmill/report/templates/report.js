// Views, their addresses, and what the other scripts share. Text is only ever set as text.
const Report = (() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const byId = (id) => document.getElementById(id);

  // el("a.topic", { href }, ...children). Children that are false or null are left out.
  function el(name, attributes, ...children) {
    const [tag, ...classes] = name.split(".");
    const element = document.createElement(tag);
    element.classList.add(...classes.filter(Boolean));
    for (const [key, value] of Object.entries(attributes ?? {})) {
      if (value != null) element.setAttribute(key, value);
    }
    return fill(element, ...children);
  }

  function fill(element, ...children) {
    element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
    return element;
  }

  const unpacked = {};
  function unpack(name) {
    const inflate = () => {
      const text = atob(byId(name).textContent);
      const bytes = new Uint8Array(text.length);
      for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
      const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
      return new Response(stream).json();
    };
    return (unpacked[name] ??= inflate());
  }

  // The sums over all documents. `named` has each topic, component and total by its key.
  const tallies = unpack("tallies").then((counts) => {
    const totals = { other: "Other", hidden: "Hidden", all: "All", rows: "All rows, with a topic or not", none: "No topic", no_answer: "No answer" };
    const named = new Map(Object.entries(totals).map(([key, name]) => [key, { key, name }]));
    for (const heading of counts.headings) named.set(heading.key, heading);
    for (const item of counts.topics) named.set(item.key, { ...item, page: "topic" });
    for (const item of counts.components) named.set(item.key, { ...item, page: "component" });
    counts.facets.forEach((facet, place) => (facet.place = place));
    const rest = [!counts.long && "other", counts.hidden.length && "hidden"].filter(Boolean);
    return {
      ...counts,
      named,
      rest,
      mix: counts.facets.find((facet) => facet.key === counts.mix),
      periods: counts.facets.find((facet) => facet.key === "period"),
      groupings: counts.facets.filter((facet) => facet.key !== "period"),
    };
  });

  const formats = [0, 1, 2, 3].map((digits) => {
    const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    return new Intl.NumberFormat("en-US", { ...options, roundingMode: "halfEven" });
  });
  const decimal = (value, digits) => (Number.isNaN(value) ? "–" : formats[digits].format(value).replace("-", "−"));
  const count = (number) => decimal(number, 0);
  const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
  const percent = (share) =>
    Number.isNaN(share) ? "–" : share > 0 && share < 0.0005 ? "<0.1%" : `${decimal(100 * share, 1)}%`;
  const quantity = (value) => decimal(value, Math.abs(value) >= 1000 ? 0 : 2);
  const signed = (value, digits) => (value > 0 ? "+" : "") + decimal(value, digits);
  const sum = (values) => values.reduce((total, value) => total + value, 0);

  const query = (hash = location.hash) => Object.fromEntries(new URLSearchParams(hash.replace(/^[^?]*/, "")));
  const isFilter = (key) => /^(from$|to$|sentiment$|by\.)/.test(key);
  const filter = () => Object.fromEntries(Object.entries(query()).filter(([key]) => isFilter(key)));

  // The filter goes with the reader from view to view.
  function address(view, own = {}, kept = filter()) {
    const given = Object.entries({ ...kept, ...own }).filter(([, value]) => value);
    return `#${view}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
  }

  // The part of a search's address that picks a group, or a run of periods.
  const within = (facet, first, last = first) =>
    facet.key === "period"
      ? { from: facet.starts[first], to: facet.starts[last] }
      : { [`by.${facet.key}`]: facet.names[first] };

  const hasText = Boolean(document.querySelector("#search .controls .note"));
  const browse = (query, ...children) =>
    hasText && query && query.topic !== "hidden"
      ? el("a", { href: address("search", query) }, ...children)
      : el("span", {}, ...children);

  const name = (item) => el("bdi.name", {}, item.name);
  const PAGES = { other: "other", no_answer: "no-answer" };
  const href = (item) => address(item.page ? `${item.page}-${item.key}` : PAGES[item.key]);
  const named = (item) => (item.page || item.key in PAGES ? el("a", { href: href(item) }, name(item)) : el("span", {}, name(item)));
  const link = (item) => (item.page ? el("a.topic", { href: href(item) }, el("span.id", {}, item.key), " ", name(item)) : named(item));

  // A bar from `origin` to `value` with its interval, on a scale from `least` to `most`.
  function gauge({ value, low, high, origin = 0 }, [least, most]) {
    const at = (x) => 100 * Math.min(Math.max((x - least) / (most - least || 1), 0), 1);
    const span = (a, b) => ({ style: `left:${Math.min(at(a), at(b))}%;width:${Math.abs(at(a) - at(b))}%` });
    return el(
      "span.gauge",
      { "aria-hidden": true },
      el(value < origin ? "i.below" : "i", span(origin, value)),
      low != null && el("u", span(low, high)),
      least < origin && el("s", span(origin, origin)),
    );
  }

  // Options are pairs of a value and its words.
  function field(words, key, options) {
    const choices = options.map(([value, text]) => el("option", { value }, text));
    return el("label", {}, el("span", {}, words), el("select", { name: key }, choices));
  }

  // A value that a control does not offer gives way to its default.
  function setControls(form, query, defaults = {}) {
    for (const control of all("[name]", form)) {
      const wanted = query[control.name] ?? defaults[control.name] ?? "";
      if (control.value !== wanted) control.value = wanted;
      if (control.selectedIndex < 0) control.value = defaults[control.name] ?? control.options[0].value;
    }
    return Object.fromEntries(new FormData(form));
  }

  const painters = [];
  let current;
  let figures = {};

  function tellScale(tallies) {
    const scale = (current.scale = Math.max(tallies.scale(), current.scale));
    const words = `Under this filter, figures here are estimated in part, from a random ${percent(1 / scale)} of the documents. With fewer columns in the filter they are exact.`;
    fill(byId("estimated"), words).hidden = scale === 1;
  }

  async function paint(painter) {
    const [view, hash] = [current, location.hash];
    if (!view.matches(painter.selector)) return;
    const busy = (step) => (view.ariaBusy = (view.jobs = (view.jobs ?? 0) + step) > 0);
    busy(1);
    const counts = await tallies;
    if (figures.hash !== hash) figures = { hash, tallies: Counts.under(counts, query(hash)) };
    if (view.hash !== hash) Object.assign(view, { hash, scale: 1 });
    const own = figures.tallies;
    if (painter.last.get(view) !== hash || painter.selector === ".view") {
      painter.last.set(view, hash);
      await painter.draw(view, query(hash), own);
    }
    if (own === figures.tallies) tellScale(own);
    busy(-1);
    document.dispatchEvent(new Event("rendered"));
  }

  // `draw(view, query, tallies)` runs whenever such a view is shown with another address.
  // The tallies' figures are those under the address's filter: see counts.js.
  function onView(selector, draw) {
    painters.push({ selector, draw, last: new WeakMap() });
    if (document.readyState !== "loading") paint(painters.at(-1));
  }

  // A control changes the address in place, so that Back leaves the view.
  function change(wanted, kept) {
    history.replaceState(null, "", address(current.id, wanted, kept));
    painters.forEach(paint);
  }

  function routeViews() {
    const title = document.title;
    const left = new Map();
    function show() {
      const id = location.hash.slice(1).split("?")[0];
      const merged = () => all("[data-merged]").find((view) => view.dataset.merged.split(" ").includes(id));
      const wanted = id && (byId(id)?.closest(".view") ?? merged());
      const view = wanted || byId("overview");
      const previous = current;
      // On coming back to a list, carry on from the row that was opened.
      const place = view.dataset.under ? undefined : left.get(location.hash || "#overview");
      previous?.classList.remove("shown");
      view.classList.add("shown");
      current = view;
      for (const tab of all(".masthead nav a")) {
        const active = tab.hash === `#${view.dataset.under ?? view.id}`;
        tab.ariaCurrent = active ? "page" : null;
      }
      const heading = view.querySelector("h1");
      document.title = view.id === "overview" ? title : `${heading.textContent} · ${title}`;
      byId("missing").hidden = !id || Boolean(wanted);
      if (previous) (place?.link.isConnected ? place.link : heading).focus({ preventScroll: true });
      scrollTo(0, place?.top ?? 0);
      painters.forEach(paint);
    }
    // The page's own links get the filter just before they are followed or copied.
    for (const kind of ["pointerdown", "click"]) {
      document.addEventListener(kind, ({ target }) => {
        const link = target.closest("a[href^='#']");
        if (!link) return;
        link.plain ??= link.hash;
        link.href = address(link.plain.slice(1).split("?")[0], query(link.plain));
      });
    }
    document.addEventListener("DOMContentLoaded", () => painters.forEach(paint));
    document.addEventListener("click", ({ target }) => {
      const link = target.closest("a");
      const place = link?.closest(".view") ? { link, top: scrollY } : undefined;
      if (link) left.set(location.hash || "#overview", place);
    });
    history.scrollRestoration = "manual";
    addEventListener("hashchange", show);
    show();
  }

  // The comparison is a file of its own in the workspace, which a forwarded copy cannot reach.
  function linkComparison() {
    const [, place] = location.pathname.match(/\/(reports|releases\/[^/]+)\/index\.html$/) ?? [];
    for (const link of place ? all("[data-comparison]") : []) {
      link.href = `${place === "reports" ? "" : "../../reports/"}compare/index.html`;
      link.hidden = false;
    }
  }

  byId("open-all")?.addEventListener("click", ({ target }) => {
    const headings = all("#ranking details");
    const open = headings.some((heading) => !heading.open);
    for (const heading of headings) heading.open = open;
    target.textContent = `${open ? "Close" : "Open"} all headings`;
  });
  byId("print").addEventListener("click", () => print());
  for (const form of all(".controls")) form.addEventListener("submit", (event) => event.preventDefault());
  routeViews();
  linkComparison();

  return {
    ...{ all, byId, el, fill, unpack, tallies, onView, query, change, address, within, browse, isFilter, tellScale },
    ...{ count, counted, percent, quantity, signed, sum, name, named, link, gauge, field, setControls },
  };
})();
