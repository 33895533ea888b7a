from collections import Counter

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from topicmill.settings.sections import PreprocessSettings
from topicmill.text.passages import cut
from topicmill.text.vocabulary import count_terms
from topicmill.text.words import WordRules

RULES = WordRules.from_settings(PreprocessSettings(language="en"))
WORDS = st.lists(st.sampled_from(["card", "parcel", "refund", "invoice"]), max_size=12)


@given(st.lists(WORDS, min_size=1))
def test_terms_are_counted_as_by_hand(counted):
    texts = cut(RULES.find(pl.Series([" ".join(words) for words in counted])), passage_words=4)
    uses = Counter(word for words in counted for word in words)
    expected = {(w, n, sum(w in words for words in counted)) for w, n in uses.items()}
    assert set(count_terms(texts).rows()) == expected
