"""The report of `farm distances`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from farm.corpus.labels import counted, listing
from farm.geography.clusters import RESAMPLES
from farm.geography.places import AXES
from farm.geography.voices import RECORDING, TOO_MUCH
from farm.reporting.items import COLOURS, Chart, Drawing, Part, Section, Series, Table
from farm.reporting.methods import encoder_name
from farm.reporting.sections import present
from farm.results.geography import Distances
from farm.results.result import Result

_COMPARED_ON = {
    "word": "{} word{}",
    "piece": "{} piece{} of the text that all of them say",
    "sound": "{} kind{} of sound, since they do not say one short text",
}
_PLURALS = {"word": "words", "piece": "pieces", "sound": "kinds of sound"}
_PALETTE = [*COLOURS[:6], "#7a5195", "#8c6d31", "#b5bd00", "#333333"]
_STABLE, _MARKING = 0.7, 0.5
_STRONG, _WEAK = 0.5, 0.2  # correlations with kilometres
_MOST_PAIRS, _MOST_ROWS = 1200, 300


@present.register
def _distances(found: Distances, result: Result) -> Part:
    units, unit, figures = found.units, found.unit, found.metrics()
    compared = _COMPARED_ON[found.kind].format(found.items, "s" * (found.items > 1))
    lines = [f"Compared: {counted(len(units), unit)}, on {compared}"]
    sizes = np.bincount(units["cluster"])[1:].tolist()
    lines.append(
        f"Clusters: {len(sizes)}, with {listing(sizes[:-1])} and {counted(sizes[-1], unit)}"
    )
    if "stability" in figures:
        lines[-1] += f"; a {unit} stays in its own in {figures['stability']:.0%} of resamples"
    if "kilometre_correlation" in figures:
        lines.append(f"Distance against kilometres: r = {found.kilometre_correlation:.2f}")
    if len(found.transitional):
        lines.append(f"Transitional: {listing(found.transitional[unit].tolist())}")
    if "label_agreement" in figures:
        lines.append(
            f"Clusters against labels: adjusted Rand index {found.label_agreement:.2f} (1 is the "
            "same grouping, and 0 is chance)"
        )
        lines.append(f"Unlike their label: {listing(found.unlike_label[unit].tolist()) or 'none'}")
    if len(found.voices):
        shares = (f"{row.trait} {row.after:.1%}" for row in found.voices.itertuples())
        lines.append(f"Still explained by: {', '.join(shares)}")
    sections = [_continuum(found), *_reference(found), _clusters(found), _markers(found)]
    sections += [_tree(found), *_kilometres(found), *_labels(found), *_voices(found)]
    shown = Part(lines=lines, notes=_cautions(found), sections=sections)
    return Part.joined([_verdict(found, result), shown])


def _verdict(found: Distances, result: Result) -> Part:
    figures, unit = found.metrics(), found.unit
    units, clusters = counted(len(found.units), unit), counted(int(figures["clusters"]), "group")
    if figures.get("stability", 0) >= _STABLE:
        verdict = [f"By sound alone, the {units} fall into {clusters}, which are mostly stable."]
    elif "stability" in figures:
        verdict = [f"The {units} form no stable groups: read their {clusters} as a rough division."]
    else:
        verdict = [f"The {units} were divided into {clusters}, whose stability is unknown."]
    if np.isfinite(r := found.kilometre_correlation):
        how = "clearly" if r >= _STRONG else "partly" if r >= _WEAK else "hardly"
        verdict.append(f"Distance in sound {how} follows distance on the map.")
    removed = ", ".join(str(row.trait) for row in found.voices.itertuples() if row.regressed_out)
    methods = [
        f"{unit.capitalize()}s were compared on the hidden layers of the speech encoder "
        f"{encoder_name(result.settings['checkpoint'])}, in the manner of acoustic dialectometry "
        f"(Bartelds et al., 2022), over {counted(found.items, found.kind)}.",
        *[f"These were regressed out: {removed}."] * bool(removed),
        "The distances were laid out by multidimensional scaling and clustered by average linkage"
        + f", and stability was measured over {RESAMPLES} resamples" * ("stability" in figures)
        + ". No dialect label entered them.",
    ]
    return Part(verdict=verdict, methods=methods)


def _cautions(found: Distances) -> list[str]:
    notes = []
    for row in found.voices[found.voices["after"] > TOO_MUCH].itertuples():
        way_out = "If a column names the equipment, give it to `--remove`."
        notes.append(
            f"{row.after:.0%} of the distances is explained by the {row.trait}, so they may not "
            f"all be dialect. {way_out * (row.trait == RECORDING)}".strip()
        )
    if not len(found.kilometres):
        notes.append(
            "There are no maps without places. Add the columns latitude and longitude, or give a "
            "table of them with `--places`."
        )
    return notes


def _map(found: Distances, title: str, columns: dict, **style: Any) -> list[Drawing]:
    from farm.reporting.maps import PlaceMap

    rows = found.units[[found.unit, *AXES]].assign(**columns).dropna(subset=AXES)
    return [PlaceMap(title, rows, found.outlines, **style)] if len(found.kilometres) else []


def _continuum(found: Distances) -> Section:
    from matplotlib.colors import to_hex

    units = found.units
    points = units[["scaling_1", "scaling_2", "scaling_3"]].to_numpy()
    low, high = points.min(axis=0), points.max(axis=0)
    # One scale for all three, so that a weak dimension gives only a faint tint.
    shades = 0.53 + 0.86 * (points - (low + high) / 2) / ((high - low).max() or 1)
    items: list = _map(found, "Like colours sound alike", {"colour": [*map(to_hex, shades)]})
    series = [
        Series(f"Cluster {cluster}", own["scaling_1"].to_numpy(), own["scaling_2"].to_numpy())
        for cluster, own in units.groupby("cluster")
    ]
    axes = ("First dimension (red)", "Second dimension (green)")
    items.append(
        Chart(f"The {found.unit}s by sound alone", "scatter", series, *axes, percent=False)
    )
    text = (
        f"Multidimensional scaling lays the {found.unit}s out in three dimensions, which become "
        "red, green and blue on a map. A gradual change of colour is a continuum, and a sudden "
        "one is a border."
    )
    if np.isfinite(found.scaling_correlation):
        text += f" The layout follows the distances with r = {found.scaling_correlation:.2f}."
    return Section("The continuum", text, items)


def _reference(found: Distances) -> list[Section]:
    if not found.reference:
        return []
    units, title = found.units, f"Distance from {found.reference}"
    own = units[found.unit][units["in_reference"]].tolist()
    values = units["from_reference"].mask(units["in_reference"] & (len(own) == 1))
    style = {"value_label": "Distance", "marked": own, "mark_label": found.reference}
    ranked = units.sort_values("from_reference", kind="stable")
    columns = [name for name in (found.unit, "dialect", "from_reference") if name in units]
    table = _table("From the nearest to the farthest", ranked[columns], from_reference="Distance")
    text = f"Each {found.unit}'s mean distance from {listing(own, 5)}. 1 is the usual distance."
    return [Section(title, text, [*_map(found, title, {"value": values}, **style), table])]


def _colours(found: Distances) -> list[str]:
    return [_PALETTE[(cluster - 1) % len(_PALETTE)] for cluster in found.units["cluster"]]


def _clusters(found: Distances) -> Section:
    from matplotlib.colors import to_hex, to_rgb

    units, unit, colours = found.units, found.unit, _colours(found)
    strength = 0.25 + 0.75 * units[["stability"]].fillna(1).to_numpy()
    faded = [*map(to_hex, 1 - strength * (1 - np.array([*map(to_rgb, colours)])))]
    summary = units.groupby("cluster").agg(
        size=(unit, "size"),
        stability=("stability", "mean"),
        members=(unit, lambda names: listing(names.tolist(), 4)),
    )
    legend = {}
    for cluster, stability in summary["stability"].items():
        stable = "" if np.isnan(stability) else f", {stability:.0%} stable"
        legend[f"Cluster {cluster}{stable}"] = _PALETTE[(cluster - 1) % len(_PALETTE)]
    between = found.transitional
    style = {"legend": legend, "marked": between[unit].tolist(), "mark_label": "Transitional"}
    columns = {"cluster": units["cluster"], "stability": units["stability"], "colour": faded}
    items: list = _map(found, f"Clusters; paler {unit}s are less stable", columns, **style)
    items.append(_table("The clusters", summary.reset_index()))
    if len(between):
        shown = between[[unit, "cluster", "leans_to", "leaning", "stability"]]
        items.append(_table(f"Transitional {unit}s", shown, leaning="Share of the way"))
    text = (
        f"The {unit}s were clustered by average linkage, and again {RESAMPLES} times on "
        f"{_PLURALS[found.kind]} drawn at random. Stability is how often a {unit} stayed in its "
        f"cluster; do not build on a cluster under {_STABLE:.0%}. `--clusters N` sets their "
        f"number.\n\nA transitional {unit} lies at least a third of the way from the centre of its "
        "cluster to that of another."
    )
    return Section("Clusters", text, items)


def _markers(found: Distances) -> Section:
    strong = found.markers[found.markers["contrast"] >= _MARKING].groupby("cluster").head(3)
    text = (
        f"A {found.kind} marks a cluster when its members say it alike, and unlike the others. "
        "The contrast is the gap between the two distances, in standard deviations. markers.csv "
        "has them all."
    )
    if found.kind == "piece":
        text += " Times count speech without its pauses, at a fluent reader's pace."
    if strong.empty:
        return Section("What marks each cluster", f"{text} None reaches {_MARKING} here.")
    table = _table(f"The most telling {_PLURALS[found.kind]}", strong.round(2), between="To others")
    return Section("What marks each cluster", text, [table])


def _tree(found: Distances) -> Section:
    from farm.reporting.maps import ClusterTree

    names = found.units[found.unit].tolist()
    tree = ClusterTree("Average linkage", found.linkage, names, _colours(found))
    return Section("Dendrogram", "Branches that join further to the left sound more alike.", [tree])


def _kilometres(found: Distances) -> list[Section]:
    if not np.isfinite(found.kilometre_correlation):
        return []
    placed, apart = np.isfinite(found.places[:, 0]), found.kilometres
    distances = squareform(found.table.to_numpy()[placed][:, placed], checks=False)
    shown = np.random.default_rng(0).permutation(len(apart))[:_MOST_PAIRS]
    bins = np.array_split(np.argsort(apart, kind="stable"), np.clip(len(apart) // 20, 1, 15))
    middles = np.array([(np.median(apart[own]), np.median(distances[own])) for own in bins])
    name = "Pairs" if len(shown) == len(apart) else f"{len(shown):,} of {len(apart):,} pairs"
    series = [Series(name, apart[shown], distances[shown]), Series("Medians", *middles.T)]
    chart = Chart("Pairs", "scatter", series, "Kilometres", "Distance in sound", percent=False)
    text = (
        "In a dialect continuum the distance rises quickly over the first kilometres, and then "
        f"levels off. Here r = {found.kilometre_correlation:.2f}."
    )
    return [Section("Distance against kilometres", text, [chart])]


def _labels(found: Distances) -> list[Section]:
    if "sounds_like" not in found.units:
        return []
    units, unit, unlike = found.units, found.unit, found.unlike_label
    labelled = units[units["dialect"] != ""]
    counts = pd.crosstab(labelled["dialect"], labelled["cluster"]).add_prefix("Cluster ")
    items = [_table("Labels and clusters", counts.reset_index())]
    if len(unlike):
        shown = unlike[[unit, "dialect", "sounds_like", "label_leaning"]]
        items.append(_table("Unlike their label", shown, label_leaning="Share of the way"))
    text = (
        f"The labels played no part above. A {unit} is unlike its label when it lies more than "
        "half of the way from the centre of its dialect to that of another."
    )
    return [Section("Against the labels", text, items)]


def _voices(found: Distances) -> list[Section]:
    if found.voices.empty:
        return []
    rows = found.voices.assign(regressed_out=np.where(found.voices["regressed_out"], "yes", "no"))
    text = (
        "Whatever colours all of a speaker's sounds alike is subtracted before the comparison, and "
        "the traits marked below are regressed out as well. The shares are of the variation "
        "between speakers, beyond chance, without and with those steps. The microphone and room "
        "are judged by the spectrum of the quietest moments.\n\nWhere a trait goes with the "
        "region, as when one province was recorded with its own equipment or only from women, no "
        "method can tell the two apart: taking out the one takes out some of the other."
    )
    return [Section("Voices and microphones", text, [_table("Share explained", rows)])]


def _table(title: str, rows: pd.DataFrame, **headings: str) -> Table:
    names = {name: headings.get(name, name.replace("_", " ").capitalize()) for name in rows}
    shares = ("stability", "leaning", "label_leaning", "before", "after")
    title += f" (the first {_MOST_ROWS})" * (len(rows) > _MOST_ROWS)
    cells = rows.head(_MOST_ROWS).rename(columns=names)
    return Table(title, cells, [names[name] for name in shares if name in names])
