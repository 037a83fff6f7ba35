"""cudatranspose, against NumPy and videoflip."""

import ctypes as c

import numpy as np
import pytest

from support import (
    SINK,
    SOURCE,
    Buffer,
    Pipeline,
    PipelineError,
    Roi,
    gst_launch,
    process,
    run,
    video_caps,
)
from support.expected import TYPES, launch_text
from support.layouts import (
    HEIGHT,
    LAYOUTS,
    WIDTH,
    Picture,
    cases,
    ceiling,
    video_info,
)
from support.native import call
from support.turns import TURNS

SWAPPING = ("90r", "90l", "ul-lr", "ur-ll")
TAGS = {
    "rotate-0": "identity",
    "rotate-90": "90r",
    "rotate-180": "180",
    "rotate-270": "90l",
    "flip-rotate-0": "horiz",
    "flip-rotate-90": "ur-ll",
    "flip-rotate-180": "vert",
    "flip-rotate-270": "ul-lr",
}


@pytest.fixture
def element(backend):
    def text(direction=None, **properties):
        chosen = {"video_direction": direction} if direction else {}
        return launch_text("cudatranspose", backend, name="e", **chosen, **properties)

    return text


def noise(height, width, dtype="uint8"):
    cells = np.random.default_rng([height, width]).bytes(height * width * np.dtype(dtype).itemsize)
    return np.frombuffer(cells, dtype).reshape(height, width)


def assert_same(frame, expected, context=""):
    assert (frame.array.shape, frame.array.dtype) == (expected.shape, expected.dtype), context
    assert frame.array.tobytes() == expected.tobytes(), context


def turn_each_way(pipeline, item, directions=TURNS):
    """Changes the direction while playing, and yields each with its frame."""
    for direction in directions:
        pipeline.set("e", video_direction=direction)
        pipeline.push(item)
        yield direction, pipeline.pull()


def directions_of(layout):
    return [name for name in TURNS if name not in SWAPPING or len(set(layout.chroma)) == 1]


