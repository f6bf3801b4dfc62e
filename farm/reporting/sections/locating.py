"""The report of `farm locate`, and of a saved locator."""

import numpy as np
import pandas as pd

from farm.corpus.labels import counted, listing
from farm.geography.places import AXES
from farm.reporting.items import Chart, ChildRun, Part, Section, Series, Table
from farm.reporting.methods import encoder_name, testing
from farm.reporting.sections import present
from farm.results.geography import Placement, TrainedLocator
from farm.results.result import Result

_ON_A_SHEET, _MOST_SURFACES = 40, 320


@present.register
def _placement(found: Placement, result: Result) -> Part:
    assert result.folding
    figures, (low, high) = found.metrics(), found.error_interval
    median, centre = figures["median_error_km"], figures["centre_median_error_km"]
    lines = [
        f"Median error for {result.folding.held_out}: {_km(median)} km (95% interval {_km(low)} to "
        f"{_km(high)}); guessing the centre gives {_km(centre)} km",
        f"90% regions: they hold {figures['coverage']:.0%} of the real places, on "
        f"{_km(figures['region_km2'])} km² each; without audio it takes "
        f"{_km(figures['no_audio_region_km2'])} km²",
    ]
    notes = ["The audio places these speakers no better than guessing the centre."] * (
        high >= centre
    )
    children = []
    for row in found.settings.to_dict("records"):
        metrics = {"inner_log_loss": row.pop("log_loss"), "folds_won": row.pop("folds")}
        name = f"reach={row['reach']:g} penalty={row['penalty']:g}"
        children.append(ChildRun(name, row, metrics))
    sections = [_errors(found), _surfaces(found)]
    shown = Part(lines=lines, notes=notes, sections=sections, children=children)
    return Part.joined([_verdict(found, result), shown])


def _verdict(found: Placement, result: Result) -> Part:
    figures = found.metrics()
    median, centre = figures["median_error_km"], figures["centre_median_error_km"]
    answer = "This result is no better than guessing: it does not show that sound tells the place."
    if found.error_interval[1] < centre:
        answer = "Speakers can be placed by their sound."
    checkpoints = result.settings.get("space", {}).get("checkpoint", ())
    encoder = " or ".join(map(encoder_name, checkpoints))
    return Part(
        verdict=[
            answer,
            f"Half of the {counted(len(found.predictions), 'speaker')} tested were put within "
            f"{median:,.0f} km of their place. With no audio, half are within {centre:,.0f} km.",
        ],
        methods=[
            f"A Gaussian process over the training places predicted the features of a speech "
            f"encoder{f', {encoder},' * bool(encoder)} at each point of the map, which gave each "
            "test speaker a probability surface.",
            testing(result),
            "Errors were compared with guessing the centre of the training speakers.",
        ],
    )


@present.register
def _trained(found: TrainedLocator, result: Result) -> Part:
    words = found.classifier.words
    return Part(lines=[f"It answers for the words: {listing(words, 12)}"] * bool(words))


def _errors(found: Placement) -> Section:
    from farm.reporting.maps import ErrorMap

    tested = {"From the audio": found.predictions, "Guessing the centre": found.without_audio}
    rows = [
        {
            "": name,
            "Median error (km)": _km(own["error_km"].median()),
            "Mean error (km)": _km(own["error_km"].mean()),
            "In the 90% region": own["in_region"].mean(),
            "Its area (km²)": _km(own["region_km2"].mean()),
        }
        for name, own in tested.items()
    ]
    shares = np.linspace(0, 1, 101)
    series = [
        Series(name, own["error_km"].quantile(shares), shares) for name, own in tested.items()
    ]
    items: list = [
        Table("Errors and regions", pd.DataFrame(rows), ["In the 90% region"]),
        ErrorMap(
            "From the real place (dot) to the predicted one", found.predictions, found.outlines
        ),
        Chart("How many are placed how near", "lines", series, "Error (km)", "Speakers within it"),
    ]
    text = (
        "Each speaker was placed by models that never heard them, and that were set up without "
        "them. The centre is that of the training speakers, and its region is where most of those "
        "live. A speaker from the edge of the area is often drawn inwards."
    )
    return Section("How far off", text, items)


def _surfaces(found: Placement) -> Section:
    from farm.reporting.maps import SurfaceSheet
    from farm.reporting.maps.base import Frame

    rows = found.predictions
    areas = {id(own.area): own.area.places for own in found.surfaces}
    frame = Frame.around(np.vstack([rows[AXES], *areas.values()]), found.outlines, margin=0.02)
    shown = np.arange(0, len(rows), -(-len(rows) // _MOST_SURFACES))
    sheets = [
        SurfaceSheet(
            f"{rows['speaker'].iloc[own[0]]} to {rows['speaker'].iloc[own[-1]]}",
            frame,
            rows.iloc[own],
            [found.surfaces[speaker] for speaker in own],
        )
        for own in np.split(shown, range(_ON_A_SHEET, len(shown), _ON_A_SHEET))
    ]
    text = "The darker the colour, the likelier the place. Each caption gives the error. "
    if len(shown) < len(rows):
        text += f"These are {len(shown)} of the {len(rows):,} speakers. "
    return Section("Each speaker's surface", text + "regions.csv has every region's cells.", sheets)


def _km(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
