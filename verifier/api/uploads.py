"""Takes a run over HTTP and hands it to the workers."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from cacb_site.accounts.roles import current_user
from cacb_site.api.schema import ErrorSerializer
from cacb_site.api.throttles import UploadThrottle
from verifier import lookup, queue
from verifier.api.base import STAFF_ONLY, View
from verifier.api.parameters import Upload
from verifier.api.shapes.campaigns import Accepted
from verifier.engine.errors import UserError, VerifierFault
from verifier.submissions import KEY_LENGTH, KeyReused, submit

# Even at four bytes each, these fit in a file name. The end is kept, for its suffix.
_NAME_LENGTH = 60


class UploadRun(View):
    roles = STAFF_ONLY
    parser_classes = (MultiPartParser,)
    throttle_classes = (UploadThrottle,)
    statuses = {KeyReused: 409}

    @extend_schema(
        operation_id="runs_upload",
        tags=["runs"],
        parameters=[
            OpenApiParameter(
                "Idempotency-Key",
                {"type": "string", "maxLength": KEY_LENGTH},
                OpenApiParameter.HEADER,
                description="The same key with the same upload gives the same runs, not new ones.",
            )
        ],
        request={"multipart/form-data": Upload},
        responses={
            202: Accepted,
            409: OpenApiResponse(ErrorSerializer, "The key was used for a different upload."),
        },
    )
    def post(self, request: Request, name: str) -> Response:
        """Stores attempts and queues them. Bad input stores nothing."""
        lookup.campaign(name)
        form = Upload(data=request.data)
        form.is_valid(raise_exception=True)
        fields = form.validated_data
        with TemporaryDirectory(prefix="cacb-upload-") as scratch:
            work, receipts = Path(scratch, "file"), Path(scratch, "receipt")
            try:
                submitted = submit(
                    name,
                    _saved(fields["file"], work),
                    participant=fields.get("participant"),
                    task=fields.get("task"),
                    receipt=_saved(fields["receipt"], receipts) if "receipt" in fields else None,
                    declared=fields["declared"],
                    name=fields["file"].name,
                    actor=current_user(request).username,
                    idempotency_key=request.headers.get("Idempotency-Key"),
                )
            except UserError as error:
                raise _for_the_caller(error, work, receipts) from None
        queue.wake()
        return Response(
            {"runs": [run.id for run in submitted.runs], "notices": submitted.notices},
            status=202,
            headers={"Idempotent-Replayed": "true"} if submitted.repeated else None,
        )


def _saved(upload: "UploadedFile[Any]", folder: Path) -> Path:
    """Django has already cut any folders and control characters from the name."""
    folder.mkdir()
    path = folder / str(upload.name)[-_NAME_LENGTH:]
    try:
        with path.open("wb") as file:
            file.writelines(upload.chunks())
    except OSError as error:
        raise VerifierFault(
            f"The server cannot keep the upload: {error.strerror}.",
            "Make room in its temporary folder, then send the upload again.",
        ) from error
    return path


def _for_the_caller(error: UserError, *folders: Path) -> UserError:
    """The same error, naming the caller's files and fields and not our paths and options."""

    def reworded(text: str) -> str:
        for folder in folders:
            text = text.replace(f"{folder}/", "")
        for field in Upload().fields:
            text = text.replace(f"--{field}", f"`{field}`")
        return text

    # An unknown task is a fault of the body, not of the address, so it is no 404.
    kind = UserError if isinstance(error, lookup.NotFound) else type(error)
    return kind(reworded(error.problem), reworded(error.remedy))
