"""The option reference, from the config classes."""

import json

from rushes.schemas.config import ClipsConfig, PortraitConfig

INTRODUCTION = """# Options

Give an option as `--set section.key=value`, or in the YAML file of `--config`; `--set` wins.

```yaml
video:
  crf: 18
caption:
  backend: none
```

`rushes options` prints this page.
"""


def option_reference() -> str:
    clips = ClipsConfig().model_dump()
    lines = [INTRODUCTION]
    for section, values in PortraitConfig():
        lines += [f"## {section}{'' if section in clips else ' (portraits only)'}\n"]
        lines += ["| Option | Default | Meaning |", "|---|---|---|"]
        for key, field in type(values).model_fields.items():
            default = _shown(getattr(values, key))
            if section in clips and _shown(clips[section][key]) != default:
                default += f"; for `clips`, {_shown(clips[section][key])}"
            lines.append(f"| `{section}.{key}` | {default} | {field.description} |")
        lines.append("")
    return "\n".join(lines)


def _shown(value: object) -> str:
    return "unset" if value is None else f"`{value if isinstance(value, str) else json.dumps(value)}`"
