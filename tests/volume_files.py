"""Volumes with a place in space, and writers for them that share no code with selfsim."""

from typing import NamedTuple

import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK
from pydicom import uid

from selfsim.files import ReadOptions, open_image, place_labels, place_mask

FRAME = "1.2.3.9"


class Volume(NamedTuple):
    voxels: np.ndarray
    """Indexed by column, row and slice."""
    affine: np.ndarray
    """From those indices to LPS millimetres."""

    @classmethod
    def axial(cls, pages, spacing=(0.5, 0.5, 3), origin=(-20.25, 31.5, -70)):
        affine = np.diag([*spacing, 1.0])
        affine[:3, 3] = origin
        return cls(np.asarray(pages).T, affine)

    def stored(self, order=(0, 1, 2), flips=()):
        """The same voxels in the same places, with their axes in another order and direction."""
        voxels, affine = self.voxels.transpose(order), self.affine[:, [*order, 3]]
        for axis in flips:
            affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
            affine[:, axis] *= -1
        return Volume(np.flip(voxels, tuple(flips)), affine)

    def cropped(self, first, last):
        affine = self.affine.copy()
        affine[:, 3] = self.affine @ [*first, 1]
        return Volume(self.voxels[*map(slice, first, last)], affine)

    def save(self, path, **more):
        """In the format that the name ends in, or as a folder of DICOM slices if it has none."""
        steps, origin = self.affine[:3, :3], self.affine[:3, 3]
        if ".nii" in path.name:
            nibabel.Nifti1Image(self.voxels, self.affine * [[-1], [-1], [1], [1]]).to_filename(path)
        elif path.suffix in (".nrrd", ".nhdr"):
            header = {"space": "LPS", "space directions": steps.T, "space origin": origin}
            nrrd.write(str(path), self.voxels, header | more)
        elif path.suffix in (".mha", ".mhd"):
            image = SimpleITK.GetImageFromArray(np.ascontiguousarray(self.voxels.T))
            image.SetSpacing(np.linalg.norm(steps, axis=0).tolist())
            image.SetDirection((steps / image.GetSpacing()).ravel().tolist())
            image.SetOrigin(origin.tolist())
            SimpleITK.WriteImage(image, str(path), useCompression=path.suffix == ".mha")
        else:
            path.mkdir(exist_ok=True)
            for data in self.slices(**more):  # names that do not follow the positions
                data.save_as(path / data.SOPInstanceUID, enforce_file_format=True)
        return path

    def slices(self, **attributes):
        lengths = np.linalg.norm(self.affine[:3, :3], axis=0)
        series = attributes.get("SeriesInstanceUID", "1.2.3.4")
        for number, pixels in enumerate(self.voxels.T):
            data = dataset(
                SOPClassUID=uid.CTImageStorage,
                Modality="CT",
                **dict.fromkeys(["PatientID", "PatientName", "StudyID", "AccessionNumber"], "1"),
                **dict.fromkeys(["PatientBirthDate", "PatientSex", "StudyDate", "StudyTime"], ""),
                StudyInstanceUID="1.2.3",
                SeriesInstanceUID=series,
                FrameOfReferenceUID=FRAME,
                InstanceNumber=number + 1,
                SliceThickness=_decimals([lengths[2]])[0],
                PixelSpacing=_decimals(lengths[1::-1]),
                ImageOrientationPatient=_decimals((self.affine[:3, :2] / lengths[:2]).T.ravel()),
                ImagePositionPatient=_decimals(self.affine[:3] @ [0, 0, number, 1]),
            )
            data.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 8 * pixels.itemsize)
            data.SOPInstanceUID = uid.generate_uid(entropy_srcs=[series, str((number, attributes))])
            data.update(attributes)
            yield data


def _decimals(values):
    return [f"{value:.10g}" for value in values]


def dataset(**attributes):
    data = pydicom.Dataset()
    data.update(attributes)
    return data


def save_rtstruct(path, rois, frame=FRAME):
    """`rois` gives each name a list of contours, as (n, 3) millimetres."""
    data = dataset(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID="1.2.3.5",
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            dataset(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame)
            for number, name in enumerate(rois, 1)
        ],
        ROIContourSequence=[
            dataset(ReferencedROINumber=number, ContourSequence=list(map(_contour, contours)))
            for number, contours in reversed(list(enumerate(rois.values(), 1)))
        ],
    )
    data.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


def _contour(points):
    kind = "POINT" if len(points) == 1 else "CLOSED_PLANAR"
    return dataset(ContourGeometricType=kind, ContourData=_decimals(np.ravel(points)))


def contours_of(volume):
    """The outlines of each slice's non-zero voxels, holes included."""
    from skimage.measure import find_contours

    return [
        np.column_stack([ring - 1, np.full((len(ring), 2), (z, 1))]) @ volume.affine[:3].T
        for z in range(volume.voxels.shape[2])
        for ring in find_contours(np.pad(volume.voxels[..., z] != 0, 1).astype(float), 0.5)
    ]


def pages_of(source, channel=None, **options):
    with open_image(source, ReadOptions(**options), channel_chosen=channel is not None) as image:
        return np.stack([image.page(page, channel).pixels for page in range(len(image))])


def inside_of(source, mask, **options):
    """(pages, rows, columns): where a mask lies on an image."""
    with open_image(source, ReadOptions(**options)) as image, place_mask(mask, image) as patches:
        return _painted(image, patches)[None, None]


def regions_of(source, labels, **options):
    """The same for each label, by its number and name."""
    with open_image(source, ReadOptions(**options)) as image, place_labels(labels, image) as found:
        return {key[::-1]: inside for key, inside in _painted(image, found).items()}


def _painted(image, patches):
    regions = {}
    for patch in patches:
        key = (patch.name, patch.label) if patch.label else (None, None)
        inside = regions.setdefault(key, np.zeros((len(image), *image.shape()), bool))
        own = inside[patch.page, *patch.box.slices] = patch.inside()
        assert all(edge.any() for edge in (own[0], own[-1], own[:, 0], own[:, -1]))
        layer = patches.read(patch.page, patch.layer, (0, 0, *image.shape()))
        assert ((layer == (patch.label or 1)) == inside[patch.page]).all()
    return regions
