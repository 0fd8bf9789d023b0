"""Close-ups whose scale is in their tags."""

import pytest
import tifffile

from inbdr_nb import detect_cells
from inbdr_nb.anatomy.collection import build_collection
from inbdr_nb.data.sim.species import simulate_wood


def tagged(file, species, um_per_px):
    image = simulate_wood(species, size_px=round(800 / um_per_px), um_per_px=um_per_px).image
    file.parent.mkdir(exist_ok=True)
    sizes = {"PhysicalSizeX": um_per_px, "PhysicalSizeY": um_per_px}
    tifffile.imwrite(file, image, ome=True, photometric="rgb", metadata=sizes)
    return file


def test_cells_take_the_scale_from_the_tags_unless_one_is_given(tmp_path):
    file = tagged(tmp_path / "a.tif", 0, 4)
    assert (detect_cells(file).um_per_px, detect_cells(file, um_per_px=3).um_per_px) == (4, 3)


def test_a_collection_takes_each_pictures_scale_from_its_tags(tmp_path):
    tagged(tmp_path / "a" / "1.tif", 0, 4), tagged(tmp_path / "b" / "1.tif", 4, 2)
    collection = build_collection(tmp_path, features="cells")
    assert collection.um_per_px == pytest.approx(800 / 350)
    assert collection.identify(tagged(tmp_path / "new.tif", 4, 2.5)).ranking.species[0] == "b"
