"""The events that the API streams. Each is one line of JSON, with camelCase keys and a `kind`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from pydantic.alias_generators import to_camel

from viewer.audit.report import ReportTable
from viewer.server.serializers import Payload

type Grouping = list[tuple[str, str]]  # (file or subdirectory, case name)


class ApiEvent:
    kind: ClassVar[str]

    def to_payload(self) -> Payload:
        return {"kind": self.kind} | {to_camel(name): value for name, value in vars(self).items()}


@dataclass(frozen=True)
class ErrorEvent(ApiEvent):
    """Ends a stream that failed."""

    kind = "error"
    message: str


@dataclass(frozen=True)
class StatusEvent(ApiEvent):
    kind = "status"
    message: str


@dataclass(frozen=True)
class ProgressEvent(ApiEvent):
    """`completed` and `total` count slices. Only a volume's first event has a `preview_slice`."""

    kind = "progress"
    completed: int
    total: int
    preview_slice: Payload | None
    size: tuple[int, ...]  # width, height


@dataclass(frozen=True)
class CaseEvent(ApiEvent):
    """The keys of `case` are sent at the top level."""

    kind = "case"
    token: str
    case: Payload
    clinician_diagnoses: Mapping[str, Sequence[str]]  # by subject key
    example: Payload | None = None

    def to_payload(self) -> Payload:
        payload = super().to_payload()
        case = payload.pop("case")
        return payload | case


@dataclass(frozen=True)
class MultiplePatientsEvent(ApiEvent):
    """The upload was not analysed, because it seems to hold several patients."""

    kind = "multiplePatients"
    grouping: Grouping


@dataclass(frozen=True)
class ExamplesEvent(ApiEvent):
    kind = "examples"
    examples: list[Payload]


@dataclass(frozen=True)
class MapEvent(ApiEvent):
    kind = "map"
    map: Payload


@dataclass(frozen=True)
class CurvesEvent(ApiEvent):
    """The deletion and insertion curves of the requested map, then those of a random map."""

    kind = "curves"
    curves: list[Payload]


@dataclass(frozen=True)
class PreviewEvent(ApiEvent):
    kind = "preview"
    image_url: str


@dataclass(frozen=True)
class ZipChunkEvent(ApiEvent):
    kind = "zipChunk"
    base64: str


@dataclass(frozen=True)
class ZipCompleteEvent(ApiEvent):
    kind = "zipComplete"
    filename: str


@dataclass(frozen=True)
class DiagnosesEvent(ApiEvent):
    kind = "diagnoses"
    diagnoses: Sequence[str]


@dataclass(frozen=True)
class AuditTablesEvent(ApiEvent):
    kind = "auditTables"
    tables: list[ReportTable]


@dataclass(frozen=True)
class AuditCsvEvent(ApiEvent):
    kind = "auditCsv"
    text: str


@dataclass(frozen=True)
class GroupingEvent(ApiEvent):
    """A proposed grouping of a directory's files, which the user must confirm."""

    kind = "grouping"
    grouping: Grouping


@dataclass(frozen=True)
class WorklistEvent(ApiEvent):
    """`rows` start at index `offset` of a worklist of `total` cases."""

    kind = "worklist"
    worklist_token: str
    offset: int
    rows: list[Payload]
    total: int
    note: str = ""


@dataclass(frozen=True)
class ThumbnailsEvent(ApiEvent):
    kind = "thumbnails"
    urls: list[str | None]


@dataclass(frozen=True)
class CohortEvent(ApiEvent):
    kind = "cohort"
    tables: list[ReportTable]
