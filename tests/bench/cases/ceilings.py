"""What the device and the link can do at best."""

from collections.abc import Iterator

from rig import Bench, Case, Ceiling, Row

MATRIX = 8192 * 8192 * 4
FRAME = 3840 * 2160 * 2


def measure(bench: Bench, ceiling: Ceiling, size: int) -> Iterator[Row]:
    """One ceiling alone."""
    yield Row(bench.gpu().ceiling(ceiling, size))


def cases() -> Iterator[Case]:
    """The ceilings at the sizes that most cases have."""
    yield Case("device copy, 8192² float32", measure, Ceiling.DEVICE_COPY, MATRIX)
    yield Case("CUB sum, 8192² uint32", measure, Ceiling.CUB_SUM, MATRIX)
    yield Case("pinned upload, 3840×2160 GRAY16", measure, Ceiling.PINNED_UPLOAD, FRAME)
    yield Case("pinned upload and download at once, the same", measure, Ceiling.TWO_WAY, FRAME)
    yield Case("pageable upload, the same", measure, Ceiling.PAGEABLE_UPLOAD, FRAME)
