"""Write scans in the formats that devices export. Every identifying field contains "CANARY"."""

import io
import struct

import cv2
import imagecodecs
import numpy as np
import pytest
from eyepy.core.utils import to_vol_intensity
from eyepy.io.he.vol_reader import vol_format
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

# The .e2e chunk types, and the image type of a B-scan.
E2E_PATIENT, E2E_LATERALITY, E2E_BSCAN_METADATA, E2E_IMAGE = 9, 11, 10004, 2**30
E2E_BSCAN_IMAGE_TYPE = 35652097


def crop_localiser(photograph):
    """Return a grey square inside the field of view of the `left_eye` fixture."""
    return photograph[130:570, 130:570, 1]


def compose_export(scan, localiser=None, band=0, border=0, background=0, gap=0):
    """Return a screen export of `scan`, and the scan's (left, top, right, bottom) in it.

    `band` is the height of the text below the scan, and `gap` the distance from `localiser` to the
    scan. They and `border` are in pixels. `background` is a grey level.
    """
    rows, columns = scan.shape
    left = border if localiser is None else border + rows + gap
    canvas = np.full((rows + band + 2 * border, left + columns + border), background, np.uint8)
    canvas[border : border + rows, left : left + columns] = scan
    if localiser is not None:
        canvas[border : border + rows, border : border + rows] = cv2.resize(localiser, (rows, rows))
    image = Image.fromarray(canvas)
    if band:
        text = "CANARY, Jane  01/01/1950, OD\nIR 30° ART + OCT 30° (9.1 mm) ART (100) Q: 31 [HS]"
        colour, font = 255 if background < 128 else 0, ImageFont.load_default(band // 4)
        ImageDraw.Draw(image).text((border + 8, border + rows + band // 6), text, colour, font)
    return np.array(image), (left, border, left + columns, border + rows)


def make_dataset(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def make_sequence(**tags):
    """Return a DICOM sequence of one item."""
    return [make_dataset(**tags)]


def _make_pillow_encoder(image_format, **options):
    def encode_frame(frame):
        Image.fromarray(frame).save(buffer := io.BytesIO(), image_format, **options)
        return buffer.getvalue()

    return encode_frame


FRAME_ENCODERS = {
    uid.JPEGBaseline8Bit: _make_pillow_encoder("JPEG", quality=90, subsampling=0),
    uid.JPEG2000Lossless: _make_pillow_encoder("JPEG2000", no_jp2=True, mct=0),
    uid.JPEGLosslessSV1: lambda frame: imagecodecs.jpeg8_encode(frame, lossless=True),
    uid.JPEGLossless: lambda frame: imagecodecs.jpeg8_encode(frame, lossless=True, predictor=6),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
}
LOSSLESS_SYNTAXES = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
)
PIXEL_MEASURES = make_sequence(
    PixelMeasuresSequence=make_sequence(PixelSpacing=[0.0039, 0.0117], SliceThickness=0.05)
)


def write_dicom(path, frames, syntax=uid.ExplicitVRLittleEndian, photometric="MONOCHROME2", **tags):
    """Write `frames`, (frames, rows, columns[, 3]), as an OPT instance. `tags` override."""
    dataset = make_dataset(
        SOPClassUID=uid.OphthalmicTomographyImageStorage,
        Modality="OPT",
        PatientName="CANARY^JANE",
        PatientID="CANARY-1",
        InstitutionName="CANARY",
        Manufacturer="Acme",
        ManufacturerModelName="Scope",
        SeriesInstanceUID=uid.generate_uid(),
    )
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(
        frames if len(frames) > 1 else frames[0],
        "RGB" if photometric.startswith("YBR") else photometric,
        8 * frames.itemsize,
    )
    dataset.PhotometricInterpretation = photometric
    dataset.update(tags)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax in FRAME_ENCODERS:
        dataset.PixelData = encapsulate([bytes(FRAME_ENCODERS[syntax](frame)) for frame in frames])
        dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def make_raster_lines(count, step=0.1):
    """Return horizontal (x0, y0, x1, y1) lines in mm, bottom first, in a Spectralis's order."""
    heights = (5 + step * (count / 2 - index) for index in range(count))
    return [(1, y, 7, y) for y in heights]


def write_vol(path, frames, lines, pattern=3, eye="OS", patient_id="CANARY-1"):
    """Write `frames`, (slices, rows, columns), as a Heidelberg .vol file."""
    slice_count, rows, columns = frames.shape
    bscans = [
        {
            "bscan_hdr_size": 256,
            "num_seg": 0,
            "quality": 30,
            "shift": 0,
            "iv_transformation": [0] * 6,
            "layer_segmentations": np.zeros(0, "f4"),
            "data": to_vol_intensity(frame).astype("f4"),
            **dict(zip(("start_x", "start_y", "end_x", "end_y"), line, strict=True)),
        }
        for frame, line in zip(frames, lines, strict=True)
    ]
    fields = {
        **dict.fromkeys(("id", "reference_id", "prog_id"), ""),
        **dict.fromkeys(("grid_type", "grid_offset", "grid_type1", "grid_offset1"), 0),
        **dict.fromkeys(("dob", "visit_date"), "2000-01-01T00:00:00"),
        **dict.fromkeys(("size_x_slo", "size_y_slo"), 100),
        **dict.fromkeys(("scale_x_slo", "scale_y_slo"), 0.1),
        "version": "HSF-OCT-103",
        "size_x": columns,
        "size_y": rows,
        "n_bscans": slice_count,
        "scale_x": 6 / columns,
        "scale_y": 0.00387,
        "distance": 0.1,
        "bscan_hdr_size": 256,
        "scan_position": eye,
        "scan_pattern": pattern,
        "patient_id": patient_id,
        "exam_time": None,
        "localizer": np.eye(100, dtype="u1"),
        "bscans": bscans,
    }
    exam_time = next(field for field in vol_format.subcons if field.name == "exam_time")
    with pytest.MonkeyPatch.context() as patch:  # eyepy cannot serialise its own integer dates
        patch.setattr(
            exam_time.subcon.subcon, "_build", lambda _, stream, *__: stream.write(bytes(8))
        )
        path.write_bytes(vol_format.build(fields))
    return path


def _encode_e2e_pixels(frame):
    """Encode as 6 exponent bits (bias 63) and 10 mantissa bits, without a reader's lookup table."""
    fraction, exponent = np.frexp(to_vol_intensity(np.arange(256, dtype="u1")).clip(1e-9, 1))
    codes = (exponent + 62) * 1024 + np.rint((2 * fraction - 1) * 1024).astype(int)
    return codes[frame].astype("<u2").tobytes()


def write_e2e(path, series, missing_count=0):
    """Write a Heidelberg .e2e file. Each of `series` is (patient_id, laterality, frames, lines).

    The first series declares `missing_count` more slices than it contains.
    """
    patient_record = struct.pack("31s70sc25s", b"JANE", b"CANARY", b"F", b"CANARY-1")
    chunks = []
    for series_id, (patient_id, laterality, frames, lines) in enumerate(series):
        chunks += [
            ((patient_id, -1, -1, -1), E2E_PATIENT, patient_record),
            ((patient_id, 1, series_id, -1), E2E_LATERALITY, bytes(14) + laterality),
        ]
        slice_count = len(frames) + (missing_count if series_id == 0 else 0)
        for index, (frame, line) in reversed(list(enumerate(zip(frames, lines, strict=True)))):
            metadata = struct.pack(
                "<3I4f8xf24x3I", 0, *frame.shape, *line, 0.00387, slice_count, index, 3
            )
            image_header = struct.pack(
                "<5I", 2 * frame.size, E2E_BSCAN_IMAGE_TYPE, frame.size, *frame.shape
            )
            ids = (patient_id, 1, series_id, 2 * index)
            chunks += [
                (ids, E2E_BSCAN_METADATA, metadata.ljust(428, b"\0")),
                (ids, E2E_IMAGE, image_header + _encode_e2e_pixels(frame)),
            ]
    directory = struct.pack("<12s24x4I", b"MDbMDir", len(chunks), 0, 0, 0)
    body_offset, entries, body = 36 + 2 * len(directory) + 44 * len(chunks), b"", b""
    for ids, chunk_type, content in chunks:
        descriptor = struct.pack("<2I4i4x2I", len(content), 0, *ids, chunk_type, 0)
        entries += struct.pack("<2I", 0, body_offset + len(body)) + descriptor
        body += struct.pack("<12s12x", b"MDbData") + descriptor + content
    path.write_bytes(b"CMDb".ljust(36, b"\0") + 2 * directory + entries + body)
    return path
