// The map's labels and buttons.
(() => {
  function enableMap(map) {
    const labels = map.data.map((trace) => trace.text);
    const ranges = () => [map.layout.xaxis.range, map.layout.yaxis.range];
    const home = structuredClone(ranges());
    const ruler = document.createElement("canvas").getContext("2d");
    ruler.font = `bold 12px ${getComputedStyle(map).fontFamily}`;

    // Topics claim room first, then words, and a label that would cover another is left out.
    function placeLabels() {
      const [[left, right], [bottom, top]] = ranges();
      const taken = [];
      const text = [[], []];
      const roomForWords = map.clientWidth / (right - left) > 1000;
      for (const number of roomForWords ? [1, 0] : [1]) {
        const { x, y } = map.data[number];
        text[number] = labels[number].map((label, i) => {
          const box = {
            x: ((x[i] - left) / (right - left)) * map.clientWidth,
            y: ((y[i] - bottom) / (top - bottom)) * map.clientHeight + 5 * number,
            reach: ruler.measureText(label).width / 2 + 2,
          };
          const covers = (other) =>
            Math.abs(other.x - box.x) < other.reach + box.reach && Math.abs(other.y - box.y) < 17;
          const cutOff = box.x < box.reach || box.x + box.reach > map.clientWidth;
          if (!label || cutOff || taken.some(covers)) return "";
          taken.push(box, ...(number ? [{ x: box.x, y: box.y - 16, reach: 12 }] : []));
          return label;
        });
      }
      Plotly.restyle(map, { text, mode: "markers+text" });
    }

    function zoom(factor) {
      const scaled = ([low, high]) => {
        const [middle, reach] = [(low + high) / 2, ((high - low) / 2) * factor];
        return [middle - reach, middle + reach];
      };
      const [x, y] = factor ? ranges().map(scaled) : structuredClone(home);
      Plotly.relayout(map, { "xaxis.range": x, "yaxis.range": y });
    }

    map.on("plotly_relayout", placeLabels);
    map.on("plotly_click", ({ points }) => (location.hash = Report.address(`topic-${points[0].customdata}`)));
    for (const button of Report.all("[data-zoom]")) {
      button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
    }
    placeLabels();
  }

  const map = document.querySelector("#map .chart");
  // A link straight to the map can have it drawn before this script has loaded.
  if (map.classList.contains("drawn")) enableMap(map);
  else map.addEventListener("drawn", () => enableMap(map));
})();
