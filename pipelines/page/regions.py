"""The regions that are measured: rectangles and circles, each with an id that outlasts its name."""

import dataclasses
import itertools
import re
import unicodedata

from page.request import Refusal, Request

MOST_REGIONS = 24
LONGEST_NAME = 64
LONGEST_SIDE = 2**31 - 1
WHOLE_FRAME = 0  # the id of the region that there is without any other

Size = tuple[int, int]
Shape = dict[str, float]

_QUOTED = r'"(?:\\.|[^"\\])*"'
_REGION = re.compile(rf'\s*({_QUOTED}|[^",;=][^,;=]*?)\s*((?:,\s*\w+\s*=[^,;=]*)+),?\s*(?:;|\Z)')


def _shape(keys: Request, frame: Size) -> Shape:
    width, height = frame
    if keys.has("radius"):
        return {
            "cx": keys.number("cx", 0, width - 1),
            "cy": keys.number("cy", 0, height - 1),
            "radius": keys.number("radius", 0.5, 2 * (width + height)),
        }
    x, y = keys.whole("x", 0, width - 1), keys.whole("y", 0, height - 1)
    return {
        "x": x,
        "y": y,
        "width": keys.whole("width", 1, width - x),
        "height": keys.whole("height", 1, height - y),
    }


def _keys(pairs: str) -> Request | None:
    """None unless they are just those of a rectangle or a circle, with numbers."""
    found = re.findall(r",\s*(\w+)\s*=\s*(-?[0-9]+\.?[0-9]*)\s*(?=,|\Z)", pairs)
    names = sorted(name for name, _ in found)
    if len(names) != pairs.count("=") or names not in (
        ["height", "width", "x", "y"],
        ["cx", "cy", "radius"],
    ):
        return None
    return Request({name: float(text) if "." in text else int(text) for name, text in found})


@dataclasses.dataclass(frozen=True)
class Region:
    name: str
    shape: Shape
    former_name: str | None = None  # which the frames in flight still have

    @property
    def text(self) -> str:
        name = self.name
        if not re.fullmatch(r"[\w.+-]+", name):
            name = '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", name))
        pairs = (f"{key}={value}".removesuffix(".0") for key, value in self.shape.items())
        return ",".join([name, *pairs])


class Regions:
    def __init__(self, text: str = "") -> None:
        """From a text that `text` gave, or one like it."""
        self._all: dict[int, Region] = {}
        self._ids = itertools.count(WHOLE_FRAME + 1)
        while text.strip():
            if not (found := _REGION.match(text)) or not (keys := _keys(found[2])):
                raise Refusal(
                    "the page takes only NAME,x=,y=,width=,height= and NAME,cx=,cy=,radius=, "
                    f"separated by semicolons, and not: {text.strip()}"
                )
            name, text = found[1], text[found.end() :]
            if name.startswith('"'):
                name = re.sub(r'\\(["\\])', r"\1", name[1:-1])
            self.add(keys, (LONGEST_SIDE, LONGEST_SIDE), name)

    @property
    def text(self) -> str:
        """As cudareduce takes them."""
        return "; ".join(region.text for region in self._all.values())

    def described(self, id: int) -> dict[str, object]:
        return {"id": id, "name": self._all[id].name, **self._all[id].shape}

    def ids(self) -> list[int]:
        return list(self._all)

    def ids_by_name(self) -> dict[str, int]:
        """For the names in records."""
        regions = self._all.items()
        former = {each.former_name: id for id, each in regions if each.former_name}
        return former | {each.name: id for id, each in regions} or {"frame": WHOLE_FRAME}

    def add(self, keys: Request, frame: Size, name: str | None = None) -> int:
        if len(self._all) == MOST_REGIONS:
            raise Refusal(f"There can be {MOST_REGIONS} regions. Delete one first.")
        shape, id = _shape(keys, frame), next(self._ids)
        if name is None:
            names = (f"roi{number}" for number in itertools.count(id))
            name = next(each for each in names if each not in self.ids_by_name())
        self._all[id] = Region(self._checked(name, id), shape)
        return id

    def change(self, keys: Request, frame: Size) -> None:
        old = self._all.get(id := keys.whole("id"))
        if not old:
            raise Refusal("That region has been deleted, perhaps in another tab.")
        name, shape = self._checked(keys.text("name"), id), _shape(keys, frame)
        if shape.keys() != old.shape.keys():
            raise Refusal("A region keeps its shape. Draw a new one.")
        self._all[id] = Region(name, shape, old.former_name if name == old.name else old.name)

    def remove(self, keys: Request) -> None:
        self._all.pop(keys.whole("id"), None)

    def _checked(self, name: str, id: int) -> str:
        if not 1 <= len(name) <= LONGEST_NAME or name != name.strip():
            raise Refusal(f"A name has 1 to {LONGEST_NAME} characters, and no space at its ends.")
        if any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
            raise Refusal("A name cannot have control characters.")
        if any(region.name == name for other, region in self._all.items() if other != id):
            raise Refusal(f"There is already a region named {name}. Choose another name.")
        return name
