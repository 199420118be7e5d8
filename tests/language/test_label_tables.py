"""`labels: {from: FILE}` reads the tables that other tools save."""

import json

import pytest

from csp_iu import InputError, load_knowledge, save_knowledge

ORGANS = {"background": (0,), "liver": (1,), "left_lung": (5,)}
RED = (200, 10, 0)
TABLES = {
    "dataset.json": json.dumps(
        {"channel_names": {"0": "CT"}, "labels": {"background": 0, "liver": 1, "left_lung": 5}}
    ),
    "older.json": json.dumps({"labels": {"0": "background", "1": "liver", "5": "left_lung"}}),
    "plain.json": json.dumps({"1": "liver", "5": "left_lung"}),
    "tasks.json": json.dumps({"total": {"1": "liver", "5": "left_lung"}, "mr": {"2": "liver"}}),
    "snap.label": """# ITK-SnAP Label Description File
    0     0    0    0        0  0  0    "Clear Label"
    1   200   10    0        1  1  1    "liver"
    5     0  255    0     0.50  1  1    "left_lung"
""",
    "slicer.ctbl": "# Colors\n0 background 0 0 0 0\n1 liver 200 10 0 255\n5 left_lung 0 9 0 255",
    "surfer.txt": "#No. Label Name: R G B A\n\n1\tliver   200 10 0   0\r\n5  left_lung 0 9 0 0\r\n",
    "style.qml": """<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'><qgis><colorPalette>
<paletteEntry value="0" label="background" color="#000000"/>
<paletteEntry value="1" label="liver" color="#c80a00"/>
<paletteEntry value="5.0" label="left_lung" color="#000900"/></colorPalette></qgis>""",
    "excel.csv": "\ufeffClass_ID;Level;Description;Color\n0;1;background;\n1;1; liver;#c80a00\n"
    "5;2;left_lung;#000900\n;;;\n",
    "slicer.csv": "LabelValue,Name,Color_R,Color_G,Color_B\n0,background,0,0,0\n1,liver,200,10,0\n"
    "5,left_lung,0,9,0",
    "dseg.tsv": "name\tindex\tcolor\nbackground\t0\nliver\t1\t#c80a00\nleft_lung\t5\tn/a\n",
    "colours.csv": "# Mine\ncolor,name,id\n#000000,background,0\n#c80a00,liver,1\n,left_lung,5",
    "bare.csv": "0,background,#000000\n1,liver,#c80a00\n5,left_lung,#000900\n",
}


@pytest.fixture
def load(tmp_path):
    def load(name, table, rest="", member=""):
        (tmp_path / name).write_text(table, encoding="utf-8", newline="")
        (tmp_path / "kb.yaml").write_text(f"labels:\n  from: {name}{member}\n{rest}")
        return load_knowledge(tmp_path / "kb.yaml")

    return load


def values(kb):
    return {label.name: label.values for label in kb.labels}


@pytest.mark.parametrize("name", TABLES)
def test_each_form_gives_the_same_labels(load, name, tmp_path):
    kb = load(name, TABLES[name], "rules: [at most 1 liver]")
    assert values(kb) == ORGANS
    assert kb.labels[1].stated_colors == (() if name.endswith(".json") else (RED,))
    assert kb.files == [tmp_path / "kb.yaml", tmp_path / name]


def test_one_of_several_tables(load):
    kb = load("a.json", TABLES["tasks.json"], member="/mr")
    assert values(kb) == {"background": (0,), "liver": (2,)}
    with pytest.raises(InputError, match="unknown table 'totl'; did you mean 'total'"):
        load("a.json", TABLES["tasks.json"], member="/totl")


def test_labels_beside_the_table_add_to_it(load):
    kb = load("a.csv", TABLES["bare.csv"], "  liver: {color: red}\n  tumour: 9\nignore: 0")
    assert values(kb) == {"liver": (1,), "left_lung": (5,), "tumour": (9,)}
    assert kb.labels[0].color == (255, 0, 0)


def test_regions_are_groups_and_the_ignore_label_is_ignored(load):
    regions = {"background": 0, "whole": [1, 2, 3], "core": [2, 3], "enhancing": [3], "ignore": 4}
    kb = load("dataset.json", json.dumps({"labels": regions}), "ignore: 255")
    assert kb.label_names == ["background", "label_1", "label_2", "enhancing"]
    assert (kb.groups["core"].indices, kb.ignore) == ((2, 3), (255, 4))


def test_rows_may_share_a_name_or_a_colour(load):
    kb = load("a.csv", "id,name,color\n1,rib,#ff0000\n2,rib,#00ff00\n3,hip,#ff0000\n")
    assert values(kb) == {"rib": (1, 2), "hip": (3,)}
    assert not any(label.states_color for label in kb.labels)


def test_of_a_huge_table_only_the_labels_that_are_named_count(load):
    table = "".join(f"{value} Area-{value} 1 2 3 0\n" for value in range(1200))
    kb = load("lut.txt", table, "groups: {both: [Area-17, Area-1100]}")
    assert values(kb) == {"Area-0": (0,), "Area-17": (17,), "Area-1100": (1100,)}
    assert len(kb.ignore) == 1197


def test_an_heir_and_a_saved_copy_find_the_table(load, tmp_path):
    kb = load("a.json", TABLES["tasks.json"], member="/total")
    save_knowledge(kb, tmp_path / "sub" / "copy.yaml")
    (tmp_path / "sub" / "heir.yaml").write_text("extend: ../kb.yaml\nrules: [at most 1 liver]")
    for name in ("copy.yaml", "heir.yaml"):
        assert values(load_knowledge(tmp_path / "sub" / name)) == ORGANS


def test_a_label_may_still_be_called_from():
    assert values(load_knowledge({"labels": {"from": 3, "to": 4}})) == {"from": (3,), "to": (4,)}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "t.txt: this table lists no labels"),
        ('{"labels": {', "t.txt: this label table is damaged"),
        ('{"labels": {"a": "b"}}', "but 'a' has \"b\""),
        ('{"ct": {"a": 1}, "mr": {"a": 2}}', "has 2 tables; choose one, as in t.txt/ct"),
        ("a,b\n1,c", "t.txt:1: expected the headings `value` and `name`"),
        ("value,name\n1.5,c", "t.txt:2: a label's value must be a whole number, not '1.5'"),
        ("value,name\n1,a\n2", "t.txt:3: this row has no name"),
        ("value,name\n1,a\n1,b", "t.txt:3: the value 1 of 'b' belongs to 'a' too"),
        ("1 a 0 0 0 0\n2 b 0 0", "t.txt:2: this line does not have the form of the first"),
    ],
)
def test_a_bad_table_is_named_with_its_line(load, table, message):
    with pytest.raises(InputError, match=message):
        load("t.txt", table)


def test_a_missing_table():
    with pytest.raises(InputError, match=r"nothing\.csv: cannot read this label table"):
        load_knowledge({"labels": {"from": "nothing.csv"}})
