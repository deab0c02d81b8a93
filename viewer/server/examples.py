"""Example cases: two shipped, several downloadable, and those in the user's own directory."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import platformdirs
import pooch
from natsort import natsorted
from pydantic import BaseModel, TypeAdapter

import assets
from engine.errors import Refusal
from engine.io.decoded_image import DecodedImage
from engine.io.format_detection import decode_file
from engine.preprocessing.field_of_view import FieldOfView
from viewer.server.serializers import Payload
from viewer.server.serializers.encoding import encode_image_url

SHIPPED_EXAMPLES_DIRECTORY = assets.DIRECTORY / "examples"
INPUT_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".avif"}
INPUT_SUFFIXES |= {".dcm", ".vol", ".e2e", ".zip"}
MAX_USER_EXAMPLES = 200
THUMBNAIL_PIXELS = 220


class RemoteFile(BaseModel):
    url: str
    sha256: str


class CatalogueEntry(BaseModel):
    title: str
    credit: str
    files: tuple[RemoteFile, ...]


@dataclass(frozen=True)
class Example:
    title: str
    credit: str
    paths: list[Path]
    remote_files: tuple[RemoteFile, ...] = ()  # parallel to `paths`; empty for a local example

    @property
    def is_downloaded(self) -> bool:
        return all(path.exists() for path in self.paths)

    def download_files(self) -> None:
        """Download each file that is missing or fails its checksum."""
        for path, remote in zip(self.paths, self.remote_files, strict=False):
            try:
                pooch.retrieve(remote.url, f"sha256:{remote.sha256}", path.name, path.parent)
            except ValueError:
                raise Refusal("The download failed its checksum, and was discarded.") from None
            except OSError:
                raise Refusal("The example could not be downloaded. Are you online?") from None

    @cached_property
    def thumbnail_url(self) -> str | None:
        first_path = self.paths[0]
        for path in natsorted(first_path.iterdir())[:4] if first_path.is_dir() else [first_path]:
            with suppress(Refusal):
                for decoded in decode_file(path):
                    if isinstance(decoded, DecodedImage):
                        content = decoded.content
                        pixels = content.pixels if isinstance(content, FieldOfView) else content
                        return encode_image_url(pixels, THUMBNAIL_PIXELS)
        return None

    def to_payload(self) -> Payload:
        return {
            "title": self.title,
            "credit": self.credit,
            "isDownloaded": self.is_downloaded,
            "thumbnailUrl": self.thumbnail_url if self.is_downloaded else None,
        }


def read_download_catalogue(catalogue_path: Path, download_directory: Path) -> list[Example]:
    return [
        Example(
            entry.title,
            entry.credit,
            [download_directory / remote.url.rpartition("/")[2] for remote in entry.files],
            entry.files,
        )
        for entry in TypeAdapter(list[CatalogueEntry]).validate_json(catalogue_path.read_bytes())
    ]


def _list_user_examples(directory: Path) -> list[Example]:
    """Return one example for each input file and each subdirectory of `directory`."""
    examples = [
        Example(path.name, "Your own", [path])
        for path in natsorted(directory.iterdir(), key=str)
        if not path.name.startswith(".")
        and (path.is_dir() or path.suffix.lower() in INPUT_SUFFIXES)
    ]
    if not 0 < len(examples) <= MAX_USER_EXAMPLES:
        raise Refusal(
            f"{directory}: expected 1 to {MAX_USER_EXAMPLES} pictures or folders, "
            f"found {len(examples)}."
        )
    return examples


def collect_examples(directory: Path | None = None) -> list[Example]:
    """Return the examples in `directory`, then the shipped ones, then the downloadable ones."""
    scan_path = SHIPPED_EXAMPLES_DIRECTORY / "synthetic.png"
    photo_path = Path(str(files("skimage") / "data" / "retina.jpg"))
    download_directory = platformdirs.user_data_path("RetinaLens", appauthor=False) / "examples"
    return [
        *(_list_user_examples(directory) if directory else []),
        Example("Synthetic scan", "Generated, not a patient", [scan_path]),
        Example("One left eye, alone", "Mikael Häggström, CC0, from scikit-image", [photo_path]),
        *read_download_catalogue(SHIPPED_EXAMPLES_DIRECTORY / "downloads.json", download_directory),
    ]
