"""What the page sends. Nothing is taken from it but through these checks."""

import json
import sys
from collections.abc import Collection
from typing import Any, TypeVar

Choice = TypeVar("Choice")
LARGEST_INDEX = 2**53


class Refusal(ValueError):
    """Its text is for the person at the page."""


class Request:
    """A JSON object."""

    def __init__(self, members: object) -> None:
        if not isinstance(members, dict):
            raise Refusal("A request must be a JSON object.")
        self._members: dict[str, Any] = members

    @classmethod
    def parse(cls, body: bytes) -> "Request":
        try:
            members = json.loads(body)
        except (ValueError, RecursionError):
            members = None
        return cls(members)

    def has(self, name: str) -> bool:
        return self._members.get(name) is not None

    def part(self, name: str) -> "Request":
        return Request(self._members.get(name))

    def text(self, name: str) -> str:
        if not isinstance(value := self._members.get(name), str):
            raise Refusal(f"{name} must be text.")
        return value

    def choice(self, name: str, choices: Collection[Choice]) -> Choice:
        value = self._members.get(name)
        for each in choices:
            if value == each:
                return each
        raise Refusal(f"{name} must be one of: {', '.join(map(str, choices))}.")

    def choices(self, name: str, choices: Collection[str], most: int) -> list[str]:
        values = self._members.get(name)
        if not isinstance(values, list) or len(values) > most:
            raise Refusal(f"{name} must be a list of at most {most}.")
        return [Request({name: value}).choice(name, choices) for value in values]

    def number(
        self, name: str, low: float = -sys.float_info.max, high: float = sys.float_info.max
    ) -> float:
        value: Any = self._members.get(name)
        if type(value) not in (int, float) or not low <= value <= high:
            raise Refusal(f"{name} must be a number from {low:.10g} to {high:.10g}.")
        return float(value)

    def whole(self, name: str, low: int = 0, high: int = LARGEST_INDEX) -> int:
        value = self._members.get(name)
        if type(value) is not int or not low <= value <= high:
            raise Refusal(f"{name} must be a whole number from {low} to {high}.")
        return value

    def wholes(self, name: str, count: int, low: int, high: int = LARGEST_INDEX) -> list[int]:
        values = self._members.get(name)
        if not isinstance(values, list) or len(values) != count:
            raise Refusal(f"{name} must be a list of {count} numbers.")
        return [Request({name: value}).whole(name, low, high) for value in values]
