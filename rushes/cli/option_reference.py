"""The option reference, from the config classes."""

import json

from rushes.schemas.config import ClipsConfig, PortraitConfig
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
    lines.append("# Options of `train`\n")
    director = dict(DepthDirectorConfig())
    for section, values in VidsConfig():
        if section == "model":
            lines += _table(section, " (train vids)", values) + _table(
                section, " (train depthdirector)", director[section]
            )
        else:
            lines += _table(section, " (train)", values, director[section], "depthdirector")
    return "\n".join(lines)


def _table(section: str, scope: str, values: Section, other: Section | None = None, of: str = "clips") -> list[str]:
    lines = [f"## {section}{scope}\n", "| Option | Default | Meaning |", "|---|---|---|"]
    for key, field in type(values).model_fields.items():
        default = _shown(getattr(values, key))
        if other and _shown(getattr(other, key)) != default:
            default += f"; for `{of}`, {_shown(getattr(other, key))}"
        lines.append(f"| `{section}.{key}` | {default} | {field.description} |")
    return [*lines, ""]


def _shown(value: object) -> str:
    return "unset" if value is None else f"`{value if isinstance(value, str) else json.dumps(value)}`"
