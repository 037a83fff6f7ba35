"""An element that stops shuts its source pad a moment before its sink pad."""

import numpy as np
import pytest

from support import Pipeline
from support.native import call


@pytest.mark.parametrize(
    "element",
    ["cudareduce", "cudatranspose", "metricsenc", "metricsgate field=sum", "matrixview"],
)
def test_an_event_in_that_moment_is_no_error_upstream(element):
    frame = np.ones((8, 8), np.uint8)
    with Pipeline.around(f"cudareduce frames-in-flight=1 ! {element} name=e") as pipeline:
        pipeline.push(frame)
        pipeline.pull()
        assert call("gst_pad_set_active", "i:pi", pipeline.pad("e", "src"), 0)
        pipeline.send_tags("title=late")
        pipeline.push(frame)
        assert pipeline.try_pull(0.3) is None
        assert not pipeline.messages_of("error")
