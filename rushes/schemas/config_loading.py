"""From a YAML file and `--set` assignments to a validated config."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from rushes.schemas.errors import UsageError
from rushes.schemas.section import Section

ConfigT = TypeVar("ConfigT", bound=Section)
MAX_CONFIG_BYTES = 1_000_000


def load_config(kind: type[ConfigT], file: Path | None = None, assignments: Sequence[str] = ()) -> ConfigT:
    """Defaults, overridden by the file, overridden by each `section.key=value`."""
    values = kind().model_dump()
    origins: dict[str, str] = {}
    settings = [(str(file), name, value) for name, value in _read_yaml(file).items()] if file else []
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment}: expected section.key=value")
        # The value stays text here and takes the option's type below, so a prompt is never parsed.
        settings.append(("--set", name.strip(), None if text == "null" else text))

    known = [f"{section}.{key}" for section, options in values.items() for key in options]
    for origin, name, value in settings:
        if name not in known:
            hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
            raise UsageError(f"{origin}: there is no option {name}.{hint} `rushes options` lists them.")
        section, key = name.split(".")
        values[section][key] = value
        origins[name] = f"{origin}: "
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = [(".".join(map(str, problem["loc"])), problem["msg"]) for problem in error.errors()]
        raise UsageError(
            "\n".join(
                f"{origins.get(name, '')}{name or 'config'}: {message.removeprefix('Value error, ')}"
                for name, message in problems
            )
        ) from None


def _read_yaml(file: Path) -> dict[str, Any]:
    """The file's settings, by dotted name."""
    import yaml

    try:
        if file.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"{file}: larger than the limit of {MAX_CONFIG_BYTES:,} bytes for a config")
        document = yaml.safe_load(file.read_bytes()) or {}
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{file}: cannot be read as YAML: {error}") from None
    if not isinstance(document, Mapping):
        raise UsageError(f"{file}: expected sections, such as `video:` with `width: 512` indented below it")
    settings = {}
    for section, options in document.items():
        if isinstance(options, Mapping):
            settings.update({f"{section}.{key}": value for key, value in options.items()})
        elif options is not None:
            settings[str(section)] = options
    return settings
