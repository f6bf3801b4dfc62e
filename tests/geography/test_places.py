import numpy as np
import pandas as pd
import pytest

from farm.corpus.corpus import Corpus
from farm.errors import InputError
from farm.geography.earth import Projection, centre, kilometre_table, kilometres
from farm.geography.places import degrees, far_places, read_places

NAMES = ["Anna", "Bo", "Cai", "Dag"]


def corpus_of(**columns):
    rows = pd.DataFrame({"speaker": NAMES, **columns}, dtype="str").assign(row=[2, 3, 4, 5])
    return Corpus("manifest.csv", rows, rows.drop(columns="row").set_index("speaker"), 8000.0)


def test_distances_are_those_of_the_ellipsoid():
    # WGS 84's quarter meridian, and a degree of its equator.
    assert kilometres(np.array([0, 0]), np.array([90, 0])) == pytest.approx(10001.966, abs=1e-3)
    across = np.array([[0, 179.5], [0, -179.5], [0, 179.5]])
    expected = 111.3195 * np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    assert kilometre_table(across) == pytest.approx(expected, abs=1e-3)


def test_the_centre_and_the_map_hold_across_the_180th_meridian():
    places = np.array([[-17.0, 179.0], [-17.0, -179.0]])
    assert abs(centre(places)[1]) == pytest.approx(180)
    west, east = Projection.around(places).to_map(places)
    assert east[0] - west[0] == pytest.approx(kilometres(*places), rel=1e-3)


@pytest.mark.parametrize(
    ("text", "axis", "value"),
    [
        ("52,25", "latitude", 52.25),
        ("−3.5", "longitude", -3.5),
        ("52°15'N", "latitude", 52.25),
        ("3° 30′ 36″ W", "longitude", -3.51),
        ("S 17.5", "latitude", -17.5),
        ("1e-05", "longitude", 0.00001),
        ("-180", "longitude", -180),
    ],
)
def test_degrees_as_people_write_them(text, axis, value):
    assert degrees(text, axis) == pytest.approx(value)


@pytest.mark.parametrize("text", ["90.1", "5.2.1", "12 E", "-5 S", "inf", "52°61'", "463000"])
def test_impossible_latitudes_are_refused_with_their_row(text):
    corpus = corpus_of(latitude=["1", text, "2", "3"], longitude=["1"] * 4)
    with pytest.raises(InputError, match=r"manifest\.csv, row 3: the latitude"):
        read_places(corpus)


def test_a_speakers_place_comes_before_their_sites_and_the_table_before_the_manifest(tmp_path):
    corpus = corpus_of(
        site=["Umeå", "Umeå", "Lund", "Lund"],
        latitude=["", "", "55", ""],
        longitude=["", "", "13", ""],
    )
    table = tmp_path / "places.csv"
    table.write_text("Site;Speaker;Lat;Long\nUMEÅ;;63,8;20,3\nUmeå;bo;64;21\n", "utf-8")
    places = read_places(corpus, table)
    assert places.coordinates.tolist() == [[63.8, 20.3], [64, 21], [55, 13], [55, 13]]
    assert not places.notices


def test_speakers_without_a_place_are_named():
    table = pd.DataFrame(
        {"speaker": NAMES[:3], "latitude": [1, 2, None], "longitude": [1, 2, None]}
    )
    places = read_places(corpus_of(), table)
    assert places.known.tolist() == [True, True, False, False]
    assert places.notices == ("No place is given for 2 speakers: Cai, Dag.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speaker,lat,lon\nBo,1,2\nbo,1,3", "Bo different places, in rows 2, 3"),
        ("speaker,lat,lon\nBo,1,", "row 2: the longitude is blank"),
        ("site,lat,lon\nLund,1,2", "needs a column `speaker`"),
        ("speaker,lat,lon\nEva,1,2", "no place for any speaker"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(tmp_path, text, message):
    (tmp_path / "places.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_places(corpus_of(), tmp_path / "places.csv")


def test_only_a_far_place_is_noticed():
    places = np.random.default_rng(0).uniform((51, 4), (53, 7), (40, 2))
    names = np.array([f"s{number}" for number in range(40)])
    assert not far_places(places, names)
    assert not far_places((places + (0, 174.5) + 180) % 360 - 180, names)
    places[7] = 0, 0
    (zero,) = far_places(places, names)
    assert "s7" in zero and "Check its coordinates" in zero
    places[3] = places[3, ::-1].copy()
    with pytest.raises(InputError, match=r"s3.*seem swapped"):
        far_places(places, names)
