import numpy as np
import pytest

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_points, read_shape

POINTS = [[1.5, -2.25, 3.0], [0.125, 5648349.895035, -6.0]]
ROWS = "1.5,-2.25,3\n0.125,5648349.895035,-6\n"
SPACED = ROWS.replace(",", " ")
LAYOUTS = {
    "commas": ROWS,
    "spaces": SPACED,
    "semicolons": ROWS.replace(",", ";"),
    "tabs": ROWS.replace(",", "\t"),
    "aligned": ROWS.replace(",", "\t\t"),
    "padded": ROWS.replace(",", ", "),
    "windows": "\ufeff" + ROWS.replace("\n", "\r\n"),
    "title": "Scan 3, kitchen\n\nX (m),Y (m),Z (m)\n" + ROWS,
    "title like names": "North long hall\n" + SPACED,
    "count": "2\n" + SPACED,
    "count per scan": "1\n" + SPACED.replace("\n", "\n1\n", 1),
    "comments": "# 1 2 3\n" + SPACED.replace("\n", " # note\n// 4 5 6\n"),
    "blank rows": ",,\n" + ROWS.replace("\n", "\n\n,,\n \n"),
    "extra columns": ROWS.replace("\n", ",0.5,dining chair\n"),
    "trailing separator": "x,y,z\n" + ROWS.replace("\n", ",\n"),
    "decimal commas": ROWS.replace(",", ";").replace(".", ","),
    "spaced decimal commas": SPACED.replace(".", ","),
    "quoted decimal commas": '"1,5","-2,25",3\n"0,125","5648349,895035",-6\n',
    "named columns": "id,Z,normal_x,X,Y\na,3,0,1.5,-2.25\nb,-6,0,0.125,5648349.895035\n",
    "commented header": "# i x y z\n7 1.5 -2.25 3\n8 0.125 5648349.895035 -6\n",
    "pandas index": ",x,y,z\n0,1.5,-2.25,3\n1,0.125,5648349.895035,-6\n",
}


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "cloud.CSV"
    path.write_bytes(text.encode(encoding))
    return read_points(path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_points(tmp_path, layout):
    assert read(tmp_path, LAYOUTS[layout]).tolist() == POINTS


def test_encodings(tmp_path):
    assert read(tmp_path, "Küche\n" + ROWS, "cp1252").tolist() == POINTS
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path, ROWS, "utf-16")


def test_header_settles_integer_columns(tmp_path):
    assert read(tmp_path, "x,y,z,r,g,b\n1,5,2,5,3,5\n").tolist() == [[1, 5, 2]]


def test_missing_coordinates_are_dropped_and_counted(tmp_path, caplog):
    points = read(tmp_path, "nan,1,2\n1,,2\n" + ROWS + "1,2,inf\n")
    np.testing.assert_array_equal(points, POINTS)
    assert "dropped 3 of 5" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5,2,5,3,5\n", "decimal commas"),
        ("x,y,z\n1,5,2,5,3,5\n", "decimal commas"),
        ("1,234;2,345;3,456\n", "decimals or thousands"),
        ("1,234.5;2;3\n", "line 1: '1,234.5'"),
        ("1 234,5\t2\t3\n", "line 1: '1 234,5'"),
        ("1 .5 .5 .5\n2 .1 .1 .1\n3 .2 .2 .2\n", "row number"),
        ("0,1,2\n" + ROWS, "pandas"),
        ("1.5x,2,3\n" + ROWS, "line 1: '1.5x'"),
        (ROWS + "1.5,2", "line 3 has 2 columns"),
        (ROWS + "#DIV/0!,2,3\n", "line 3: '#DIV/0!'"),
        ("3\n" + ROWS, "found 2 of 3"),
        ("1.5 2.5\n", "2 columns"),
        ("x,y,intensity\n" + ROWS, "x, y and z"),
        ("id,x,y,z\n" + ROWS, "header has 4 columns"),
        (("0.5 " * 100 + "\n") * 3, r"\(3, 100\)"),
        ("x,y,z\n", "no rows"),
        ("nan nan nan\n", "every point"),
    ],
)
def test_doubtful_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=r"cloud\.CSV: .*" + cause):
        read(tmp_path, text)


def test_a_hash_inside_a_cell_starts_no_comment(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y,z,fill,label\n1,2,3,#ff0000,part#2 # checked\n")
    assert read_shape(path, labels=True).labels.tolist() == ["part#2"]


@pytest.mark.parametrize("nan", ["-1.#IND00", "1.#INF", "1.#QNAN", "-nan(ind)"])
@pytest.mark.parametrize(
    ("suffix", "layout"),
    [
        ("xyz", "{}\n{}\n"),
        ("obj", "v {}\nv {}\n"),
        ("off", "OFF\n2 0 0\n{}\n{}\n"),
        ("pcd", "FIELDS x y z\nPOINTS 2\nDATA ascii\n{}\n{}\n"),
    ],
)
def test_windows_spellings_of_nan(tmp_path, suffix, layout, nan):
    (path := tmp_path / f"a.{suffix}").write_text(layout.format(f"4 5 {nan}", "1 2 3"))
    assert read_points(path).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("header", "order"),
    [
        ("N,E,Z", "yxz"),
        ("P,N,E,Z,D", "_yxz_"),
        ("Pt,North,East,Elev.,Code", "_yxz_"),
        ("n,Northing,Easting,Elevation,h", "_yxz_"),
        ("Time,PosX,PosY,PosZ", "_xyz"),
        ("distance_m,Points_m_XYZ:0,Points_m_XYZ:1,Points_m_XYZ:2", "_xyz"),
        ("V1,V2,V3,V4", "xyz_"),
    ],
)
def test_surveyors_and_scanners_names_for_the_axes(tmp_path, header, order):
    rows = (",".join(str([*point, 0.5]["xyz_".index(a)]) for a in order) for point in POINTS)
    assert read(tmp_path, "\n".join([header, *rows])).tolist() == POINTS


@pytest.mark.parametrize(
    ("header", "metres"),
    [
        ("X (mm),Y (mm),Z (mm),height (m)", 0.001),
        ("x_cm,y_cm,z_cm,normal_x", 0.01),
        ("E [ft],N [ft],Elev [ft],i", 0.3048),
        ("x,y,z,range (mm)", None),
    ],
)
def test_a_header_may_state_the_unit(tmp_path, header, metres):
    (path := tmp_path / "a.csv").write_text(header + "\n" + ROWS.replace("\n", ",1\n"))
    shape = read_shape(path)
    assert shape.rows.tolist() == POINTS and shape.metres_per_unit == metres


@pytest.mark.parametrize(
    ("header", "first", "cause"),
    [
        ("Zeit Ost Nord Oben", [np.linspace(1, 0, 20)], "--columns"),
        ("lon lat alt", [], "longitude"),
        ("x(m) y(m) z(mm)", [], "mixes m and mm"),
        ("", [400_000 + np.arange(20) / 8], "x or a time"),
        ("", np.divmod(np.arange(20), 5), "row number"),
    ],
)
def test_columns_that_may_not_be_the_coordinates_are_refused(tmp_path, header, first, cause):
    table = np.column_stack([*first, np.random.default_rng(0).random((20, 3)) * 5])
    np.savetxt(tmp_path / "a.xyz", table, header=header, comments="")
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / "a.xyz")
