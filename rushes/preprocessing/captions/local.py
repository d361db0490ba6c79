"""A vision-language model run in this process by transformers."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from safetensors import SafetensorError

from rushes.preprocessing.captions import model_files
from rushes.preprocessing.captions.captioner import Answer, Frames
from rushes.preprocessing.captions.pictures import shown_picture
from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.errors import SetupError

_SAMPLING = {"do_sample": True, "temperature": 0.7, "top_p": 0.9, "repetition_penalty": 1.15}
_GREEDY = {"do_sample": False}

_Inputs = dict[str, torch.Tensor]


class LocalCaptioner:
    """A `Captioner` for any chat model that `AutoModelForImageTextToText` loads. Takes a resolved config."""

    def __init__(self, config: CaptionConfig) -> None:
        folder = model_folder(config)
        self._max_tokens = config.max_tokens
        self._processor = load_processor(folder, str(config.model))
        loader: Any = transformers.AutoModelForImageTextToText
        with _loading(str(config.model)):
            model, report = loader.from_pretrained(
                folder,
                dtype=fast_dtype(config.device),
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
            # transformers would fill them with random numbers.
            if missing := report["missing_keys"]:
                raise ValueError(f"its files lack {len(missing)} weights, such as {min(missing)}")
        self._model: Any = model.to(config.device)
        stops = self._model.generation_config.eos_token_id or self._processor.tokenizer.eos_token_id
        self._stop_tokens: list[int] = stops if isinstance(stops, list) else [stops]

    def answer(self, clips: Sequence[Frames], questions: Sequence[str], seed: int | None = None) -> list[list[Answer]]:
        pictures = [[shown_picture(frame) for frame in clip] for clip in clips]
        gpus = [self._model.device] if self._model.device.type == "cuda" else []
        with _quiet(), torch.inference_mode(), torch.random.fork_rng(gpus):
            torch.manual_seed(seed or 0)
            decoding = _GREEDY if seed is None else _SAMPLING
            prompts = [self._encode(pictures, question) for question in questions]
            if shared := self._shared_length(prompts):
                # Looking at the frames takes most of the time, so all questions continue from one look.
                cache = self._generate(_first_tokens(prompts[0], shared), max_new_tokens=1, **_GREEDY).cache
                columns = [self._reply(_text_only(p), cache=copy.deepcopy(cache), **decoding) for p in prompts]
            else:
                columns = [self._reply(prompt, **decoding) for prompt in prompts]
        return [list(row) for row in zip(*columns, strict=True)]

    def _encode(self, pictures: list[list[Image.Image]], question: str) -> _Inputs:
        chats = [
            [{"role": "user", "content": [*({"type": "image"} for _ in clip), {"type": "text", "text": question}]}]
            for clip in pictures
        ]
        texts = self._processor.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        start = self._processor.tokenizer.bos_token
        inputs = self._processor(
            text=texts,
            images=pictures,
            padding=True,
            add_special_tokens=not (start and texts[0].startswith(start)),
            return_tensors="pt",
        )
        return dict(inputs.to(self._model.device, dtype=self._model.dtype))

    def _shared_length(self, prompts: list[_Inputs]) -> int:
        """How many leading tokens the prompts share, if all the pictures are among them; otherwise 0."""
        config = self._model.config
        image_token = getattr(config, "image_token_id", None)
        if len(prompts) < 2 or image_token is None or config.is_encoder_decoder or "cross_attention_mask" in prompts[0]:
            return 0
        limit = min(prompt["input_ids"].shape[1] for prompt in prompts) - 1
        tokens = torch.stack([prompt["input_ids"][:, :limit] for prompt in prompts])
        shared = int((tokens == tokens[0]).all(dim=0).all(dim=0).cumprod(dim=0).sum())
        return 0 if (prompts[0]["input_ids"][:, shared:] == image_token).any() else shared

    def _reply(self, inputs: _Inputs, **options: Any) -> list[Answer]:
        sequences = self._generate(inputs, max_new_tokens=self._max_tokens, **options).sequences
        return [
            Answer(
                text=self._processor.tokenizer.decode(tokens, skip_special_tokens=True).strip(),
                finished=any(token in self._stop_tokens for token in tokens),
            )
            for tokens in sequences[:, inputs["input_ids"].shape[1] :].tolist()
        ]

    def _generate(self, inputs: _Inputs, **options: Any) -> Any:
        return self._model.generate(
            **inputs,
            **options,
            num_beams=1,
            use_cache=True,
            eos_token_id=self._stop_tokens,
            pad_token_id=self._processor.tokenizer.pad_token_id,
            return_dict_in_generate=True,
        )


def model_folder(config: CaptionConfig) -> Path:
    if config.model is None or config.device == "auto":
        raise ValueError("the caption config must go through choice.resolve first")
    return model_files.locate(config.model, config.revision)


def fast_dtype(device: str) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it; emulated, it is slower than float32."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.bfloat16 if native else torch.float32


def load_processor(folder: Path, name: str) -> Any:
    """The model's tokenizer and image processor, set up for batches of whole frames."""
    with _loading(name):
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise ValueError(f"{config.model_type} is not a vision-language model")
        processor: Any = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        if not hasattr(processor, "image_processor") or not processor.chat_template:
            raise ValueError("it has no image processor or no chat template")
    processor.tokenizer.padding_side = "left"
    processor.tokenizer.pad_token = processor.tokenizer.pad_token or processor.tokenizer.eos_token
    images = processor.image_processor
    if getattr(images, "do_image_splitting", False):
        # Otherwise each frame is enlarged and cut into as many as 17 tiles.
        images.do_image_splitting = False
        images.size = getattr(images, "max_image_size", images.size)
    return processor


def _text_only(inputs: _Inputs) -> _Inputs:
    """The inputs that have an entry for each token."""
    per_token = ("input_ids", "attention_mask")
    return {name: value for name, value in inputs.items() if name in per_token or name.endswith("token_type_ids")}


def _first_tokens(inputs: _Inputs, count: int) -> _Inputs:
    return inputs | {name: value[:, :count] for name, value in _text_only(inputs).items()}


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with _quiet():
            yield
    except (ImportError, OSError, ValueError, SafetensorError) as error:
        fix = (
            "Run `pip install 'rushes[captions]'` and install what is named above."
            if isinstance(error, ImportError)
            else "Set caption.model to an intact vision-language chat model that transformers runs without remote code."
        )
        raise SetupError(f"Cannot load the caption model {name}: {' '.join(str(error).split())}\n{fix}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    log: Any = transformers.logging
    verbosity, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if had_bars:
            log.enable_progress_bar()
