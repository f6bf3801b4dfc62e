"""Vowel spaces and pitch contours, from the table with a row for each speaker and word."""

import numpy as np
import pandas as pd

from farm.evaluation.outcome import Chart, Series
from farm.features.phonetic import CONTOUR


def vowel_space(title: str, points: pd.DataFrame) -> Chart:
    points = points.dropna(subset=["f1_scaled", "f2_scaled"])
    series = [
        Series(str(dialect), own["f2_scaled"].to_numpy(), own["f1_scaled"].to_numpy())
        for dialect, own in points.groupby("dialect")
    ]
    return Chart(title, "scatter", series, "F2 (Hz)", "F1 (Hz)", percent=False, reverse_axes=True)


def pitch_contours(title: str, speakers: pd.DataFrame) -> Chart:
    """Each dialect's mean, within a band of two standard errors over its speakers."""
    times, series = np.linspace(0, 100, len(CONTOUR)), []
    for dialect, own in speakers.dropna(subset=list(CONTOUR)).groupby("dialect"):
        mean, reach = own[list(CONTOUR)].mean(), 2 * own[list(CONTOUR)].sem().fillna(0)
        bounds = (mean - reach).to_numpy(), (mean + reach).to_numpy()
        series.append(Series(str(dialect), times, mean.to_numpy(), *bounds))
    x_label, y_label = "Voiced part of the word (%)", "Semitones from its median"
    return Chart(title, "lines", series, x_label, y_label, percent=False)
