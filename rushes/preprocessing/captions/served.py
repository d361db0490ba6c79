"""A vision-language model behind an OpenAI-compatible server."""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np

from rushes.preprocessing.captions.captioner import Answer, Frames
from rushes.preprocessing.captions.pictures import shown_picture
from rushes.preprocessing.captions.server import OutageError, RefusedError, Server
from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.errors import SetupError, UsageError

JPEG_QUALITY = 92
_SAMPLING = {"temperature": 0.7, "top_p": 0.9, "frequency_penalty": 0.15}
_WITHHELD = Answer("Sorry: the server's content filter withheld an answer.")
_CONTROL_QUESTION = "What colour is this picture?"

_Parts = list[dict[str, Any]]


class ServedCaptioner:
    """A `Captioner`. Whatever is wrong with the server is raised, so that no clip is blamed for it."""

    def __init__(self, config: CaptionConfig) -> None:
        self._config, self._model, self._server = config, config.model, Server(config)

    def proven_model(self) -> str:
        """The model's name, once it has answered a request like the real ones."""
        self._model = self._model or self._only_model()
        self._server.patiently(self._control, is_first_contact=True)
        return self._model

    def answer(self, clips: Sequence[Frames], questions: Sequence[str], seed: int | None = None) -> list[list[Answer]]:
        with ThreadPoolExecutor(self._config.concurrency) as pool:
            asked = [
                [pool.submit(self._server.patiently, partial(self._ask, shown, text, seed)) for text in questions]
                for shown in map(_image_parts, clips)
            ]
            try:
                return [[future.result() for future in row] for row in asked]
            finally:
                pool.shutdown(cancel_futures=True)

    def _ask(self, pictures: _Parts, question: str, seed: int | None) -> Answer:
        try:
            answer = self._complete(pictures, question, seed)
            if not _has_words(answer):  # That is held against a clip only if the server answers for another picture.
                self._control()
                answer = self._complete(pictures, question, seed)
        except RefusedError as refusal:
            if not refusal.is_about_content:
                raise
            return _WITHHELD
        return answer

    def _control(self) -> None:
        red = np.full((self._config.frames, 64, 64, 3), (200, 30, 30), np.uint8)
        if not _has_words(self._complete(_image_parts(red), _CONTROL_QUESTION, None)):
            raise OutageError("its answers are empty, or have no words")

    def _complete(self, pictures: _Parts, question: str, seed: int | None) -> Answer:
        # Pictures come first, so that the server's prefix cache looks at them once for all questions.
        body = {
            "model": self._model,
            "messages": [{"role": "user", "content": [*pictures, {"type": "text", "text": question}]}],
            "max_tokens": self._config.max_tokens,
            "stream": False,
            **({"temperature": 0} if seed is None else {"seed": seed % 2**31, **_SAMPLING}),
        }
        reply = self._server.request("chat/completions", body)
        try:
            choice = reply["choices"][0]
            text, ending = (choice["message"].get("content") or "").strip(), choice.get("finish_reason")
        except (AttributeError, LookupError, TypeError):
            raise OutageError("its reply holds no answer") from None
        if ending == "content_filter" or choice["message"].get("refusal"):
            return _WITHHELD
        if ending in ("abort", "error"):
            raise OutageError("it broke off an answer")
        if text.startswith("<think>"):
            text = text.partition("</think>")[2].strip()
        if ending == "length" and not text:
            raise SetupError(f"{self._model} spent caption.max_tokens thinking. Raise it, or serve an instruct model")
        return Answer(text, finished=ending != "length")

    def _only_model(self) -> str:
        listing = self._server.patiently(partial(self._server.request, "models"), is_first_contact=True)
        try:
            names = sorted(str(model["id"]) for model in listing["data"])
        except (LookupError, TypeError):
            names = []
        if len(names) != 1:
            raise UsageError(f"Set caption.model: {self._server.url} lists {', '.join(names[:20]) or 'no model'}")
        return names[0]


def _has_words(answer: Answer) -> bool:
    """A model whose numbers have overflowed repeats its first token, which is mostly `!`."""
    return any(map(str.isalpha, answer.text))


def _image_parts(clip: Frames) -> _Parts:
    parts = []
    for frame in clip:
        jpeg = BytesIO()
        shown_picture(frame).save(jpeg, "JPEG", quality=JPEG_QUALITY)
        url = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    return parts
