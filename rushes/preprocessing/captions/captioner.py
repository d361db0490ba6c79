"""From clips to captions, whatever model answers the questions."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rushes.preprocessing.captions.answers import Answer, Unusable, split_sentences, tidy, without_guesses
from rushes.preprocessing.captions.expression import restate_expression
from rushes.schemas.caption_config import CaptionConfig

__all__ = ["Answer", "Caption", "Captioner", "ClipView", "Frames", "Unusable", "describe"]

Frames = NDArray[np.uint8]
"""RGB pictures in time order, shaped (N, H, W, 3)."""

RETRIES = 2


class Captioner(Protocol):
    """A vision-language model."""

    def answer(self, clips: Sequence[Frames], questions: Sequence[str], seed: int | None = None) -> list[list[Answer]]:
        """Put every question, on its own, to every clip; the result is indexed [clip][question].

        Without a seed, decode greedily. With one, sample, and discourage repetition.
        """
        ...


@dataclass(frozen=True, eq=False)
class ClipView:
    """What is known of a clip. `head_motion` is a sentence measured from the track, or None for faceless footage."""

    frames: Frames
    head_motion: str | None


@dataclass(frozen=True)
class Caption:
    """`text` is `appearance`, then `motion`. A portrait's `motion` holds nothing of the person's looks."""

    text: str
    appearance: str
    motion: str


@dataclass(frozen=True)
class _Topic:
    """One thing to find out. `read` turns a sound answer into caption text, or None if it misses the point."""

    name: str
    question: str
    retry_question: str
    read: Callable[[str], str | None]


# Asked for age or gender, small models invent beards and second people.
_LOOKS = _Topic(
    "appearance",
    "Describe the person's hair and clothing, and the background, in two sentences.",
    "Describe the person and the background in two sentences.",
    without_guesses,
)
# Asked what the expression is, rather than how it changes, they call nearly every face neutral.
_EXPRESSION = _Topic(
    "expression",
    "How does the person's facial expression change?",
    "What emotion does the person's face show?",
    restate_expression,
)
# A second sentence about a scene is mostly invented.
_SCENE = _Topic(
    "scene",
    "Describe the main subject and the setting of this video in one sentence.",
    "Describe this scene in one sentence.",
    without_guesses,
)
_ACTION = _Topic(
    "action",
    "What action takes place in this video? Answer in one short sentence.",
    "What happens in this video?",
    without_guesses,
)


def describe(captioner: Captioner, config: CaptionConfig, clips: Sequence[ClipView]) -> list[Caption | Unusable]:
    """A caption for each clip, in order. Whatever the captioner raises is no fault of a clip, and propagates."""
    results: dict[int, Caption | Unusable] = {}
    for has_face in (True, False):
        topics = _topics(config, has_face)
        indices = [index for index, clip in enumerate(clips) if (clip.head_motion is not None) == has_face]
        for start in range(0, len(indices), config.batch_size):
            batch = indices[start : start + config.batch_size]
            answers = captioner.answer([clips[index].frames for index in batch], [topic.question for topic in topics])
            for index, clip_answers in zip(batch, answers, strict=True):
                results[index] = _caption(captioner, clips[index], topics, clip_answers)
    return [results[index] for index in range(len(clips))]


def _topics(config: CaptionConfig, has_face: bool) -> list[_Topic]:
    if config.prompt is None:
        return [_LOOKS, _EXPRESSION] if has_face else [_SCENE, _ACTION]
    own = _Topic("caption.prompt", config.prompt, config.prompt, read=str)
    return [own, _EXPRESSION] if has_face else [own]


def _caption(captioner: Captioner, clip: ClipView, topics: list[_Topic], answers: list[Answer]) -> Caption | Unusable:
    texts = {topic: _read(topic, topic.question, answer) for topic, answer in zip(topics, answers, strict=True)}
    for attempt in range(RETRIES):
        failed = [topic for topic, text in texts.items() if isinstance(text, Unusable)]
        if not failed:
            break
        # Alone and seeded by its own pixels, a retry does not depend on which other clips failed.
        seed = zlib.crc32(clip.frames.tobytes(), attempt)
        [answers] = captioner.answer([clip.frames], [topic.retry_question for topic in failed], seed)
        for topic, answer in zip(failed, answers, strict=True):
            texts[topic] = _read(topic, topic.retry_question, answer)

    parts = []
    for topic, text in texts.items():
        if isinstance(text, Unusable):
            return Unusable(f"{topic.name}, after {RETRIES + 1} tries: {text.detail}")
        parts.append(text)
    appearance, *moves = parts
    motion = " ".join([*moves, clip.head_motion or ""]).strip()
    news = [sentence for sentence in split_sentences(motion) if sentence not in appearance]
    return Caption(text=" ".join([appearance, *news]), appearance=appearance, motion=motion)


def _read(topic: _Topic, question: str, answer: Answer) -> str | Unusable:
    text = tidy(answer, question)
    if isinstance(text, Unusable):
        return Unusable(f"{text.detail}: {answer.text.strip()[:120]!r}")
    return topic.read(text) or Unusable(f"names no {topic.name}: {text[:120]!r}")
