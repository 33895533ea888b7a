// Draws each .chart when it is first shown, and again whenever its width changes.
// One that has no figure inside it gets one from `plot`.
const plot = (() => {
  const AXIS = {
    automargin: true, fixedrange: true, gridcolor: "#edf0f3", zerolinecolor: "#b8c0ca",
    title: { standoff: 8, font: { size: 12 } },
  };
  const LOOK = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#465160" },
    colorway: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"],
    margin: { l: 8, r: 12, t: 12, b: 8 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    hoverlabel: { bgcolor: "#fff", bordercolor: "#b8c0ca", font: { color: "#1b2430" } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    xaxis: AXIS,
    yaxis: AXIS,
  };
  const drawn = new WeakMap();
  const given = new WeakMap();

  // plotly.js takes longer to start than all the rest, and the first screen has no chart.
  function startPlotly() {
    const script = document.createElement("script");
    script.textContent = document.getElementById("plotly").textContent;
    document.head.append(script);
  }

  async function draw(element) {
    const width = element.clientWidth;
    const script = element.querySelector("script");
    if (!width || !(script || given.has(element)) || drawn.get(element) === width) return;
    if (drawn.has(element)) {
      drawn.set(element, width);
      return Plotly.relayout(element, { width });
    }
    drawn.set(element, width);
    if (!window.Plotly) startPlotly();
    const { data, layout, config } = given.get(element) ?? JSON.parse(script.textContent);
    await Plotly.react(
      element,
      data,
      { template: { layout: LOOK }, height: element.clientHeight, ...layout, width },
      { displayModeBar: false, displaylogo: false, showTips: false, ...config },
    );
    element.classList.add("drawn");
    element.dispatchEvent(new CustomEvent("drawn"));
  }

  const observer = new ResizeObserver((entries) => entries.forEach(({ target }) => draw(target)));
  document.querySelectorAll(".chart").forEach((element) => observer.observe(element));

  return (element, figure) => {
    given.set(element, figure);
    drawn.delete(element);
    element.classList.remove("drawn");
    // Drawing is slow, so the text around a chart is painted first.
    requestAnimationFrame(() => setTimeout(() => draw(element)));
  };
})();
