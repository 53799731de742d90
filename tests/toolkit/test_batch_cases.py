"""Which images and masks a batch measures: lists, and the names that pair them in folders."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from selfsim.textures.batches.cases import found_cases
from tests.image_files import noise, save
from tests.volume_files import dataset, save_rtstruct

IMAGES = list(noise(2, 16, 16))
HALVES = np.tile(np.arange(16, dtype="u1") // 8 + 1, (16, 1))
HALVES[8:] = 0


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pixels in ("a", IMAGES[0]), ("b", IMAGES[1]), ("m", HALVES):
        save(Path(f"study/{name}.png"), pixels)


@pytest.fixture
def listed(cli):
    def run(text, *options):
        Path("study/cases.csv").write_text(text, "utf-8-sig")
        done = cli("features", "--tile", 8, "--list", "study/cases.csv", *options)
        return done, rows(done)

    return run


def rows(run):
    return list(csv.DictReader(io.StringIO(run.out)))


def cells(table, *names):
    return [tuple(row[name] for name in names) for row in table]


def test_a_list_measures_what_the_options_would_and_carries_its_other_columns(cli, listed):
    run, table = listed("Patient;Image;Mask;tile;z\n007;b.png;m.png;A;-1,5\n=1+1;a.png;m.png;;-x\n")
    assert run.status == 0
    assert cells(table, "path", "mask", "Patient", "list_tile", "z") == [
        ("b.png", "m.png", "007", "A", "-1,5"),
        ("a.png", "m.png", "'=1+1", "", "'-x"),
    ]
    named = cli("features", "--tile", 8, "study/b.png", "study/a.png", "--mask", "study/m.png")
    assert cells(table, "tiles", "C_1_1") == cells(rows(named), "tiles", "C_1_1")
    assert cli("features", "--tile", 8, "study/cases.csv").out == run.out


def test_a_list_without_masks_takes_them_from_the_option(listed):
    save(Path("masks/a_mask.png"), HALVES)
    run, table = listed("image,id,label\na.png,x,2\nb.png,y,1\na.png,z,1\n", "--mask", "masks")
    assert cells(table, "id", "label", "pixels") == [("x", "2", "64"), ("z", "1", "64")]
    assert "b.png: It has no mask" in run.err


def test_a_list_names_each_cases_region(listed):
    def outline(name, side):
        ring = [[0, 0], [side, 0], [side, side], [0, side], [0, 0]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "geometry": geometry, "properties": {"name": name}}

    outlines = {"type": "FeatureCollection", "features": [outline("A", 8), outline("B", 12)]}
    Path("study/m.geojson").write_text(json.dumps(outlines))
    run, table = listed("image,mask,roi\n" + "".join(f"a.png,m.geojson,{n}\n" for n in "BCA"))
    assert (run.status, cells(table, "roi", "pixels")) == (1, [("B", "144"), ("A", "64")])


def test_a_label_picks_one_region_and_labels_give_them_all(listed):
    _, every = listed("image,labels\na.png,m.png\n")
    _, picked = listed("image,mask,label\na.png,m.png,2.0\na.png,m.png,1\n")
    assert cells(every, "label") == [("1",), ("2",)]
    assert cells(picked, "label", "C_1_1") == cells(every, "label", "C_1_1")[::-1]


@pytest.mark.parametrize(
    "text",
    [
        "image,mask,label\na.png,m.png,benign",
        "image,label\na.png,1",
        "image,mask,label\na.png,m.png,0",
    ],
)
def test_a_label_that_names_a_class_is_carried(listed, text):
    run, table = listed(text)
    assert (run.status, cells(table, "label")) == (0, [(text.split(",")[-1],)])


def test_a_bad_row_of_a_list_is_named_and_never_measured_whole(listed):
    bad = "a.png,,1\n,m.png,1\na.png,m.png,l\na.png,gone.png,1\na.png,m.png,9\n"
    run, table = listed(f"image,mask,label\n{bad}b.png,m.png,1\n")
    assert (run.status, cells(table, "path")) == (1, [("b.png",)])
    causes = "line 2: its mask is blank", "line 3: its image", "line 4: its label", "gone.png", "9"
    for line, cause in zip(run.err.splitlines(), causes, strict=False):
        assert cause in line


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("image,Mask file\na.png,m.png", [], "Call it mask or labels"),
        ("image,label\na.png,m.nii.gz", [], "Call it mask or labels"),
        ("image\n", [], "no rows"),
        ("image\na.png", ["study"], "either"),
        ("image,mask\na.png,m.png", ["--mask", "study/m.png"], "its masks itself"),
        ("image,path,pixel_type\na.png,,", ["-o", "study/cases.csv"], "overwrite an input"),
    ],
)
def test_a_list_that_could_mislead_is_refused(listed, text, options, cause):
    run, table = listed(text, *options)
    assert (run.status, table) == (1, [])
    assert cause in run.err


def pairs(images, masks, *names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    found = found_cases([Path(images)], Path(masks), by_label=False)
    return {Path(case.name).as_posix(): case.mask and Path(case.mask_name).name for case in found}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("d/x{}_image.nii.gz", "d/x{}_label.nii.gz"),
        ("imagesTr/x_00{}_0000.nii.gz", "labelsTr/x_00{}.nii.gz"),
        ("d/well{}_img.tif", "d/well{}_masks.tif"),
        ("d/well{}.tif", "d/well{}_cp_masks.png"),
        ("d/p{0}/p{0}_t1ce.nii", "d/p{0}/p{0}_seg.nii"),
        ("d/p{}/imaging.nii", "d/p{}/segmentation.nii"),
        ("d/volume-{}.nii", "d/segmentation-{}.nii"),
        ("img/img000{}.nii", "label/label000{}.nii"),
        ("i/roi_{}.png", "m/roi_{}_mask.png"),
        ("d/images/{}.png", "d/masks/{}.png"),
        ("d/p{}/image/CT_image.nii", "d/p{}/mask/CT_mask.nii"),
        ("d/slide{}.svs", "d/slide{}.geojson"),
    ],
)
def test_folders_pair_under_the_common_names(capsys, image, mask):
    names = [name.format(n) for name in (image, mask) for n in (1, 2)]
    found = pairs(image.split("/")[0], mask.split("/")[0], *names)
    assert found == {image.format(n): Path(mask.format(n)).name for n in (1, 2)}
    assert capsys.readouterr().err == ""


def test_each_channel_of_an_nnunet_case_takes_its_labels():
    found = pairs("i", "l", "i/x_0000.nii", "i/x_0001.nii", "l/x.nii")
    assert found == {"i/x_0000.nii": "x.nii", "i/x_0001.nii": "x.nii"}


def test_an_image_never_borrows_the_mask_of_another():
    images = "i/x.png", "i/x_ct.png", "i/y_0007.png", "i/z_0000.png", "i/z_0001.png"
    found = pairs("i", "m", *images, "m/x.png", "m/y.png", "m/z_0000.png")
    assert list(found.values()) == ["x.png", None, None, "z_0000.png", None]


def test_what_is_passed_over_is_told(capsys):
    cellpose = "d/a.tif", "d/a_cp_masks.png", "d/a_seg.npy", "d/a_flows.tif"
    assert pairs("d", "d", *cellpose, "d/b_roi.png") == {"d/a.tif": "a_cp_masks.png"}
    extras, lone = capsys.readouterr().err.splitlines()
    assert "2 file(s) that Cellpose saved" in extras
    assert "b_roi.png" in lone


@pytest.mark.parametrize("place", ["image", ".", "mask"])
def test_a_series_takes_the_only_structure_set_beside_it(place):
    for patient in "p1", "p2":
        for z in range(2):
            slice_ = dataset(
                SOPClassUID="1.2.840.10008.5.1.4.1.1.2",
                SeriesInstanceUID="1.2",
                ImagePositionPatient=[0, 0, z],
            )
            slice_.ImageOrientationPatient, slice_.PixelSpacing = [1, 0, 0, 0, 1, 0], [1, 1]
            slice_.set_pixel_data(noise(4, 4), "MONOCHROME2", 8)
            Path(f"d/{patient}/image").mkdir(parents=True, exist_ok=True)
            slice_.save_as(f"d/{patient}/image/{z}.dcm", enforce_file_format=True)
    Path("d/p1", place).mkdir(exist_ok=True)
    save_rtstruct(Path("d/p1", place, "RS.dcm"), {})
    assert pairs("d", "d") == {"d/p1/image": "RS.dcm", "d/p2/image": None}
    assert pairs("d/p1/image", Path("d/p1", place)) == {"d/p1/image": "RS.dcm"}
    assert pairs("d/p1/image", "d/p2/image") == {"d/p1/image": "image"}
