"""Pipelines from launch strings."""

import ctypes as c
import time
from typing import NamedTuple

from . import native
from .buffers import Buffer, Frame
from .native import call, take_string
from .values import Structure, get_property, set_property

SOURCE = "appsrc name=source format=time max-bytes=0"
SINK = "appsink name=sink sync=false wait-on-eos=false enable-last-sample=false"
TIMEOUT = 30.0

_STATES = {"null": 1, "ready": 2, "paused": 3, "playing": 4}
_FORMAT_TIME = 3
_POLL_NS = 2_000_000
_PROBE = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)


def quote(text):
    """A property's value as a launch string needs it."""
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


class Message(NamedTuple):
    type: str  # "element", "error", "warning", "eos", ...
    source: str | None
    structure: Structure | None = None  # of element and application messages
    text: str | None = None  # this and the rest: of errors, warnings and infos
    debug: str | None = None
    domain: str | None = None
    code: int | None = None


class PipelineError(Exception):
    """The first error on the bus. Its text is the main text; `message` has the rest."""

    def __init__(self, message):
        super().__init__(message.text)
        self.message = message


def _read_message(pointer):
    fields = native.GstMessage.from_address(pointer)
    kind = call("gst_message_type_get_name", "s:u", fields.type)
    source = fields.source and take_string(call("gst_object_get_name", "p:p", fields.source))
    if kind in ("element", "application"):
        return Message(kind, source, Structure(call("gst_message_get_structure", "p:p", pointer)))
    if kind not in ("error", "warning", "info"):
        return Message(kind, source)
    error, debug = c.POINTER(native.GError)(), c.c_void_p()
    call(f"gst_message_parse_{kind}", "v:ppp", pointer, c.byref(error), c.byref(debug))
    text, code = error[0].message.decode(), error[0].code
    domain = call("g_quark_to_string", "s:u", error[0].domain)
    call("g_error_free", "v:p", error)
    return Message(kind, source, None, text, take_string(debug.value), domain, code)


def _parse(description):
    error = c.POINTER(native.GError)()
    fatal_errors = 1
    pipeline = call(
        "gst_parse_launch_full", "p:spup", description, None, fatal_errors, c.byref(error)
    )
    if error:
        text = error[0].message.decode()
        call("g_error_free", "v:p", error)
        raise ValueError(f"{text}: {description}")
    return call("gst_object_ref_sink", "p:p", pipeline)


