"""The frame that the tabs look at. Only such a frame is brought down from the GPU."""

import contextlib
from typing import Any

import numpy as np

import cudamatrix
from page import picture
from page.charts import FIELDS
from page.player import MEASURE
from page.request import Request

Settings = dict[str, Any]
NOT_OF_THE_ORIGIN = ("pts", "running_time", "element", "component")


def _figure(value: float | None) -> float | str | None:
    """Whole numbers go as text, since JavaScript would round those of 64 bits."""
    return str(value) if isinstance(value, int) else value


class Still:
    """One thread at a time may use it."""

    def __init__(self, measuring: Settings, validity: Settings) -> None:
        """The settings are for cudareduce; those of which cells are valid also for cudamap."""
        self._pipelines = contextlib.ExitStack()
        self._measure = self._pipelines.enter_context(
            cudamatrix.Pipeline(cudamatrix.Element("cudareduce", **measuring))
        )
        self._cells = self._pipelines.enter_context(
            cudamatrix.Pipeline(cudamatrix.Element("cudamap", backend="cpu", **validity))
        )
        self._key: object = None
        self._planes: list[np.ndarray] = []
        self.size: tuple[int, int] | None = None

    def close(self) -> None:
        self._pipelines.close()

    def take(self, frame: cudamatrix.Frame, key: object) -> None:
        if key == self._key:
            return
        self._key, self._planes = None, []  # so that the next ones can take their memory
        records = list(frame.table.of(MEASURE).records())
        self._is_rgb = records[0].get("component") == "R"
        self._planes = [self._plane(frame, each) for each in (range(3) if self._is_rgb else [-1])]
        self._frame, self._key, self._records = frame, key, records
        self._measured_again_with: str | None = None
        names = list(records[0])
        origin = (name for name in names[: names.index("region")] if name not in NOT_OF_THE_ORIGIN)
        self._origin = {name: str(records[0][name]) for name in origin}
        self.size = self._planes[0].shape[1], self._planes[0].shape[0]

    def _plane(self, frame: cudamatrix.Frame, component: int) -> np.ndarray:
        self._cells.set("cudamap", component=component)
        return np.asanyarray(self._cells.transform(frame))

    def measure_again(self, regions: str) -> None:
        """For the page alone: the table has each frame as it was measured when it passed."""
        if regions != self._measured_again_with:
            self._measure.set("cudareduce", regions=regions)
            self._records = list(self._measure(self._frame).records())
            self._measured_again_with = regions

    def answer(self, request: Request, ids: dict[str, int]) -> tuple[dict[str, Any], bytes]:
        """With a picture only where the tab does not have that very one."""
        height, width = self._planes[0].shape
        fields = [field for field in FIELDS if field in self._records[0]]
        answer: dict[str, Any] = {"fields": fields}
        answer["frame"] = {
            "width": width,
            "height": height,
            "type": self._planes[0].dtype.name,
            "is_rgb": self._is_rgb,
            "origin": self._origin,
            "records": [
                {
                    "id": ids[record["region"]],
                    "region": record["region"],
                    "component": record["component"] if self._is_rgb else None,
                    **{field: _figure(record[field]) for field in fields},
                }
                for record in self._records
                if record["region"] in ids
            ],
        }
        view, planes = picture.View.asked(request, width, height), self._planes
        if self._is_rgb and view.component:
            planes = [planes[picture.COMPONENTS.index(view.component)]]
        if request.has("pointer"):
            x, y = request.wholes("pointer", 2, -(2**53))
            if 0 <= x < width and 0 <= y < height:
                values = [picture.value_text(plane, x, y) for plane in planes]
                answer["pointer"] = {"x": x, "y": y, "values": values}
        key = repr((self._key, view))
        if request.has("seen") and request.text("seen") == key:
            return answer, b""
        drawn, levels = picture.draw(planes, view)
        return {**answer, "picture": {**drawn, "key": key}}, levels
