"""Type stubs for `unreal`, made from the package `unreal-stub` (a dump of the editor's own API) and our additions."""

import re
from importlib.metadata import distribution
from pathlib import Path

ADDITIONS = Path(__file__).with_name("movie_render_queue.pyi")


def installed_dump():
    """The package's text. It is never imported: it is not valid Python, and does nothing."""
    return Path(distribution("unreal-stub").locate_file("unreal/unreal.py")).read_text(encoding="utf-8-sig")


def dumped_classes(dump):
    """The text of each class by name, under "" what precedes them. Functions come with the class before them."""
    head, *pieces = re.split(r"^(?=class \w+[(:])", dump, flags=re.MULTILINE)
    return {"": head} | {re.match(r"class (\w+)", piece)[1]: piece for piece in pieces}


def repaired_stub(dump, scripts):
    """Only the classes that `scripts` could name or touch a member of keep their members, which makes mypy quick."""
    words = set(re.findall(r"\w+", scripts))
    additions = ADDITIONS.read_text(encoding="utf-8")
    texts = dumped_classes(re.sub(r'^ +r""".*?"""\n', "", dump, flags=re.MULTILINE | re.DOTALL))
    functions = "".join(re.findall(r"^def .*\n", dump, flags=re.MULTILINE)).replace(":\n", ": ...\n")
    ours = dumped_classes(additions)

    wanted, kept = words | set(re.findall(r"\w+", additions)), {}
    wanted |= _types_named(functions, words)
    while names := (wanted & texts.keys()) - kept.keys() - ours.keys():
        for name in sorted(names):
            kept[name] = re.split(r"^def ", texts[name], flags=re.MULTILINE)[0]
            wanted |= set(re.findall(r"\w+", kept[name].partition("\n")[0])) | _types_named(kept[name], words)
    bodies = "".join(text.replace(":\n", ":\n    ...\n", 1) for text in kept.values())
    stub = texts[""] + bodies + functions
    # The editor converts a Python class to a Class, and a str to a Name or a list to an Array, wherever it takes one.
    stub = re.sub(r"(?<=\w): Class\b", ": Union[Class, type]", stub)
    stub = re.sub(r"(?<=\w): Name\b", ": Union[Name, str]", stub)
    stub = re.sub(r"(?<=\w): Array\[", ": Iterable[", stub)
    return f"# mypy: ignore-errors\n{stub}\n{additions}"


def _types_named(text, members):
    """Every word in the signatures of those functions in `text` that are among `members`."""
    signatures = re.findall(r"^ *def (\w+)(\(.*)", text, flags=re.MULTILINE)
    return {
        word for name, rest in signatures if name in members or name == "__init__" for word in re.findall(r"\w+", rest)
    }