class Pipeline:
    """A context manager that plays on entry, or goes to `state`, and is stopped on exit.

    `frames` holds every frame pulled so far, and `messages` every message read so far.
    """

    def __init__(self, description, state="playing", timeout=TIMEOUT):
        self.pointer = _parse(description)
        self.timeout = timeout
        self.frames, self.messages = [], []
        self._first_state = state
        self._bus = call("gst_element_get_bus", "p:p", self.pointer)
        self._references = [self._bus, self.pointer]
        self._callbacks = []
        self._ended, self._error = False, None

    @classmethod
    def around(cls, elements, **options):
        """The elements between an appsrc named "source" and an appsink named "sink"."""
        return cls(f"{SOURCE} ! {elements} ! {SINK}", **options)

    def __enter__(self):
        self.set_state(self._first_state)
        return self

    def __exit__(self, *_):
        self.set_state("null")
        self._bus = None
        while self._references:
            call("gst_object_unref", "v:p", self._references.pop(0))

    def set_state(self, state):
        """Does not wait. False where the change failed at once."""
        if _STATES[state] <= _STATES["ready"]:
            self.read_bus()
            self._ended, self._error = False, None
        return call("gst_element_set_state", "i:pi", self.pointer, _STATES[state]) != 0

    def wait_state(self):
        """Waits for a change of state, or the preroll after a seek, to complete."""
        self._wait(
            lambda: call("gst_element_get_state", "i:pppQ", self.pointer, None, None, _POLL_NS) & 1,
            "a change of state",
        )

    def element(self, name):
        """A GstElement pointer that lasts as long as the pipeline."""
        element = self._find(name)
        assert element, f"no element named {name}"
        return element

    def pad(self, element, name):
        return self._keep(call("gst_element_get_static_pad", "p:ps", self.element(element), name))

    def get(self, element, name):
        return get_property(self.element(element), name)

    def set(self, element, **properties):
        for name, value in properties.items():
            set_property(self.element(element), name.replace("_", "-"), value)

    def push(self, item, caps=None, source="source"):
        """Queues a Buffer, an array or bytes."""
        sample = (item if isinstance(item, Buffer) else Buffer(item, caps)).to_sample()
        appsrc = self.element(source)
        buffer = call("gst_mini_object_ref", "p:p", call("gst_sample_get_buffer", "p:p", sample))
        call("gst_app_src_set_caps", "v:pp", appsrc, call("gst_sample_get_caps", "p:p", sample))
        native.unref(sample)  # first, so that the buffer arrives writable
        call("gst_app_src_push_buffer", "i:pp", appsrc, buffer)

    def pull(self, sink="sink"):
        """The next frame."""
        appsink = self.element(sink)
        return self._wait(lambda: self._try_pull(appsink, _POLL_NS), "a frame")

    def try_pull(self, seconds=0.0, sink="sink"):
        """The next frame, or None if none comes in that time."""
        return self._try_pull(self.element(sink), int(seconds * 1e9))

    def finish(self):
        """Ends the stream of "source", waits for EOS and returns the frames still to come."""
        appsrc, appsink = self._find("source", "GstAppSrc"), self._find("sink", "GstAppSink")
        if appsrc:
            call("gst_app_src_end_of_stream", "i:p", appsrc)
        pulled = len(self.frames)

        def drain():
            while appsink and self._try_pull(appsink, 0):
                pass

        def ended():
            drain()
            self.read_bus(0 if self._ended else _POLL_NS)
            return self._ended and not self._error

        try:
            self._wait(ended, "the end of the stream")
        finally:
            drain()
        return self.frames[pulled:]

    def send(self, event, element="source", pad=None):
        """Sends a GstEvent pointer to an element, where an appsrc queues it, or into its pad."""
        if pad:
            return bool(call("gst_pad_send_event", "i:pp", self.pad(element, pad), event))
        return bool(call("gst_element_send_event", "i:pp", self.element(element), event))

    def send_tags(self, tags, **target):
        """`tags` is such as "image-orientation=rotate-90"."""
        taglist = call("gst_tag_list_new_from_string", "p:s", f"taglist,{tags}")
        return self.send(call("gst_event_new_tag", "p:p", taglist), **target)

    def send_custom(self, name, **target):
        """A serialized downstream event."""
        structure = call("gst_structure_new_empty", "p:s", name)
        return self.send(call("gst_event_new_custom", "p:up", 280 << 8 | 6, structure), **target)

    def flush(self):
        """Flushes everything from "source" on, which then begins a new segment."""
        # A flush within a change to PLAYING can leave a stock sink in PAUSED for good.
        self.wait_state()
        self.send(call("gst_event_new_flush_start", "p:"))
        self.send(call("gst_event_new_flush_stop", "p:i", 1))
        self._forget_end()

    def seek(self, position):
        """A flushing, accurate seek to a time in ns."""
        self.wait_state()
        self._forget_end()
        return bool(
            call("gst_element_seek_simple", "i:piuq", self.pointer, _FORMAT_TIME, 3, position)
        )

    def watch(self, element, pad):
        """A list that gains "buffer", or the event's name, for all that passes a pad downstream."""
        seen = []

        def note(_pad, info, _data):
            buffers = 1 << 4
            if c.c_uint.from_address(info).value & buffers:
                seen.append("buffer")
            else:
                event = call("gst_pad_probe_info_get_event", "p:p", info)
                kind = native.GstEvent.from_address(event).type
                seen.append(call("gst_event_type_get_name", "s:u", kind))
            return 1

        self._callbacks.append(_PROBE(note))
        buffers_events_and_flushes = 1 << 4 | 1 << 6 | 1 << 8
        probe = (buffers_events_and_flushes, self._callbacks[-1], None, None)
        call("gst_pad_add_probe", "Q:puppp", self.pad(element, pad), *probe)
        return seen

    def on_buffer(self, element, pad, action):
        """Calls `action()` on the streaming thread, before each buffer passes a pad."""

        def act(_pad, _info, _data):
            action()
            return 1

        self._callbacks.append(_PROBE(act))
        probe = (1 << 4, self._callbacks[-1], None, None)
        call("gst_pad_add_probe", "Q:puppp", self.pad(element, pad), *probe)

    def watch_memory(self, element, pad):
        """A list that gains the host address of the bytes of each buffer that passes a pad."""
        seen = []

        def note(_pad, info, _data):
            buffer, mapped = call("gst_pad_probe_info_get_buffer", "p:p", info), native.GstMapInfo()
            call("gst_buffer_map", "i:ppu", buffer, c.byref(mapped), 1)
            seen.append(mapped.data)
            call("gst_buffer_unmap", "v:pp", buffer, c.byref(mapped))
            return 1

        self._callbacks.append(_PROBE(note))
        probe = (1 << 4, self._callbacks[-1], None, None)
        call("gst_pad_add_probe", "Q:puppp", self.pad(element, pad), *probe)
        return seen

    def read_bus(self, wait_ns=0):
        """Moves what is on the bus to `messages`."""
        while self._bus and (pointer := call("gst_bus_timed_pop", "p:pQ", self._bus, wait_ns)):
            message = _read_message(pointer)
            native.unref(pointer)
            self.messages.append(message)
            self._ended |= message.type == "eos"
            if message.type == "error" and not self._error:
                self._error = message
            wait_ns = 0

    def messages_of(self, kind):
        self.read_bus()
        return [message for message in self.messages if message.type == kind]

    @property
    def records(self):
        """Those of all the frames pulled so far."""
        return [record for frame in self.frames for record in frame.records]

    def _keep(self, reference):
        if reference in self._references:
            call("gst_object_unref", "v:p", reference)
        elif reference:
            self._references.insert(0, reference)
        return reference

    def _find(self, name, gtype=None):
        element = self._keep(call("gst_bin_get_by_name", "p:ps", self.pointer, name))
        if element and gtype and call("g_type_name_from_instance", "s:p", element) != gtype:
            return None
        return element

    def _forget_end(self):
        self.read_bus()
        self._ended = False

    def _try_pull(self, appsink, wait_ns):
        sample = call("gst_app_sink_try_pull_sample", "p:pQ", appsink, wait_ns)
        if not sample:
            return None
        try:
            self.frames.append(Frame(sample))
        finally:
            native.unref(sample)
        return self.frames[-1]

    def _wait(self, poll, what):
        deadline = time.monotonic() + self.timeout
        while not (result := poll()):
            if self._error:
                raise PipelineError(self._error)
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {self.timeout} s for {what}")
            self.read_bus()
        return result


def run(description, timeout=TIMEOUT):
    """Plays a launch string to its end, and returns the stopped Pipeline with what it gathered."""
    with Pipeline(description, timeout=timeout) as pipeline:
        pipeline.finish()
    return pipeline


def play(description, *names):
    """The frames of the appsink, and the `stats` of the named elements."""
    with Pipeline(description) as pipeline:
        frames = pipeline.finish()
        return frames, *(pipeline.get(name, "stats") for name in names)


def process(elements, items, caps=None, timeout=TIMEOUT):
    """The frames that come out of the elements for these Buffers, arrays or bytes."""
    with Pipeline.around(elements, timeout=timeout) as pipeline:
        for item in items:
            pipeline.push(item, caps)
        return pipeline.finish()


def measure(elements, items, caps=None):
    """The records of all the frames that come out, in one list."""
    return [record for frame in process(elements, items, caps) for record in frame.records]
