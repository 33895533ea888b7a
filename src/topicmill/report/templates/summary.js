// The summary fits one sheet of A4 or Letter by shrinking, so that no name need be cut short.
addEventListener("beforeprint", () => {
  const TALLEST = 940; // Letter's height within the margins, in pixels, with a little to spare.
  const view = Report.byId("summary");
  view.classList.add("measured");
  view.style.setProperty("--fit", Math.min(1, TALLEST / view.querySelector(".sheet").offsetHeight));
  view.classList.remove("measured");
});
