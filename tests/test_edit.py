"""Edits without a mouse: what must hold after any of them, and what happens to the files."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from inbdr_nb import Rings, detect_rings, edit_rings, load_rings, simulate_stem
from inbdr_nb.batch import segment_files
from inbdr_nb.data.outlines import radii_of
from inbdr_nb.edit.again import detect_outward, set_pith
from inbdr_nb.edit.doubts import doubts_of, worst_place
from inbdr_nb.edit.lines import lines_of, point_on, polar
from inbdr_nb.edit.marks import (
    accept,
    add_missing_year,
    delete_ring,
    mark_absent,
    mark_measurable,
    set_scale,
)
from inbdr_nb.edit.moves import add_ring, pull
from inbdr_nb.edit.review import Review
from inbdr_nb.edit.wood import read_wood


@pytest.fixture(scope="module")
def found(stem):
    return detect_rings(stem.image)


@pytest.fixture(scope="module")
def wood(found):
    return read_wood(found)


@pytest.fixture
def image(stem, tmp_path):
    stem.save_image(tmp_path / "stem.png")
    return tmp_path / "stem.png"


def inside(rings, ring, angle_rad):
    return (point_on(rings, ring - 1, angle_rad) + point_on(rings, ring, angle_rad)) / 2


def random_edit(rings, wood, rng):
    """Any edit, tapped anywhere in the picture or a little beyond it."""
    a, b = rng.uniform(-30, 630, (2, 2))
    ring = int(rng.integers(len(rings) + 1))
    edits = [
        lambda: pull(rings, wood, a),
        lambda: pull(rings, wood, a, ring=ring),
        lambda: add_ring(rings, wood, a),
        lambda: delete_ring(rings, ring),
        lambda: add_missing_year(rings, ring),
        lambda: accept(rings, ring, rng.uniform(0, 6)),
        lambda: mark_absent(rings, a, b),
        lambda: mark_measurable(rings, a, b, measurable=bool(ring % 2)),
        lambda: detect_outward(rings, wood, ring),
    ]
    return edits[rng.integers(len(edits))]()


@pytest.mark.parametrize("seed", range(6))
def test_boundaries_stay_nested_under_any_edit(found, wood, seed, tmp_path):
    rings, rng = found, np.random.default_rng(seed)
    for _ in range(25):
        try:
            edited = random_edit(rings, wood, rng)
        except ValueError as error:
            assert any(words in str(error) for words in ("no ring", "inside the"))
            continue
        assert len(edited.edits) == len(rings.edits) + 1
        rings, last = edited, edited.edits[-1]
        radii = np.array([np.hypot(*(line - rings.centre).T) for line in rings.boundaries])
        assert (np.diff(radii, axis=0) > -1e-6).all() and np.isfinite(doubts_of(rings)).all()
        if last["action"] in ("pull", "add"):
            angle = polar(last["points"][0], rings.centre)[0]
            assert point_on(rings, last["ring"], angle) == pytest.approx(last["points"][0], abs=0.1)
    rings.save(tmp_path / "a.rings.json")
    again = load_rings(tmp_path / "a.rings.json")
    assert again.edits == rings.edits and again.fingerprint() == rings.fingerprint()


def test_a_pull_leaves_the_far_side_and_other_pins_alone(found, wood):
    pinned = accept(found, 5, 1.25)
    pulled = pull(pinned, wood, point_on(found, 6, 1), ring=4)
    assert point_on(pulled, 5, 1.25) == pytest.approx(point_on(found, 5, 1.25), abs=0.1)
    assert pulled.radii()[:, 400:550] == pytest.approx(found.radii()[:, 400:550], abs=0.1)


def test_an_absent_stretch_outlives_other_edits(found, wood):
    rings = mark_absent(found, inside(found, 4, 0.5), inside(found, 4, 2))
    pulled = pull(rings, wood, inside(rings, 3, 1.2), ring=3)
    assert np.diff(pulled.radii(), axis=0)[3, 60:225].max() < 0.01
    rings = detect_outward(delete_ring(rings, 1), wood, 0)
    assert len(rings) == len(found) - 1
    assert np.diff(rings.radii(), axis=0)[2, 60:225].max() < 0.01


def test_a_missing_year_stays_without_width_and_is_saved(found, wood, tmp_path):
    rings = pull(add_missing_year(found, 4), wood, inside(found, 3, 1), ring=3)
    detect_outward(rings, wood, 5).save(tmp_path / "a.rings.json")
    table = load_rings(tmp_path / "a.rings.json").table(last_year=2024)
    assert table.year[table.width_px == 0].tolist() == [2024 - (len(found) + 1) + 4]


def test_detecting_again_still_knows_a_sawn_side(stem):
    found = detect_rings(stem.image[:, :450])
    again = detect_outward(found, read_wood(found), 2)
    assert not again.measurable()[-1, 0] and again.summary().doubtful


def test_an_absent_last_ring_leaves_the_cambium_where_it_is(found):
    last = len(found)
    rings = mark_absent(found, inside(found, last, 0.5), inside(found, last, 2))
    assert rings.radii()[-1] == pytest.approx(found.radii()[-1], abs=0.01)
    assert rings.table().absent_fraction.iloc[-1] == pytest.approx(1.5 / (2 * np.pi), abs=0.02)


def test_a_new_pith_keeps_edits_or_is_refused(found):
    edited = accept(found, 3, 1)
    rings, _ = set_pith(edited, found.centre + 4)
    kept = radii_of(rings.boundaries[rings.edits[0]["ring"]], found.centre, 720)
    assert kept == pytest.approx(found.radii()[3], abs=0.1)
    with pytest.raises(ValueError, match="outside ring 3"):
        set_pith(edited, point_on(found, 6, 0))


def test_drawn_rings_can_be_edited_and_are_not_detected_away(stem):
    drawn = replace(stem.rings, boundaries=tuple(line[::12] for line in stem.rings.boundaries))
    wood = read_wood(drawn)
    rings = detect_outward(pull(drawn, wood, inside(drawn, 4, 1), ring=4), wood, 0)
    assert rings.radii()[-2] == pytest.approx(drawn.radii()[-2], abs=0.01)
    assert sum(line.was is not None and line.sigma_px is None for line in lines_of(rings)) >= 5


def test_an_accepted_place_is_not_proposed_again(found):
    rings, seen = found, set()
    for _ in range(30):
        place = worst_place(rings)
        seen.add((place.ring, round(np.degrees(place.angle_rad))))
        rings = accept(rings, place.ring, place.angle_rad)
    assert len(seen) == 30


def test_a_batch_keeps_what_the_editor_saved(image, tmp_path):
    segment_files([image], tmp_path / "out")
    review = Review(tmp_path / "out")
    review.edit(set_scale, (0, 0), (100, 0), 250)
    saved = review.file.read_bytes()
    segment_files([image], tmp_path / "out")
    assert review.file.read_bytes() == saved


def test_undo_does_not_discard_a_change_made_elsewhere(image):
    review = Review(image)
    review.edit(delete_ring, 2)
    Review(image).edit(delete_ring, 2)
    theirs = review.file.read_bytes()
    for complaint in ("changed elsewhere", "nothing to undo"):
        with pytest.raises(ValueError, match=complaint):
            review.undo()
    assert review.file.read_bytes() == theirs


def test_a_failed_save_changes_neither_the_file_nor_the_rings(image, monkeypatch):
    review = Review(image)
    before = review.file.read_bytes(), review.rings

    def full_disk(path, text, **options):
        path.write_bytes(text[:100].encode())
        raise OSError("No space left on device")

    monkeypatch.setattr(type(image), "write_text", full_disk)
    with pytest.raises(OSError, match="No space"):
        review.edit(delete_ring, 2)
    assert (review.file.read_bytes(), review.rings) == before


def test_other_files_are_never_written_over(image, stem):
    stem.rings.save(image.with_name("theirs.json"))
    with pytest.raises(ValueError, match="Edit a copy"):
        Review(image.with_name("theirs.json"))
    Review(image)
    stem.save_image(image.with_suffix(".jpg"))
    with pytest.raises(ValueError, match="another image"):
        Review(image.with_suffix(".jpg"))


def test_a_broken_result_is_named_and_the_rest_can_be_reviewed(image, tmp_path):
    Review(image)
    (tmp_path / "a.rings.json").write_text("{")
    gone = json.loads((tmp_path / "stem.rings.json").read_bytes()) | {"imagePath": "gone.png"}
    (tmp_path / "b.rings.json").write_text(json.dumps(gone))
    editor = edit_rings(tmp_path)
    editor.buttons["Next doubt"].click()
    assert editor.review.file.name == "stem.rings.json" and editor.place is not None
    assert "a.rings.json" in editor.status.value and "b.rings.json" in editor.status.value


def test_a_picture_without_a_stem_can_be_drawn_on(tmp_path):
    blank = replace(simulate_stem(size_px=300), image=np.full((300, 300, 3), 200, np.uint8))
    blank.save_image(tmp_path / "blank.png")
    editor = edit_rings(tmp_path / "blank.png")
    assert "No rings yet" in editor.hint.value
    editor.tool.value = "Add"
    for x in (200, 250):
        editor.viewer.on_tap(np.array([x, 150.0]))
    assert load_rings(editor.review.file).radii()[1:] == pytest.approx(
        np.outer([50, 100], np.ones(720)), abs=2
    )


def test_names_stay_text_and_a_bad_year_is_refused(stem, tmp_path):
    stem.save(tmp_path / "<b>x.png")
    editor = edit_rings(tmp_path)
    editor.year.value = "<i>2024"
    assert "&lt;i&gt;2024" in editor.hint.value and not load_rings(editor.review.file).edits
    editor.year.value = " 2024 "
    assert load_rings(editor.review.file).last_year == 2024


def test_rings_of_another_image_size_are_refused(stem):
    wrong = Rings.from_radii((20, 20), np.outer([3, 9], np.ones(90)), shape=(50, 50))
    with pytest.raises(ValueError, match="another size"):
        read_wood(wrong.with_image(stem.image))


def test_a_section_that_cannot_be_opened_is_not_written_over(circles, tmp_path):
    for name in "ab":
        Image.new("L", (130, 110)).save(image := tmp_path / f"{name}.png")
        circles.with_image(image).save(tmp_path / f"{name}.rings.json")
    review, other = Review(tmp_path), tmp_path / "b.rings.json"
    before = other.read_bytes()
    (tmp_path / "b.png").unlink()
    with pytest.raises(FileNotFoundError, match="missing"):
        review.open(other)
    review.edit(delete_ring, 2)
    assert other.read_bytes() == before and len(load_rings(tmp_path / "a.rings.json")) == 2
