from hypothesis import given
from hypothesis import strategies as st

from topicmill.naming.candidates import Phrasebook

WORDS = st.sampled_from(["card", "lost", "top", "up", "the", "not", "fee", "7", ","])
TEXTS = st.lists(st.lists(WORDS, min_size=3, max_size=9).map(" ".join), min_size=2, max_size=25)


class Everything:
    def __contains__(self, pair):
        return True


class Unpruned(Phrasebook):
    def _spans(self, words, links):
        return super()._spans(words, Everything())


@given(TEXTS)
def test_skipping_rare_pairs_loses_no_phrase(texts):
    quick, plain = (
        kind([texts], [], ["the", "up"]).recurring(0) for kind in (Phrasebook, Unpruned)
    )
    assert list(quick.items()) == list(plain.items())
