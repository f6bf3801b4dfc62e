"""Arguments that cannot go together. Commands ask too, so this imports nothing heavy."""

from typing import Any

from farm.errors import InputError
from farm.models.registry import name_of


def check_training(
    *,
    model: Any,
    words: Any,
    speech: bool,
    fuse: bool,
    target: str,
    features: Any = None,
    ensemble: bool = False,
    has_map_options: bool = False,
    has_classifier_options: bool = False,
) -> None:
    """The map's options are `places` and `outlines`; the classifier's, `copies` and `decline`."""
    if target not in ("dialect", "location"):
        raise InputError(f"target={target!r}: use 'dialect' or 'location'.")
    if target == "location":
        if model is not None or features is not None or ensemble or fuse:
            raise InputError(
                "A locator has a model of its own. Leave out --model, --features, --ensemble "
                "and --fuse."
            )
        if has_classifier_options:
            raise InputError("A locator takes neither --copies nor --decline.")
    elif has_map_options:
        raise InputError("--places and --outlines serve only a locator. Add --target location.")
    if ensemble + speech + fuse > 1:
        raise InputError("Give only one of --ensemble, --speech and --fuse.")
    if words and (speech or fuse):
        raise InputError("--speech and --fuse use continuous speech. Leave out --words.")
    if fuse and (model not in (None, "gmm") or features is not None):
        surplus = "--features" if features is not None else f"--model {name_of(model)}"
        raise InputError(f"--fuse trains a GMM on each stream. Leave out {surplus}.")


def check_fusion(runs: int, *, has_settings: bool) -> None:
    """`runs` counts the different finished runs that are to be fused."""
    if has_settings:
        raise InputError("--set cannot change finished runs. Give it to `farm calibrate`.")
    if runs < 2:
        raise InputError("--runs needs two different runs or more.")
