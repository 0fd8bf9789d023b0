import numpy as np
import pytest
import tifffile
from PIL import Image

from inbdr_nb.data.datasets import find_sections, split_sections
from inbdr_nb.train.crops import prepare


@pytest.fixture
def species(tmp_path, circles):
    """A MiSCS folder whose lists were saved on Windows, and which lacks one of them."""
    folder = tmp_path / "EH"
    for part in ("inputimages", "annotations"):
        (folder / part).mkdir(parents=True)
    for name in "abcd":
        Image.new("RGB", (130, 110)).save(folder / "inputimages" / f"{name}.jpg")
        tifffile.imwrite(
            folder / "annotations" / f"{name}.tiff",
            np.where(circles.labels(), circles.labels(), -1),
        )
    lists = {
        "train_inputimages": "".join(f"inputimages\\{name}.jpg\r\n" for name in "abc") + "\r\n",
        "train_annotations": "annotations/a.tiff\nannotations/b.tiff \nannotations/c.tiff",
        "test_inputimages": "./inputimages/d.jpg\n",
    }
    for name, text in lists.items():
        (folder / f"{name}.txt").write_bytes(text.encode("utf-8-sig"))
    return folder


def test_miscs_lists(species):
    sections = find_sections(species, species.parent)
    found = [(s.image.stem, s.annotation.stem, s.split) for s in sections]
    assert found == [(name, name, "test" if name == "d" else "train") for name in "abcd"]
    assert [len(part) for part in split_sections(sections)] == [2, 1]


def test_missing_file_is_named(species):
    (species / "annotations" / "b.tiff").unlink()
    with pytest.raises(FileNotFoundError, match="b.tiff"):
        find_sections(species)


def test_annotation_of_another_size_is_refused(species):
    Image.new("RGB", (65, 55)).save(species / "inputimages" / "a.jpg")
    with pytest.raises(ValueError, match="130 x 110"):
        prepare(find_sections(species)[0], species)


def test_labelme_file_from_another_computer(tmp_path, circles):
    circles.save(path := tmp_path / "disc.json")
    path.write_text(
        path.read_text().replace('"imagePath": ""', r'"imagePath": "C:\\scans\\d 1.JPG"')
    )
    (tmp_path / "settings.json").write_text("{}")
    with pytest.raises(FileNotFoundError, match="beside"):
        find_sections(tmp_path)
    Image.new("RGB", (130, 110)).save(tmp_path / "d 1.JPG")
    assert [section.image.name for section in find_sections(tmp_path)] == ["d 1.JPG"]
