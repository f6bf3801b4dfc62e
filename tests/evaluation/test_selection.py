import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from farm.evaluation.selection import WordScores, forward_selection, select_words
from tests.support.tables import noisy_scores, score_table


def word_scores(strengths, speakers, seed=0):
    rng, dialects = np.random.default_rng(seed), np.arange(speakers) % 3
    scores = np.vstack([noisy_scores(rng, dialects, strength) for strength in strengths])
    words, everyone = np.divmod(np.arange(len(scores)), speakers)
    table = score_table(dialects[everyone], scores, everyone, words)
    return WordScores.of(table, np.arange(len(strengths)))


@pytest.mark.parametrize("seed", range(5))
def test_each_step_adds_the_best_word_by_brute_force(seed):
    scores = word_scores([0.3, 1, 0.5, 0, 0.8, 0.6], 50, seed)
    order, curve = forward_selection(scores)

    def accuracy(words):
        predicted = scores.scores[words].sum(axis=0).argmax(axis=1)
        return balanced_accuracy_score(scores.decisions.dialects, predicted)

    assert sorted(order) == list(range(6))
    for size in range(6):
        best = max(accuracy([*order[:size], word]) for word in order[size:])
        assert curve[size] == pytest.approx(best) == accuracy(order[: size + 1])


def test_ties_go_to_the_wider_margin_and_then_the_first_word():
    scores = [[1, 0], [0, 1], [2, 0], [0, 2], [2, 0], [0, 2]]
    table = score_table([0, 1] * 3, scores, [0, 1] * 3, [0, 0, 1, 1, 2, 2])
    assert forward_selection(WordScores.of(table, np.arange(3)))[0].tolist() == [1, 2, 0]


def test_someone_who_said_no_chosen_word_is_decided_by_the_others():
    table = score_table([0, 0, 1], [[-1, -2], [-9, -1], [-3, -2]], [0, 0, 1], [0, 1, 1])
    scores = WordScores.of(table, np.arange(2))
    assert scores.ensemble(np.array([0])).predicted.tolist() == [0, 1]
    assert scores.correct_by_size(np.arange(2)).tolist() == [[True, True], [False, True]]


def test_one_good_word_is_picked_out_of_noise():
    selection = select_words(word_scores([0] * 9 + [1.3] + [0] * 20, 300))
    assert selection.chosen.tolist() == [9]


def test_equally_good_words_are_all_kept():
    kept = [select_words(word_scores([0.4] * 12, 60, seed)).use_all for seed in range(20)]
    assert sum(kept) >= 18
