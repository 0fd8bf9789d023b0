"""`load_miscs` against a loopback server with archives in MiSCS's documented layout."""

import io
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.segmentation import find_boundaries

from inbdr_nb.data.miscs import load_miscs


def encoded(labels, ending):
    lines, file = find_boundaries(labels, mode="inner") & (labels > 1), io.BytesIO()
    if ending == "tiff":
        tifffile.imwrite(file, np.where(lines, 0, np.where(labels, labels, -1)).astype(np.int32))
    else:
        palette = np.uint8([[0, 0, 0], [255, 0, 0], [9, 200, 9], [9, 9, 99], [99, 9, 200]])
        Image.fromarray(np.where(lines[..., None], np.uint8(255), palette[labels])).save(
            file, "png"
        )
    return file.getvalue()


def archive(code, rings, ending, *, top="", lacks=None):
    photograph, files = io.BytesIO(), {}
    Image.new("RGB", rings.shape[::-1]).save(photograph, "jpeg")
    for split, numbers in {"train": "12", "test": "3"}.items():
        images = [f"inputimages/{code}_000{n}.jpg" for n in numbers]
        labels = [f"annotations/{code}_000{n}.{ending}" for n in numbers]
        files |= dict.fromkeys(images, photograph.getvalue())
        files |= dict.fromkeys(labels, encoded(rings.labels(), ending))
        files[f"{split}_inputimages.txt"] = "\n".join(images)
        files[f"{split}_annotations.txt"] = "\n".join(labels)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        for name in files.keys() - {lacks}:
            file.writestr(top + name, files[name])
    return packed.getvalue()


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        if self.path not in server.files:
            return self.send_error(404)
        body = server.files[self.path]
        self.send_response(200)
        if server.fault != "cut silently":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if server.fault else body)

    def log_message(self, *words):
        pass


@pytest.fixture
def host(circles, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.url, server.asked, server.fault = f"http://127.0.0.1:{server.server_port}", [], None
        server.files = {
            "/dataset_v1/DO_v1.zip": archive("DO", circles, "tiff", top="DO/"),
            "/dataset_v1/EH_v1.zip": archive("EH", circles, "tiff", lacks="test_annotations.txt"),
            "/dataset_v1/VM_v1.zip": archive("VM", circles, "tiff", top="dataset/VM/"),
            "/dataset_v2/DO_v2.zip": archive("DO", circles, "png", top="DO_v2/"),
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def summary(sections):
    return [(section.species, section.split, len(section.rings())) for section in sections]


def expected(*codes):
    return [(code, split, 3) for code in codes for split in ("train", "train", "test")]


def test_one_call_downloads_once(host, capsys):
    assert summary(load_miscs(url=host.url)) == expected("DO", "EH", "VM")
    printed = capsys.readouterr()
    assert "CC BY-NC-SA 4.0" in printed.out and "100%" in printed.err
    assert summary(load_miscs("eh", url=host.url)) == expected("EH")
    assert len(host.asked) == 3


def test_coloured_annotations(host):
    assert summary(load_miscs("DO", version=2, url=host.url)) == expected("DO")


@pytest.mark.parametrize("fault", ["cut", "cut silently"])
def test_interrupted_download_leaves_nothing_and_can_be_repeated(host, fault):
    host.fault = fault
    with pytest.raises(OSError, match="DO_v1.zip"):
        load_miscs("DO", url=host.url)
    assert os.listdir(os.environ["INBDR_CACHE"]) == []
    host.fault = None
    assert summary(load_miscs("DO", url=host.url)) == expected("DO")


def test_missing_archive_is_named(host):
    with pytest.raises(OSError, match="VM_v2.zip.*404"):
        load_miscs("VM", version=2, url=host.url)


def test_own_zips_and_folders(host, tmp_path):
    for address, body in host.files.items():
        (tmp_path / Path(address).name).write_bytes(body)
    assert summary(load_miscs(source=tmp_path)) == expected("DO", "EH", "VM")
    assert summary(load_miscs(source=tmp_path / "DO_v2.zip")) == expected("DO")
    zipfile.ZipFile(tmp_path / "EH_v1.zip").extractall(tmp_path / "my shrubs")
    assert summary(load_miscs(source=tmp_path / "my shrubs")) == expected("EH")
    with pytest.raises(FileNotFoundError, match="no MiSCS images of VM"):
        load_miscs(["EH", "VM"], source=tmp_path / "my shrubs")
    assert summary(load_miscs(source=tmp_path)) == expected("EH", "DO", "VM")
    assert host.asked == []


def test_a_zip_is_unpacked_only_inside_its_own_folder(circles, tmp_path):
    (path := tmp_path / "EH_v1.zip").write_bytes(archive("EH", circles, "tiff", top="../../"))
    sections = load_miscs(source=path)
    assert summary(sections) == expected("EH")
    assert sections[0].image.parents[1].name == "EH_v1"


def test_a_full_disk_does_not_cost_the_download(host, monkeypatch):
    def full(*args):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(zipfile.ZipFile, "extractall", full)
        load_miscs("DO", url=host.url)
    assert summary(load_miscs("DO", url=host.url)) == expected("DO") and len(host.asked) == 1
