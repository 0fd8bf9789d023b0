"""A sample sheet as spreadsheets save it reads the same, or says what is wrong."""

import pytest
from openpyxl import Workbook

from inbdr_nb.data.samples import Sample, read_samples

EXPECTED = [Sample("a/Größe 1.jpg", "007", "2.5", 2024, 0.5, (512.5, 480)), Sample("b.tif", "NA")]
FORMS = {
    "plain": "file,plant,height,last_year,scale,pith\n"
    'a/Größe 1.jpg,007,2.5,2024,0.5,"512.5,480"\nb.tif,NA,,,,',
    "semicolons": "\ufeffsep=;\r\nSections, 2024;;\r\n;;\r\nFILE;Plant;Height (cm);Last Year;µm/px;"
    "Pith X;Pith Y\r\na\\Größe 1.jpg;007;2,5;2024;0,5;512,5;480\r\n;;;;;;\r\n\r\nb.tif;NA\r\n",
    "tabs": "notes\tImage\tTree\theight\tyear\tpx per µm\tpith\n"
    "wet\t a/Größe 1.jpg \t007\t2.5\t2024.0\t2\t(512.5, 480)\n\tb.tif\tNA\tNA\tNA\t-\t\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_csv(form, tmp_path):
    (tmp_path / "s.csv").write_bytes(FORMS[form].encode())
    assert read_samples(tmp_path / "s.csv") == EXPECTED


def test_one_plant_however_it_is_typed(tmp_path):
    (tmp_path / "s.csv").write_text("file,plant\na,EH 1\nb,eh\xa01\nc,EH  1", encoding="utf-8")
    assert {sample.plant for sample in read_samples(tmp_path / "s.csv")} == {"EH 1"}


def test_workbook(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Disko"], [], ["File", "Plant", "Height", "Last year", "Scale", "Pith"]):
        sheet.append(row)
    for row in (["a/Größe 1.jpg", "007", 2.5, 2024, 0.5, "512,5; 480"], [], ["b.tif", "NA"]):
        sheet.append(row)
    book.save(tmp_path / "s.XLSX")
    assert read_samples(tmp_path / "s.XLSX") == EXPECTED


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "heading 'file'"),
        ("file,scale\n", "no rows"),
        ("file,scale\na,2,5", "row 2.*more cells"),
        ('file,scale\na,"1,250"', "ambiguous"),
        ("file;scale\na;1.250\nb;2,5", "ambiguous"),
        ("file,scale (mm/px)\na,2", "ambiguous"),
        ("file,scale,px_per_um\na,2,2", "repeats"),
        ("file,scale\na,0", "above 0"),
        ("file,scale\n,2", "no file"),
        ("file,year\na,24", "not a year"),
        ("file,year\na,2024-08-01", "not a number"),
        ("file,pith_x,pith_y\na,1 200,", "not an x and a y"),
        ("file\nGröße", "UTF-8"),
    ],
)
def test_what_is_unclear_is_named(text, cause, tmp_path):
    (tmp_path / "s.csv").write_text(text, encoding="cp1252")
    with pytest.raises(ValueError, match=f"s.csv.*{cause}"):
        read_samples(tmp_path / "s.csv")
