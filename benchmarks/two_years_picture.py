"""The two years as one picture: a line for each id, and the stories that raised alerts."""

from pathlib import Path

from matplotlib.figure import Figure

_FIRST, _LATER, _ENDED, _STORY = "#3b6ea8", "#2e8b6a", "#9aa3ad", "#b4532a"
_STORIES_A_MONTH = 2


def _order(record: list[dict]) -> list[int]:
    """The first month's ids, with each later one under the id that it draws on most."""
    ids = record[0]["topics"]["topic_id"].to_list()
    for event in (event for month in record for event in month["events"]):
        if event["kind"] == "new":
            source = max(event["moves"], key=lambda move: move["documents"], default=None)
            ids.insert(ids.index(source["from_id"]) + 1 if source else len(ids), event["topic_id"])
    return ids


def draw(record: list[dict], path: Path) -> None:
    """`record` has each refresh's `month`, `topics`, `events` and `changes`."""
    rows, last = {topic_id: row for row, topic_id in enumerate(_order(record))}, len(record) - 1
    figure = Figure(figsize=(11, 2.2 + 0.17 * len(rows)), layout="constrained")
    stories, lines = figure.subplots(2, sharex=True, height_ratios=[7, len(rows)])
    lives = {topic_id: [] for topic_id in rows}
    for place, month in enumerate(record):
        for topic in month["topics"].iter_rows(named=True):
            lives[topic["topic_id"]].append((place, topic))
        for event in month["events"]:
            for move in event["moves"]:
                ends = rows[move["from_id"]], rows[move["to_id"]]
                lines.plot([place - 0.6, place], ends, color=_ENDED, linewidth=0.7, zorder=0)
        told = [a for a in month["changes"]["alerts"] if a["basis"] != "lineage" and a["terms"]]
        leads = [a["terms"][0] for a in told if a["kind"] != "falling"][:_STORIES_A_MONTH]
        stories.text(place, 0, ", ".join(leads), rotation=90, ha="center", size=8, color=_STORY)
    for topic_id, life in lives.items():
        (first, _), (end, topic) = life[0], life[-1]
        colour = _ENDED if end < last else _LATER if first else _FIRST
        for place, then in life:
            span, width = [place, place + (0.4 if place == end else 1)], 0.6 + 55 * then["share"]
            lines.plot(span, [rows[topic_id]] * 2, color=colour, lw=width, solid_capstyle="butt")
        label = f"{topic_id}  {topic['name']}"
        lines.text(last + 0.6, rows[topic_id], label, va="center", size=8, color=colour)
    stories.set_title(
        "Top: rising stories that raised alerts. Below: ids, as thick as their share.\n"
        "Blue ones live from the first month, green ones were born later, and grey ones ended.",
        loc="left",
        size=10,
    )
    stories.axis("off")
    lines.set(xlim=(-0.3, last + 0.5), ylim=(len(rows), -1), yticks=[])
    lines.set_xticks(range(0, last + 1, 3), [month["month"] for month in record[::3]])
    lines.spines[["left", "right", "top"]].set_visible(False)
    figure.savefig(path, dpi=110)
