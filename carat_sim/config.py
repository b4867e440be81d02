"""The settings of a run. Each part of the simulator declares its own, as `Setting` values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from carat_sim.errors import UsageError

_MOST_LISTED = 80  # only the settings are more
_SIZE = re.compile(r"(0x[0-9a-f]+|\d{1,20}(?:\.\d+)?) ?(?:([kmgt])i?)?b?")


@dataclass(frozen=True, kw_only=True)
class Config:
    """Everything but the program and its input that decides what a run does."""

    backend: str = "carat"
    memory: int | str = "256M"
    move_every: int | None = None
    move_unit: str = "page"
    move_policy: str = "random"
    seed: int = 0
    max_steps: int | None = None
    mount: Path | str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)


# The fields of a `Config` that can be given as if they were settings.
RUN_OPTIONS: dict[str, type] = {
    "memory": str, "move_every": int, "move_unit": str, "move_policy": str, "seed": int,
}  # fmt: skip


def as_option(key: str) -> str:
    return key.lower().replace("-", "_")


def with_choices(config: Config, choices: Mapping[str, str]) -> Config:
    for key, value in choices.items():
        if (option := as_option(key)) not in RUN_OPTIONS:
            config = replace(config, settings={**config.settings, key: value})
        elif RUN_OPTIONS[option] is int and not value.isdecimal():
            raise UsageError(f"{option} must be a whole number, not '{value}'")
        else:
            config = replace(config, **{option: RUN_OPTIONS[option](value)})
    return config


def parse_size(text: str | int) -> int:
    """Bytes, from a size as people type it: `64M`, `64MB`, `64MiB`, `64m`, `0x4000000`."""
    found = _SIZE.fullmatch(str(text).strip().lower())
    if not found:
        raise UsageError(f"'{text}' is not a size; write it like 4096, 64K, 256M or 32G")
    number = int(found[1], 16) if "x" in found[1] else float(found[1])
    return int(number * (1 << 10 * " kmgt".index(found[2] or " ")))


def format_size(size: int) -> str:
    for unit, shift in (("G", 30), ("M", 20), ("K", 10)):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return f"{size}B"


def choose(what: str, value: str, valid: Iterable[str]) -> str:
    """Return the valid spelling of `value`, or refuse it with the nearest valid ones."""
    spellings = {each.lower(): each for each in valid}
    if value.lower() in spellings:
        return spellings[value.lower()]
    import difflib  # few runs need it

    near = difflib.get_close_matches(value.lower(), spellings)
    if not near and len(spellings) > _MOST_LISTED:
        raise UsageError(f"unknown {what} '{value}'; `carat-sim backends` lists them")
    hint = "did you mean" if near else "choose from"
    names = ", ".join(spellings[each] for each in near or spellings)
    raise UsageError(f"unknown {what} '{value}'; {hint}: {names}")


@dataclass(frozen=True)
class Setting:
    """One `--set` key. `kind` is choice, subset, size, count, `count or auto`, text or policy."""

    key: str
    default: str
    help: str
    kind: str = "choice"
    choices: tuple[str, ...] = ()
    minimum: int = 0

    def normalise(self, value: object) -> str:
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value).strip()
        if self.kind == "choice" or (self.kind == "policy" and ":" not in text):
            return choose(f"{self.key} value", text, self.choices)
        if self.kind == "subset":
            valid = ("all", "none", *self.choices)
            named = {choose(f"{self.key} value", each.strip(), valid) for each in text.split(",")}
            return ",".join(each for each in self.choices if named & {each, "all"})
        if self.kind in ("text", "policy"):
            return text
        if self.kind == "count or auto" and text.lower() == "auto":
            return "auto"
        if self.kind.startswith("count") and not re.fullmatch(r"\d{1,20}", text):
            raise UsageError(f"{self.key} must be a whole number, not '{text}'")
        number = parse_size(text) if self.kind == "size" else int(text)
        if number < self.minimum:
            raise UsageError(f"{self.key} must be at least {self.minimum}, not {text}")
        return str(number)


class Settings:
    """Checked values for every declared setting."""

    def __init__(self, declared: Iterable[Setting], given: Mapping[str, object]) -> None:
        known = {setting.key: setting for setting in declared}
        patterns = [known.pop(key) for key in list(known) if "*" in key]
        # A key such as `a.*.b` stands for one setting for each name that is used.
        for prefix in dict.fromkeys(each.key.partition("*")[0] for each in patterns):
            uses = (re.match(rf"{prefix}([\w-]+)\.", e.strip().lower(), re.ASCII) for e in given)
            for name in dict.fromkeys(each[1] for each in uses if each):
                for each in (each for each in patterns if each.key.startswith(prefix)):
                    full = each.key.replace("*", name)
                    known[full] = replace(each, key=full)
        self.declared = known
        self._values = {key: each.normalise(each.default) for key, each in known.items()}
        self._empty = {key: "none" if each.kind == "subset" else "" for key, each in known.items()}
        for key, value in given.items():
            setting = known.get(key) or known[choose("setting", key.strip(), known)]
            self._values[setting.key] = setting.normalise(value)

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def written(self) -> dict[str, str]:
        """Every setting, as it would be given."""
        return {key: value or self._empty[key] for key, value in self._values.items()}

    def names(self, prefix: str) -> list[str]:
        """What has been put in place of the star of `prefix.*`."""
        rests = (
            key.removeprefix(f"{prefix}.") for key in self._values if key.startswith(f"{prefix}.")
        )
        return list(dict.fromkeys(rest.partition(".")[0] for rest in rests))

    def number(self, key: str) -> int:
        return int(self._values[key])

    def optional(self, key: str) -> int | None:
        return None if self._values[key] == "auto" else self.number(key)

    def subset(self, key: str) -> frozenset[str]:
        return frozenset(filter(None, self._values[key].split(",")))
