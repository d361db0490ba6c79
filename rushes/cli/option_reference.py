"""The option reference, from the config classes."""

import json

from rushes.schemas.config import ClipsConfig, PortraitConfig
from rushes.schemas.encode_config import EncodeConfig
from rushes.schemas.evaluation import EvaluateConfig
from rushes.schemas.generation_config import AnimateConfig, RecameraConfig
from rushes.schemas.multicam_config import MulticamConfig
from rushes.schemas.section import Section
from rushes.schemas.train_config import DepthDirectorConfig, VidsConfig

INTRODUCTION = """# Options

Give an option as `--set section.key=value`, or in the YAML file of `--config`; `--set` wins. `null` unsets one.

```yaml
video:
  crf: 18
caption:
  backend: none
```

`rushes options` prints this page.
"""
CONFIGS: dict[str, type[Section]] = {
    "portrait": PortraitConfig,
    "clips": ClipsConfig,
    "multicam": MulticamConfig,
    "encode": EncodeConfig,
    "train vids": VidsConfig,
    "train depthdirector": DepthDirectorConfig,
    "animate": AnimateConfig,
    "recamera": RecameraConfig,
    "evaluate": EvaluateConfig,
}


def option_reference() -> str:
    """Each option is described where it first occurs. Later commands give only the defaults that differ."""
    lines, described = [INTRODUCTION], dict[tuple[str, type], Section]()
    for command, kind in CONFIGS.items():
        shared, tables = [], []
        for section, values in kind():
            if (earlier := described.get((section, type(values)))) is None:
                described[section, type(values)] = values
                tables += _table(section, "" if kind is PortraitConfig else f" ({command})", values)
            else:
                changes = [f"`{key}` is {_shown(value)}" for key, value in values if value != getattr(earlier, key)]
                shared.append(f"`{section}`" + (f" (but {', '.join(changes)})" if changes else ""))
        lines += [f"# Options of `{command}`\n", *([f"As above: {', '.join(shared)}.\n"] if shared else []), *tables]
    return "\n".join(lines)


def _table(section: str, scope: str, values: Section) -> list[str]:
    lines = [f"## {section}{scope}\n", "| Option | Default | Meaning |", "|---|---|---|"]
    for key, field in type(values).model_fields.items():
        lines.append(f"| `{section}.{key}` | {_shown(getattr(values, key))} | {field.description} |")
    return [*lines, ""]


def _shown(value: object) -> str:
    return "unset" if value is None else f"`{value if isinstance(value, str) else json.dumps(value, default=str)}`"
