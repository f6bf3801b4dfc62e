"""The page, and the endpoint that answers an upload."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from farm.classifier.predictor import Predictor
from farm.errors import InputError
from farm.ports import LOOPBACK
from farm.serving.answers import MOST_SECONDS, TooLong, Upload, answer, description

MOST_MEGABYTES = 50
MOST_FILES = 100
MOST_WAITING = 32  # requests, each of which holds its upload
_PAGE = Path(__file__).with_name("page")
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; media-src blob:; "
    "frame-ancestors 'none'"
)


def application(predictor: Predictor) -> Starlette:
    turn, waiting = asyncio.Lock(), set[int]()

    async def page(request: Request) -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    async def about(request: Request) -> Response:
        limits = {"megabytes": MOST_MEGABYTES, "seconds": MOST_SECONDS, "files": MOST_FILES}
        return JSONResponse(description(predictor) | {"limits": limits})

    async def predict(request: Request) -> Response:
        if request.headers.get("origin", "") not in ("", str(request.base_url).rstrip("/")):
            raise HTTPException(403, "Other sites' pages may not use this server.")
        if len(waiting) >= MOST_WAITING:
            raise HTTPException(503, "Too many recordings are waiting. Try again in a moment.")
        waiting.add(id(request))
        try:
            uploads, uncut = await _uploads(request), "uncut" in request.query_params
            async with turn:  # one at a time, so that memory is that of one
                return JSONResponse(
                    await run_in_threadpool(answer, predictor, uploads, uncut=uncut)
                )
        except InputError as error:
            raise HTTPException(413 if isinstance(error, TooLong) else 400, str(error)) from None
        finally:
            waiting.remove(id(request))

    routes = [
        Route("/", page),
        Route("/about", about),
        Route("/predict", predict, methods=["POST"]),
    ]
    return Starlette(
        routes=[*routes, Mount("/page", StaticFiles(directory=_PAGE))],
        # Another site's name that is made to lead here must not reach the classifier.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])],
        exception_handlers={HTTPException: _as_json},
    )


async def _uploads(request: Request) -> list[Upload]:
    """The body itself, or else the files of a form."""
    word = request.query_params.get("word", "")
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return [Upload("the upload", b"".join([part async for part in _body(request)]), word)]
    try:
        form = await MultiPartParser(request.headers, _body(request), max_files=MOST_FILES).parse()  # type: ignore[arg-type]
    except MultiPartException as error:
        raise InputError(f"The form cannot be read: {error.message}") from None
    try:
        files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        words = [str(own) for own in form.getlist("word")] or [word]
        if not files or len(words) not in (1, len(files)):
            raise InputError("Send one audio file or more, and one `word` for all or for each.")
        words *= len(files) // len(words)
        return [
            Upload(file.filename or "the upload", await file.read(), own)
            for file, own in zip(files, words, strict=True)
        ]
    finally:
        await form.close()


async def _body(request: Request) -> AsyncIterator[bytes]:
    refusal = TooLong(f"The upload is over {MOST_MEGABYTES} MB. Send less, or use `farm predict`.")
    left = MOST_MEGABYTES * 10**6
    if int(request.headers.get("content-length", 0)) > left:
        raise refusal
    async for part in request.stream():
        if (left := left - len(part)) < 0:
            raise refusal
        yield part


def _as_json(request: Request, error: Any) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code)
