"""A model's sample of passages loses those of an erased text."""

import numpy as np

from topicmill.erasure.models import _are_points_of
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.words import WordRules


def test_a_text_with_no_known_term_leaves_no_sentence_vector_behind():
    preprocessor, words = Preprocessor(WordRules(), ["soup", "bill"]), np.eye(2)
    # Each has two places for its words, and one for its sentence vector.
    points = np.array([[47, 0, 118], [0, 47, 118], [0, 47, -118], [0, 0, 127]], np.int8)

    def found(text):
        return _are_points_of([text], preprocessor, points, np.ones(2), words).tolist()

    assert found("soup") == [True, False, False, False]
    assert found("xylophone") == [False, False, False, True]
