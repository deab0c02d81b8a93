"""Request validation: the base models, shared field types and error responses."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt
from pydantic.alias_generators import to_camel
from starlette.responses import JSONResponse

from engine import Refusal


class ApiRequest(BaseModel):
    """A JSON request body, with camelCase keys."""

    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, allow_inf_nan=False
    )


class CaseRequest(ApiRequest):
    token: str


class ScanRequest(CaseRequest):
    scan_index: NonNegativeInt


def _check_file_name(name: str) -> str:
    if not PurePosixPath(name).name:
        raise ValueError(f"{name!r} is not a file name")
    return name


class UploadRequest(ApiRequest):
    """The first line of an upload. `files` has the name and size of each file that follows."""

    files: Annotated[
        list[tuple[Annotated[str, AfterValidator(_check_file_name)], NonNegativeInt]],
        Field(min_length=1),
    ]


def get_item[T](items: Sequence[T], index: int, parameter: str) -> T:
    """Return `items[index]`, or raise a `Refusal` that names the request's `parameter`."""
    if not 0 <= index < len(items):
        raise Refusal(f"Invalid {parameter} {index}; expected less than {len(items)}.")
    return items[index]


async def handle_validation_error(request: Request, error: RequestValidationError) -> JSONResponse:
    """Respond with the first error as one sentence, which the page can display."""
    first_error = error.errors()[0]
    location = ".".join(map(str, first_error["loc"])).removeprefix("body.") or "body"
    return JSONResponse({"detail": f"Invalid request: {location}: {first_error['msg']}."}, 422)
