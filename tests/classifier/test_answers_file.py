"""`farm predict --out`."""

import pandas as pd

from farm.commands import main


def test_it_is_marked_for_excel_and_replaces_nothing_unasked(trained, tiny_manifest, tmp_path):
    rows = pd.read_csv(tiny_manifest).query("word == 'kaka'").head(2)
    rows["path"] = f"{tiny_manifest.parent}/" + rows["path"]
    rows.to_csv(manifest := tmp_path / "new.csv", index=False)
    command = ["predict", str(trained("words")[0]), str(manifest), "--out"]
    assert main([*command, str(manifest)]) == 2
    assert list(pd.read_csv(manifest)) == list(rows)
    (answers := tmp_path / "answers.csv").touch()
    assert main([*command, str(answers), "--overwrite"]) == 0
    assert answers.read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(answers)["p_Skåne"].notna().tolist() == [True, True]