def planes_of(frame, layout, width, height):
    """The samples of each plane, without the padding of its rows."""
    dtype = np.dtype(layout.dtype)
    offsets, strides = frame.offsets, frame.strides
    if not strides and frame.caps.name == "video/x-raw":
        info = video_info(frame.caps["format"], width, height)
        offsets, strides = info.offsets, info.strides
    elif not strides:
        offsets, strides = [0], [len(frame.data) // height]
    like = Picture(layout, width, height).planes
    shapes = [(len(plane), plane.shape[1] // dtype.itemsize) for plane in like]
    return [
        np.ndarray(shape, dtype, frame.data, offset, (stride, dtype.itemsize))
        for shape, offset, stride in zip(shapes, offsets, strides)
    ]


def components_of(frame, layout, width, height):
    found = {}
    for cell, plane in zip(layout.planes, planes_of(frame, layout, width, height)):
        for name in set(cell):
            samples = plane[:, cell.index(name) :: len(cell) // cell.count(name)]
            found[name] = samples[:, : ceiling(width, layout.sampling(name)[0])]
    return {name: part >> layout.shift for name, part in found.items()} if layout.shift else found


def size_after(direction, width, height):
    return (height, width) if direction in SWAPPING else (width, height)


def test_the_default_is_the_transpose(element):
    frames = [noise(5, 7, name) for name in TYPES]
    for frame, sent in zip(process(element(), frames), frames, strict=True):
        assert_same(frame, sent.T)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "uint64"])
def test_shapes_around_the_edges_of_tiles(element, dtype):
    shapes = [(1, 1), (1, 300), (300, 1), (3, 5000), (5000, 3), (16, 17), (128, 256), (129, 255)]
    with Pipeline.around(element()) as pipeline:
        for sent in (noise(*shape, dtype) for shape in shapes):
            for direction, frame in turn_each_way(pipeline, sent):
                assert_same(frame, TURNS[direction](sent), f"{direction} of {sent.shape}")


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_format_at_odd_sizes_and_strides(element, name):
    layout, buffers = LAYOUTS[name], list(cases(name))
    with Pipeline.around(element("identity")) as pipeline:
        for direction in directions_of(layout):
            pipeline.set("e", video_direction=direction)
            for case, (buffer, picture, x, y) in enumerate(buffers):
                pipeline.push(buffer)
                found = components_of(
                    pipeline.pull(), layout, *size_after(direction, WIDTH, HEIGHT)
                )
                for part in layout.components:
                    expected = TURNS[direction](picture.component(part, x, y))
                    assert np.array_equal(found[part], expected), f"{direction} {case} {part}"


@pytest.mark.parametrize("name", ["YUY2", "UYVY"])
def test_an_even_crop_of_packed_pairs_in_mid_cell(element, name):
    layout, caps = LAYOUTS[name], video_caps(name, 4, 2)
    picture = Picture(layout, 8, 2)
    buffer = Buffer(picture.planes[0], caps, strides=[16], size=(8, 2), crop=(1, 0, 4, 2))
    with Pipeline.around(element("vert")) as pipeline:
        for direction, frame in turn_each_way(pipeline, buffer, ["vert", "horiz"]):
            found = components_of(frame, layout, 4, 2)
            # A cell has the chroma of its first pixel.
            chroma = TURNS[direction](picture.values["U"].repeat(2, axis=1)[:, 1:5])[:, ::2]
            assert np.array_equal(found["Y"], TURNS[direction](picture.values["Y"][:, 1:5]))
            assert np.array_equal(found["U"], chroma)


VIDEOFLIP_FORMATS = [
    "GRAY8",
    "GRAY16_LE",
    "GRAY16_BE",
    "I420",
    "YV12",
    "NV12",
    "NV21",
    "Y444",
    "I420_10LE",
    "I420_12BE",
    "Y444_10LE",
    "I422_10LE",
    "YUY2",
    "UYVY",
    "YVYU",
    "RGB",
    "BGR",
    "RGBA",
    "BGRA",
    "ARGB",
    "ABGR",
    "RGBx",
    "xBGR",
    "AYUV",
]


@pytest.mark.parametrize("name", VIDEOFLIP_FORMATS)
def test_every_byte_equals_videoflips(element, name):
    layout = LAYOUTS[name]
    # At an odd width, videoflip's identity leaves the last V of packed 4:2:2 unwritten.
    directions = [each for each in directions_of(layout) if each != "identity"]
    for width, height in ((40, 24), (37, 11)):
        info = video_info(name, width, height)
        data = Picture(layout, width, height).lay_out(info.offsets, info.strides, info.size)
        buffer = Buffer(data, video_caps(name, width, height))
        with Pipeline.around(element("identity")) as pipeline:
            for direction, ours in turn_each_way(pipeline, buffer, directions):
                [theirs] = process(f"videoflip video-direction={direction}", [buffer])
                size = size_after(direction, width, height)
                assert (ours.caps["width"], ours.caps["height"]) == size
                a, b = (components_of(frame, layout, *size) for frame in (ours, theirs))
                for part in a:
                    assert np.array_equal(a[part], b[part]), (direction, size, part)


def test_frames_in_flight_keep_the_direction_of_their_caps(element):
    sent = noise(33, 70, "uint16")
    with Pipeline.around(element(frames_in_flight=4)) as pipeline:
        for index in range(200):
            pipeline.push(sent)
            pipeline.set("e", video_direction=("ul-lr", "horiz")[index % 2])
            pipeline.try_pull()
        pipeline.finish()
    assert len(pipeline.frames) == 200
    for frame in pipeline.frames:
        assert_same(frame, sent.T if frame.caps["width"] == 33 else sent[:, ::-1])


def test_custom_is_refused(element):
    with pytest.raises(PipelineError, match="no custom video-direction"):
        process(element("custom"), [np.ones((2, 2))])


@pytest.mark.parametrize("slip", ["custom", "90r"])
def test_a_direction_that_cannot_be_taken_while_playing_changes_nothing(element, slip):
    frame = Buffer(bytes(range(16)), video_caps("YUY2", 4, 2))
    with Pipeline.around(element("vert")) as pipeline:
        for direction in ("vert", slip):
            pipeline.set("e", video_direction=direction)
            pipeline.push(frame)
            assert pipeline.pull().data == bytes([*range(8, 16), *range(8)])
        assert pipeline.get("e", "video-direction") == "vert"
        assert len(pipeline.messages_of("warning")) == 1


def test_it_implements_the_interface(element):
    with Pipeline.around(element(), state="null") as pipeline:
        interface = call("gst_video_direction_get_type", "z:")
        assert call("g_type_check_instance_is_a", "i:pz", pipeline.element("e"), interface)
        assert pipeline.get("e", "video-direction") == "ul-lr"


def orientation_at(pipeline, element, pad):
    tag_event = 80 << 8 | 0b11110
    event = call("gst_pad_get_sticky_event", "p:puu", pipeline.pad(element, pad), tag_event, 0)
    tags, text = c.c_void_p(), c.c_char_p()
    call("gst_event_parse_tag", "v:pp", event, c.byref(tags))
    call("gst_tag_list_peek_string_index", "i:psup", tags, "image-orientation", 0, c.byref(text))
    call("gst_mini_object_unref", "v:p", event)
    return text.value.decode()


def test_auto_follows_the_tag_and_then_calls_the_frames_upright(element):
    sent = noise(3, 8)
    with Pipeline.around(element("auto")) as pipeline:
        pipeline.push(sent)
        assert_same(pipeline.pull(), sent)
        for tag, direction in TAGS.items():
            pipeline.send_tags(f"image-orientation={tag}")
            pipeline.push(sent)
            assert_same(pipeline.pull(), TURNS[direction](sent), tag)
            assert orientation_at(pipeline, "e", "src") == "rotate-0"
        pipeline.flush()
        pipeline.push(sent)
        assert_same(pipeline.pull(), sent.T)


def test_a_stream_tag_outranks_a_global_one(element):
    sent = noise(3, 8)
    with Pipeline.around(element("auto")) as pipeline:
        pipeline.send_tags("image-orientation=rotate-180")
        tags = call("gst_tag_list_new_from_string", "p:s", "taglist,image-orientation=rotate-90")
        call("gst_tag_list_set_scope", "v:pi", tags, 1)
        pipeline.send(call("gst_event_new_tag", "p:p", tags))
        pipeline.push(sent)
        assert_same(pipeline.pull(), np.rot90(sent, 2))
        pipeline.send_tags("title=untitled")
        pipeline.push(sent)
        assert_same(pipeline.pull(), np.rot90(sent, -1))


def test_a_fixed_direction_leaves_the_tag_alone(element):
    sent = noise(3, 8)
    with Pipeline.around(element("horiz")) as pipeline:
        pipeline.send_tags("image-orientation=rotate-90")
        pipeline.push(sent)
        assert_same(pipeline.pull(), np.fliplr(sent))
        assert orientation_at(pipeline, "e", "src") == "rotate-90"


@pytest.mark.parametrize(
    ("direction", "given", "expected"),
    [
        ("ul-lr", "width=720,height=576,pixel-aspect-ratio=16/15", {"pixel-aspect-ratio": "15/16"}),
        ("180", "width=720,height=576,pixel-aspect-ratio=16/15", {"pixel-aspect-ratio": "16/15"}),
        ("ul-lr", "width=8,height=6,chroma-site=mpeg2", {"chroma-site": "v-cosited"}),
        ("90r", "width=8,height=6,chroma-site=v-cosited", {"chroma-site": "jpeg"}),
        ("vert", "width=8,height=6,chroma-site=mpeg2", {"chroma-site": "mpeg2"}),
        ("horiz", "width=8,height=6,chroma-site=mpeg2", {"chroma-site": "jpeg"}),
        ("horiz", "width=7,height=6,chroma-site=mpeg2", {"chroma-site": "mpeg2"}),
        ("ul-lr", "width=640,height=480", {"colorimetry": "bt601", "chroma-site": "jpeg"}),
        ("90l", "width=8,height=6,interlace-mode=interleaved", {"interlace-mode": "progressive"}),
        (
            "vert",
            "width=8,height=6,interlace-mode=interleaved,field-order=top-field-first",
            {"interlace-mode": "interleaved", "field-order": "bottom-field-first"},
        ),
    ],
)
def test_caps_follow_the_pixels(element, direction, given, expected):
    caps = f"video/x-raw,format=I420,framerate=25/1,{given}"
    size = {key: int(value) for key, value in (each.split("=") for each in given.split(",")[:2])}
    chroma_rows = 2 * ceiling(size["height"], 4) if "interleaved" in given else size["height"] // 2
    luma = 4 * ceiling(size["width"], 4) * size["height"]
    data = bytes(luma + 8 * ceiling(size["width"], 8) * chroma_rows)
    [frame] = process(element(direction), [data], caps)
    assert (frame.caps["width"], frame.caps["height"]) == size_after(direction, **size)
    assert {field: frame.caps[field] for field in expected} == expected


@pytest.mark.parametrize("pattern", ["bggr", "gbrg", "grbg", "rggb"])
@pytest.mark.parametrize(("width", "height"), [(4, 6), (5, 6), (4, 7)])
def test_each_cell_of_a_mosaic_keeps_its_colour(element, pattern, width, height):
    colours = np.tile(np.frombuffer(pattern.encode(), np.uint8).reshape(2, 2), (4, 4))
    caps = f"video/x-bayer,format={pattern},width={width},height={height},framerate=0/1"
    with Pipeline.around(element()) as pipeline:
        buffer = Buffer(colours[:height, : ceiling(width, 4) * 4], caps)
        for direction, frame in turn_each_way(pipeline, buffer):
            rows = np.frombuffer(frame.data, np.uint8).reshape(frame.caps["height"], -1)
            assert rows[:2, :2].tobytes().decode() == frame.caps["format"], direction


def test_a_tensor_keeps_its_rank(element):
    caps = "other/tensors,format=static,num_tensors=1,framerate=0/1,types=uint8"
    [frame] = process(element(), [noise(3, 5)], f"{caps},dimensions=(string)1:5:3:1")
    assert frame.caps["dimensions"] == "1:3:5:1"


def test_a_size_asked_for_downstream_reaches_the_source(element):
    wanted = "video/x-raw,format=GRAY8,width=30,height=50,pixel-aspect-ratio=2/1"
    [frame] = run(f"videotestsrc num-buffers=1 ! {element()} ! {wanted} ! {SINK}").frames
    assert frame.array.shape == (50, 30)


def test_subsampling_along_one_axis_is_not_offered_for_a_swap(element):
    source = "videotestsrc num-buffers=1 ! video/x-raw,format=YUY2"
    [frame] = run(f"{source} ! videoconvert ! {element()} ! {SINK}").frames
    assert len(set(LAYOUTS[frame.caps["format"]].chroma)) == 1
    assert gst_launch(f"{source} ! {element()} ! fakesink", check=False).returncode != 0


@pytest.mark.parametrize("in_place", [False, True])
def test_regions_and_times_follow_the_pixels(element, in_place):
    sent = np.zeros((12, 12 if in_place else 20), np.uint8)
    sent[2:5, 6:11] = 1
    sent[9:, 1:3] = 2
    rois = [Roi("inside", 1, 6, 2, 5, 3), Roi("past-the-edge", 2, 1, 9, 2, 100)]
    buffer = Buffer(sent, video_caps("GRAY8", *sent.shape[::-1]), pts=7, duration=9, rois=rois)
    with Pipeline.around(element(in_place=in_place)) as pipeline:
        for direction, frame in turn_each_way(pipeline, buffer):
            assert (frame.pts, frame.duration, len(frame.rois)) == (7, 9, 2)
            for _, number, x, y, width, height in frame.rois:
                covered = np.zeros_like(frame.array, bool)
                covered[y : y + height, x : x + width] = True
                assert np.array_equal(covered, frame.array == number), direction


def test_a_pointer_goes_back_to_the_pixel_under_it(element):
    sent, seen = np.arange(24, dtype=np.uint8).reshape(4, 6), []

    @c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
    def note(_pad, info, _data):
        x, y = c.c_double(), c.c_double()
        event = call("gst_pad_probe_info_get_event", "p:p", info)
        if call("gst_navigation_event_get_coordinates", "i:ppp", event, c.byref(x), c.byref(y)):
            seen.append(sent[int(y.value), int(x.value)])
        return 1

    with Pipeline.around(element()) as pipeline:
        upstream_events = 1 << 7
        pad = pipeline.pad("e", "sink")
        for direction, frame in turn_each_way(pipeline, sent):
            probe = call("gst_pad_add_probe", "Q:puppp", pad, upstream_events, note, None, None)
            event = call("gst_navigation_event_new_mouse_move", "p:ddu", 2.5, 0.5, 0)
            pipeline.send(event, "e", "src")
            call("gst_pad_remove_probe", "v:pQ", pad, probe)
            assert seen.pop() == frame.array[0, 2], direction


@pytest.mark.parametrize(
    ("side", "dtype"), [(547, "int32"), (1, "uint8"), (257, "uint8"), (192, "int16"), (65, "f8")]
)
def test_a_square_frame_turns_in_place(element, side, dtype):
    sent = noise(side, side, dtype)
    with Pipeline.around(element(in_place=True)) as pipeline:
        came, went = (pipeline.watch_memory("e", pad) for pad in ("sink", "src"))
        for direction, frame in turn_each_way(pipeline, sent):
            assert_same(frame, TURNS[direction](sent), direction)
        assert came == went
        assert not pipeline.messages_of("warning")


@pytest.mark.parametrize("name", ["I420", "NV12", "RGB", "BGRA", "P010_10LE"])
def test_colour_frames_turn_in_place(element, name):
    source = f"videotestsrc num-buffers=2 pattern=colors ! {video_caps(name, 75, 75)}"
    for direction in ("90r", "ur-ll", "180"):
        rewritten, copied = (
            run(f"{source} ! {element(direction, in_place=flag)} ! {SINK}")
            for flag in (True, False)
        )
        assert not rewritten.messages_of("warning")
        a, b = (planes_of(each.frames[1], LAYOUTS[name], 75, 75) for each in (rewritten, copied))
        assert all(map(np.array_equal, a, b)), direction


def test_where_it_cannot_work_in_place_it_says_why_once_and_copies(element):
    sent = noise(5, 9)
    with Pipeline.around(element(in_place=True)) as pipeline:
        frames = dict(turn_each_way(pipeline, sent))
        [warning] = pipeline.messages_of("warning")
    assert "9x5" in warning.text
    assert "square" in warning.text
    for direction, frame in frames.items():
        assert_same(frame, TURNS[direction](sent))


def test_a_shared_frame_is_never_rewritten(element):
    sent = noise(16, 16)
    other = SINK.replace("name=sink", "name=other async=false")
    text = f"{SOURCE} ! tee name=t t. ! {other} t. ! {element(in_place=True)} ! {SINK} async=false"
    with Pipeline(text) as pipeline:
        pipeline.push(sent)
        assert_same(pipeline.pull(), sent.T)
        assert_same(pipeline.pull("other"), sent)
        assert "shared" in pipeline.messages_of("warning")[0].text


@pytest.mark.parametrize("threads", [1, 2, 5, 16])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float64"])
def test_the_pieces_of_any_number_of_threads_make_the_whole_frame(threads, dtype):
    frame = noise(1031, 2309, dtype)
    for direction in SWAPPING:
        text = launch_text("cudatranspose", "cpu", n_threads=threads, video_direction=direction)
        [turned] = process(text, [frame])
        assert_same(turned, TURNS[direction](frame), direction)
