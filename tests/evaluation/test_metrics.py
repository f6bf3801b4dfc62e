from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from farm.evaluation.fusion import CautiousFusion, WeightedFusion
from farm.evaluation.metrics import balanced_accuracy, confusion, measure
from farm.evaluation.probabilities import fit_scale, log_probabilities
from tests.support.tables import noisy_scores, score_table


def test_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    dialects = rng.choice(3, 300, p=[0.7, 0.2, 0.1])
    table = score_table(dialects, noisy_scores(rng, dialects, 1))
    figure, predicted = measure(table), table.scores.argmax(axis=1)
    assert figure.accuracy == metrics.accuracy_score(dialects, predicted)
    assert figure.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(dialects, predicted)
    )
    assert (confusion(table, "abc") == metrics.confusion_matrix(dialects, predicted)).all(axis=None)


def test_a_talkative_speaker_weighs_as_one():
    table = score_table([0] * 10 + [1], [[1, 0]] * 9 + [[0, 1]] * 2, speakers=[0] * 9 + [1, 2])
    assert balanced_accuracy(table) == pytest.approx((0.5 + 1) / 2)


def decided(right, dialects, groups=None):
    scores = np.eye(2)[np.where(right, dialects, 1 - dialects)]
    return score_table(dialects, scores, groups=groups)


def test_one_test_set_gets_wilsons_interval_however_many_utterances_repeat_its_groups():
    copies = np.repeat(np.arange(200), 10)
    table = decided(copies < 140, copies % 2, groups=copies)
    figure = measure(replace(table, folds=0 * copies))
    wilson = stats.binomtest(140, 200).proportion_ci(method="wilson")
    assert figure.accuracy_interval == pytest.approx(wilson, abs=0.001)
    assert figure.balanced_accuracy_interval == pytest.approx(wilson, abs=0.001)


def test_independent_utterances_narrow_the_interval():
    rows = np.arange(4000)
    table = decided(np.random.default_rng(0).random(4000) < 0.7, rows // 20 % 2, groups=rows // 20)
    figure = measure(replace(table, folds=0 * rows))
    assert np.ptp(figure.accuracy_interval) == pytest.approx(3.92 * np.sqrt(0.21 / 4000), rel=0.15)


@pytest.mark.parametrize("repeats", [1, 20])
def test_a_perfect_score_is_as_uncertain_as_its_few_groups_make_it(repeats):
    groups = np.repeat(np.arange(12), repeats)
    exact = stats.binomtest(12, 12).proportion_ci().low
    perfect = measure(decided(groups >= 0, groups % 2, groups))
    assert perfect.accuracy_interval == pytest.approx((exact, 1), abs=0.03)
    assert perfect.balanced_accuracy_interval == pytest.approx((exact, 1), abs=0.03)
    assert measure(decided(groups < 0, groups % 2, groups)).accuracy_interval[1] > 1 - exact


def test_a_few_speakers_of_dialects_that_are_all_right_or_all_wrong_give_no_certainty():
    dialects = np.array([0, 0, 0, 1, 1, 1, 2, 3, 3, 3])
    table = score_table(dialects, np.eye(4)[dialects % 3])
    wilson = stats.binomtest(7, 10).proportion_ci(method="wilson")
    figure = measure(replace(table, folds=0 * dialects))
    assert figure.accuracy_interval == pytest.approx(wilson, abs=0.03)


def test_one_group_says_almost_nothing():
    rows = np.arange(50)
    low, high = measure(decided(rows < 25, 0 * rows, groups=0 * rows)).accuracy_interval
    assert low < 0.05 and high > 0.95


def test_a_repeated_word_counts_once_for_its_speaker():
    table = score_table([1] * 4, [[2, 0]] * 3 + [[0, 3]], speakers=[0] * 4, words=[0, 0, 0, 1])
    assert table.by_speaker().scores.tolist() == [[1, 1.5]]


def test_the_scale_undoes_overconfidence():
    rng, dialects = np.random.default_rng(0), np.arange(6000) % 3
    table = score_table(dialects, 8 * noisy_scores(rng, dialects, 1.2) - 50)
    assert fit_scale(table) == pytest.approx(1 / 8, rel=0.06)


def test_a_few_right_answers_do_not_give_certainty():
    table = score_table([0, 1] * 4, [[5, 0], [0, 5]] * 4)
    probabilities = np.exp(log_probabilities(table.scores, table.kind, fit_scale(table)))
    assert probabilities.max() == pytest.approx(9 / 10, abs=0.001)


def test_fusion_gains_from_independent_systems_and_ignores_noise():
    rng, dialects = np.random.default_rng(0), np.arange(3000) % 3
    systems = [score_table(dialects, noisy_scores(rng, dialects, s)) for s in (1, 1, 0)]
    systems[1] = replace(systems[1], scores=systems[1].scores * 1000)
    inner, test = np.arange(1500), np.arange(1500, 3000)
    fusion = WeightedFusion().fit([system.take(inner) for system in systems])
    fused = fusion.fuse([system.take(test) for system in systems])
    ideal = replace(systems[0], scores=systems[0].scores + systems[1].scores / 1000).take(test)
    assert balanced_accuracy(fused) == pytest.approx(balanced_accuracy(ideal), abs=0.02)
    assert balanced_accuracy(fused) > balanced_accuracy(systems[0]) + 0.06


@pytest.mark.parametrize(("second", "is_fused"), [(0.2, False), (1, True)])
def test_a_cautious_fusion_needs_a_clear_gain(second, is_fused):
    rng, dialects = np.random.default_rng(0), np.arange(600) % 3
    systems = [score_table(dialects, noisy_scores(rng, dialects, s)) for s in (1, second)]
    assert WeightedFusion().fit(systems).state_["weights"].min() > 0
    assert (CautiousFusion().fit(systems).state_["weights"].min() > 0) == is_fused
