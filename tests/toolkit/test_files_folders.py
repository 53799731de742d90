import pytest

from selfsim import FileError, read_image
from selfsim.files import find_images, labelled_images
from tests.image_files import noise, save, save_dicom


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_folder_as_people_keep_it(tmp_path):
    images = ["B.PNG", "a b/scan.nii.gz", "a b/z.Tiff", "café.jpeg", "x.png/inner.bmp"]
    touch(tmp_path, *reversed(images), "._B.PNG", ".cache/c.png", "notes.txt", "Thumbs.db")
    (tmp_path / "a b" / "loop").symlink_to(tmp_path)
    assert list(find_images(tmp_path)) == [tmp_path / name for name in images]


def test_dicom_without_a_suffix_is_found(tmp_path):
    for name in "IM0001", "1.2.840.7", "DICOMDIR":
        save_dicom(tmp_path / name, noise(2, 2, dtype="u2"))
    touch(tmp_path, "LICENSE")
    assert [path.name for path in find_images([tmp_path])] == ["1.2.840.7", "IM0001"]


def test_named_files_keep_their_order_whatever_they_are(tmp_path):
    named = [tmp_path / "b.dat", tmp_path / ".a.png"]
    assert list(find_images(named)) == named


def test_finding_nothing_is_an_error(tmp_path):
    with pytest.raises(FileError, match="no images in"):
        list(find_images(tmp_path))


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("apple-3.png", "apple"),
        ("device0-12.gif", "device0"),
        ("sea_snake_01.png", "sea_snake"),
        ("half-moon-2.png", "half-moon"),
        ("bat07.png", "bat"),
        ("star.png", "star"),
        ("oak (12).png", "oak"),
        ("oak-1 copy 2.png", "oak"),
        ("wool/day 2/cork-1.png", "wool"),
    ],
)
def test_labels(tmp_path, name, label):
    touch(tmp_path, name)
    assert labelled_images(tmp_path) == ([tmp_path / name], [label])


def test_nothing_that_looks_like_an_image_is_passed_over(tmp_path):
    touch(tmp_path, "a.czi", "b.mha", "c.qptiff", "d.zarr/0/0", "notes.txt", "e.geojson")
    save(tmp_path / "f.picture", noise(2, 2), format="PNG")
    (tmp_path / "bmi.csv").write_text("BMI,age")
    found = list(find_images(tmp_path))
    assert [path.name for path in found] == ["a.czi", "b.mha", "c.qptiff", "d.zarr", "f.picture"]
    for path in found[0], found[3]:
        with pytest.raises(FileError, match="Export it as"):
            read_image(path)
