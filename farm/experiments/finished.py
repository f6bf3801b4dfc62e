"""A finished calibration, for an experiment that builds on its winners."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from farm.errors import InputError
from farm.evaluation.folds import Fold
from farm.evaluation.run_folder import read_result
from farm.experiments.results import folds_hash
from farm.experiments.study import SPEECH, Study, System
from farm.experiments.systems import rebuild


class FinishedRun:
    def __init__(self, folder: Path) -> None:
        self.folder, self._result = folder, read_result(folder)
        if self._result["experiment"] != "calibrate":
            raise InputError(
                f"{folder} holds the result of `farm {self._result['experiment']}`. Name the "
                "--out folder of a `farm calibrate` run."
            )
        self.model: str = self._result["model"]
        self.key: str = self._result["key"]
        self.words: list[str] = self._result["words"] or [SPEECH]

    def winners(self, study: Study, fold: Fold, words: Sequence[str]) -> list[System]:
        """The fold's own winners, which is safe only on the very folds that chose them."""
        if self._result["folds_hash"] != folds_hash(study):
            raise InputError(
                f"{self.folder} was calibrated on other folds, so its winners may have seen this "
                f"run's test speakers. Use its --corpus ({self._result['manifest']}) and "
                "--dialects, and leave out --folds, --seed and --group-by."
            )
        if self._result["corpus_hash"] != study.corpus.hash:
            raise InputError(
                f"{self.folder} was calibrated on other audio or labels than {study.corpus.source} "
                "now gives. Calibrate again, or leave out the options that differ from that run's."
            )
        return _systems(study, self._result["fold_winners"][str(fold.outer.number)], words)

    def overall_winners(self, study: Study, words: Sequence[str]) -> list[System]:
        return _systems(study, self._result["overall_winner"], words)


def _systems(
    study: Study, descriptions: Sequence[Mapping[str, Any]], words: Sequence[str]
) -> list[System]:
    return [dict.fromkeys(words, rebuild(study, description)) for description in descriptions]
