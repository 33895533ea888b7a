"""Every number that training needs, and the two presets that choose them."""

import math
from dataclasses import dataclass

PRESETS = ("default", "paper")
REGULARIZERS = ("ecr", "dkm", "dkm_entropy", "none")
PAPER_EPOCHS = 500
LEAST_GUIDE_WEIGHT = 5.0


@dataclass(frozen=True)
class Recipe:
    """The field defaults are the paper's settings."""

    steps: int
    batch_size: int
    preset: str = "paper"
    regularizer: str = "ecr"
    hidden_units: int = 200
    learning_rate: float = 0.002
    ecr_weight: float = 100.0  # λ
    temperature: float = 0.2  # τ
    epsilon: float = 0.05  # ε
    kl_weight: float = 1.0
    guide_weight: float = 0.0
    dropout: float = 0.0
    mean_scale: float = 1.0  # θ = softmax(mean_scale × r)
    # How the default preset ranks terms: β's power, and the weight of a term outside the topic
    # that it is nearest to. These values serve a saved recipe that lacks them.
    sharpness: float = 7
    borrowed_weight: float = 1.0
    sinkhorn_tolerance: float = 0.005
    sinkhorn_max_iter: int = 1000

    def rate_at(self, step: int, steps_per_epoch: int) -> float:
        if self.preset == "paper":
            return self.learning_rate * 0.5 ** (step // (125 * steps_per_epoch))
        # Adam's first steps move every weight by the full rate, which would blur a good start.
        warm_up = min(1, (step + 1) / 10)
        return self.learning_rate * warm_up * (1 + math.cos(math.pi * step / self.steps)) / 2


def preset_recipe(
    preset: str, n_documents: int, mean_length: float, n_topics: int, batch_size: int | None
) -> Recipe:
    """`n_documents` and `mean_length`, in tokens, are those of the non-empty documents."""
    if preset == "paper":
        batch_size = min(batch_size or 200, n_documents)
        return Recipe(PAPER_EPOCHS * math.ceil(n_documents / batch_size), batch_size)
    return Recipe(
        steps=max(100, round(300 * (n_documents / 10_000) ** 0.4 * (n_topics / 50) ** 0.2)),
        # Batch normalisation needs to see most topics in every batch.
        batch_size=min(batch_size or max(200, 2 * n_topics), n_documents),
        preset="default",
        hidden_units=n_topics + 50,
        learning_rate=0.005,
        ecr_weight=2 * mean_length,
        temperature=1.0,
        kl_weight=min(1.0, mean_length / 80),
        # The likelihood grows with a text's length, and would undo the clusters of long ones.
        guide_weight=max(LEAST_GUIDE_WEIGHT, mean_length / 3),
        dropout=min(0.5, mean_length / 40),
        mean_scale=1.5,
        sharpness=5,
        borrowed_weight=0.5,
    )
