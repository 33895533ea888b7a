"""Whether topics follow the subject or the language, on invented English and German complaints."""

# ruff: noqa: E501
from itertools import product

import numpy as np
import polars as pl

from benchmarks.stages import assigned, train

# For each subject and language: things, and what can be wrong with them.
SUBJECTS = {
    "delivery": {
        "en": ("the parcel|my delivery|the shipment|the package", "never arrived|came a week late|was left in the rain by the courier|went to the wrong address|is stuck at the depot"),
        "de": ("das Paket|meine Lieferung|die Sendung|das Päckchen", "ist nie angekommen|kam eine Woche zu spät|wurde vom Boten im Regen abgestellt|ging an die falsche Adresse|hängt im Depot fest"),
    },
    "billing": {
        "en": ("the invoice|my bill|the monthly fee|the payment", "is far too high|was charged twice|shows the wrong tax|has not been refunded|lacks the discount"),
        "de": ("die Rechnung|meine Abrechnung|die monatliche Gebühr|die Zahlung", "ist viel zu hoch|wurde doppelt abgebucht|zeigt die falsche Steuer|wurde nicht erstattet|enthält keinen Rabatt"),
    },
    "software": {
        "en": ("the app|your website|the login page|the software", "crashes after the update|rejects my password|freezes on the phone|shows an error message|loads very slowly"),
        "de": ("die App|eure Webseite|die Anmeldeseite|die Software", "stürzt nach dem Update ab|lehnt mein Passwort ab|friert auf dem Handy ein|zeigt eine Fehlermeldung|lädt sehr langsam"),
    },
    "food": {
        "en": ("the soup|my pizza|the salad|the chicken", "was served cold|tasted much too salty|smelled rotten|had no flavour|was badly cooked"),
        "de": ("die Suppe|meine Pizza|der Salat|das Hähnchen", "wurde kalt serviert|schmeckte viel zu salzig|roch verdorben|hatte keinen Geschmack|war schlecht gekocht"),
    },
    "hotel": {
        "en": ("the hotel room|our bathroom|the bed|the carpet", "was dirty|had not been cleaned|was full of dust|had mould and stains|was old and shabby"),
        "de": ("das Hotelzimmer|unser Badezimmer|das Bett|der Teppich", "war schmutzig|wurde nicht gereinigt|war voller Staub|hatte Schimmel und Flecken|war alt und schäbig"),
    },
    "travel": {
        "en": ("the train|my flight|the bus|the tram", "was cancelled|departed two hours behind schedule|had no free seats|was overcrowded with passengers|missed the connection"),
        "de": ("der Zug|mein Flug|der Bus|die Straßenbahn", "ist ausgefallen|startete zwei Stunden nach Fahrplan|hatte keine freien Sitzplätze|war mit Fahrgästen überfüllt|verpasste den Anschluss"),
    },
}  # fmt: skip
FRAMES = {
    "en": ("{}.", "Hello, {}.", "{} again.", "Sadly, {}.", "{}, please help.", "{}, what now?"),
    "de": ("{}.", "Hallo, {}.", "{}, schon wieder.", "Schade, {}.", "{}, bitte helft.", "{}, was nun?"),
}  # fmt: skip


def complaints(count: int = 600) -> pl.DataFrame:
    """Distinct rows with `text`, `subject` and `language`."""
    rows = [
        (frame.format(f"{thing} {fault}"), subject, language)
        for subject, versions in SUBJECTS.items()
        for language, (things, faults) in versions.items()
        for frame, thing, fault in product(FRAMES[language], things.split("|"), faults.split("|"))
    ]
    chosen = np.random.default_rng(0).permutation(len(rows))[:count]
    return pl.DataFrame(rows, ["text", "subject", "language"], orient="row")[chosen]


def measure(rows: pl.DataFrame) -> tuple[int, int, float, float]:
    """Topics, those that are 90% one language, the highest such share, and purity by subject."""

    def commonest(column: str) -> pl.Expr:
        return pl.col(column).unique_counts().max()

    topics = rows.group_by("topic_id").agg(commonest("subject"), commonest("language") / pl.len())
    shares = topics["language"].to_numpy()
    return len(shares), (shares >= 0.9).sum(), shares.max(), topics["subject"].sum() / rows.height


def main() -> None:
    rows = complaints()
    cases = {
        "`init`'s choices": {},
        "With 6 topics": {"train_ecrtm.topics": 6},
        "With 20 topics": {"train_ecrtm.topics": 20},
        "Counts alone": {"embed.sentences": None},
    }
    print("| | Seed | Topics | Of one language | Most one-sided | Purity by subject |")
    print("|---|---|---|---|---|---|")
    for (name, settings), seed in product(cases.items(), range(3)):
        model = train(rows, {"seed": seed, **settings})
        topics, alone, highest, purity = measure(assigned(model, rows))
        print(
            f"| {name} | {seed} | {topics} | {alone} | {highest:.0%} | {purity:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
