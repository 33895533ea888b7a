"""Topic modelling that can be trusted from week to week."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicmill.core.garbage import collecting_seldom
from topicmill.core.kernel_cache import provide_kernel_cache

if TYPE_CHECKING:
    from topicmill.ecrtm import ECRTM
    from topicmill.ica import DcovICA, ICATopics
    from topicmill.topic_model import TopicModel, fit, load

__version__ = "0.1.0"
__all__ = ["ECRTM", "DcovICA", "ICATopics", "TopicModel", "fit", "load"]

# Imported on first use, so that `topicmill --help` does not wait for torch.
_HOMES = {"ECRTM": "ecrtm", "DcovICA": "ica", "ICATopics": "ica"}
_HOMES |= dict.fromkeys(["TopicModel", "fit", "load"], "topic_model")

provide_kernel_cache()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        with collecting_seldom():
            return getattr(import_module(f"topicmill.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'topicmill' has no attribute {name!r}")
