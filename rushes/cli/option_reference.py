"""The option reference, from the config classes."""

import json

from rushes.schemas.config import ClipsConfig, PortraitConfig
from rushes.schemas.multicam_config import MulticamConfig
from rushes.schemas.section import Section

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


def option_reference() -> str:
    clips, portrait = dict(ClipsConfig()), dict(PortraitConfig())
    lines = [INTRODUCTION]
    for section, values in portrait.items():
        lines += _table(section, "" if section in clips else " (portraits only)", values, clips.get(section))
    shared = [section for section, values in MulticamConfig() if values == portrait.get(section)]
    lines.append(
        f"# Options of `multicam`\n\nIt shares {' and '.join(f'`{name}`' for name in shared)} with the above.\n"
    )
    for section, values in MulticamConfig():
        if section not in shared:
            lines += _table(section, " (multicam)", values)
    return "\n".join(lines)


def _table(section: str, scope: str, values: Section, for_clips: Section | None = None) -> list[str]:
    lines = [f"## {section}{scope}\n", "| Option | Default | Meaning |", "|---|---|---|"]
    for key, field in type(values).model_fields.items():
        default = _shown(getattr(values, key))
        if for_clips and _shown(getattr(for_clips, key)) != default:
            default += f"; for `clips`, {_shown(getattr(for_clips, key))}"
        lines.append(f"| `{section}.{key}` | {default} | {field.description} |")
    return [*lines, ""]


def _shown(value: object) -> str:
    return "unset" if value is None else f"`{value if isinstance(value, str) else json.dumps(value)}`"
