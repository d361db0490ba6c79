"""Times as annotations and spreadsheets write them."""

import re
from datetime import time, timedelta


def seconds_of(value: object) -> float:
    """From seconds, `MM:SS` or `HH:MM:SS`, with a decimal point or comma."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    text = (value.isoformat() if isinstance(value, time) else str(value)).strip()
    if not re.fullmatch(r"(\d{1,6}:([0-5]?\d:)?[0-5]?\d|\d{1,9})([.,]\d*)?(e-\d+)?|[.,]\d+", text):
        raise ValueError(f"{text!r} is not a time; write seconds, MM:SS or HH:MM:SS")
    parts = reversed(text.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**place for place, part in enumerate(parts))
