from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save
from sklearn.svm import SVC

from farm.evaluation import svm_fusion
from farm.evaluation.fusion import WeightedFusion
from farm.evaluation.scores import ScoreTable
from farm.evaluation.svm_fusion import SvmFusion, machine_scores, train_machine


def table(dialects, scores):
    rows = np.arange(len(dialects))
    labels = {"rows": rows, "words": 0 * rows, "speakers": rows, "groups": rows, "folds": rows % 5}
    return ScoreTable(**labels, dialects=dialects, scores=scores, kind="log_likelihood")


def noisy(seed, classes=3, *, size=120, strength=1.5, bias=0.0):
    dialects = np.arange(size) % classes
    noise = np.random.default_rng(seed).normal(size=(size, classes))
    return table(dialects, strength * np.eye(classes)[dialects] + noise + bias)


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_arrays_score_as_scikit_learn_does(classes):
    def claims(scores):
        return [[row[d], *0.5 * np.eye(classes)[d]] for row in scores for d in range(classes)]

    train, test = noisy(0, classes), noisy(1, classes, size=300)
    true = np.eye(classes, dtype=int)[train.dialects].ravel()
    svc = SVC(C=3, gamma=0.2, class_weight={0: 1, 1: classes - 1}, tol=1e-6)
    expected = svc.fit(claims(train.scores), true).decision_function(claims(test.scores))
    machine = train_machine(train.scores[:, :, None], train, 3, 0.2, 0.5)
    scores = machine_scores(machine, test.scores[:, :, None])
    np.testing.assert_allclose(scores.ravel(), expected, atol=0.02)


def test_three_speakers_a_dialect_are_enough_to_keep_a_systems_accuracy():
    test = noisy(9, 12, size=600, strength=2)
    fused = SvmFusion().fit([noisy(0, 12, size=36, strength=2)]).fuse([test])
    assert fused.correct.mean() > test.correct.mean() - 0.05


def test_it_corrects_a_bias_that_weights_cannot():
    bias = np.array([5.0, 0, 0])
    inner, test = ([noisy(seed + n, strength=2, bias=bias) for n in (0, 1)] for seed in (0, 2))
    assert WeightedFusion().fit(inner).fuse(test).correct.mean() < 0.5
    assert SvmFusion().fit(inner).fuse(test).correct.mean() > 0.8


def test_it_beats_each_of_three_independent_systems_and_survives_saving():
    inner = [noisy(seed, strength=1) for seed in range(3)]
    test = [noisy(seed, strength=1, size=900) for seed in range(3, 6)]
    fusion, loaded = SvmFusion().fit(inner), SvmFusion()
    fused = fusion.fuse(test)
    assert fused.correct.mean() > max(own.correct.mean() for own in test) + 0.08
    loaded.state_ = load(save(fusion.state_))
    np.testing.assert_array_equal(loaded.fuse(test).scores, fused.scores)


def test_a_small_dialect_is_not_outvoted_or_sampled_away(monkeypatch):
    monkeypatch.setattr(svm_fusion, "MOST_ROWS", 100)
    many = noisy(0, 2, size=1200)
    inner = many.take((many.dialects == 0) | (many.rows < 60))
    fusion = SvmFusion().fit([inner])
    fused = fusion.fuse([noisy(1, 2, size=600)])
    assert len(fusion.state_["vectors"]) <= 2 * 100
    assert min(fused.correct[fused.dialects == code].mean() for code in (0, 1)) > 0.7


def test_inner_tables_with_one_fold_or_a_missing_dialect_still_give_a_fusion():
    full = noisy(0, strength=4)
    for kept in (full.folds == 0, full.dialects != 1):
        fused = SvmFusion().fit([full.take(kept)]).fuse([full])
        assert fused.correct[full.dialects != 1].mean() > 0.9


def test_scores_that_say_nothing_give_finite_margins():
    flat = replace(noisy(0), scores=np.zeros((120, 3)))
    assert np.isfinite(SvmFusion().fit([flat, flat]).fuse([flat, flat]).scores).all()
