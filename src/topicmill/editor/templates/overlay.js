// The controls on the report's own pages. After an edit, the page is loaded again once it is ready.
(() => {
  const { el, button } = Desk;
  const { version } = document.currentScript.dataset;
  const main = document.querySelector("main");
  const LOOK_MS = 300;

  document.querySelector(".masthead nav")?.append(el("a", { href: "edit" }, "Edit"), el("a", { href: "edit#teach" }, "Review"));

  function attach() {
    for (const place of main.querySelectorAll("[data-edit-topic]:empty, [data-edit-row]:empty")) {
      const { editTopic, editRow } = place.dataset;
      const open = () => (editTopic ? Dialogs.editTopic(Number(editTopic)) : Dialogs.editRow(editRow));
      place.append(button(editTopic ? "Edit" : "Review", (event) => (event.preventDefault(), event.stopPropagation(), open())));
    }
  }

  let isFollowing = false;
  async function follow(state) {
    const isOld = state.version !== version;
    document.body.classList.toggle("desk-old", isOld);
    if (!isOld || isFollowing) return;
    isFollowing = true;
    let ready;
    while (ready?.version !== Desk.state().version || !Desk.isIdle() || document.querySelector("dialog[open]")) {
      if (ready?.version !== Desk.state().version) ready = await Desk.get("ready");
      if (!ready) return void (isFollowing = false);
      await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
    }
    Desk.reload();
  }

  Desk.recall();
  Desk.onState(follow);
  main.before(el("p", { id: "desk-old" }, "The figures on this page are being redrawn. ", el("a", { href: "edit" }, "See the new counts")));
  const isOfCharts = ({ target }) => target.closest(".chart");
  new MutationObserver((changes) => changes.every(isOfCharts) || attach()).observe(main, { childList: true, subtree: true });
  attach();
})();
