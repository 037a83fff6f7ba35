"""What the server refuses. After each refusal it measures what it did before."""

import json
import socket

import numpy as np
import pytest
from serving import LOOK, Live, Refused, eventually, noise

BOX = {"x": 3, "y": 2, "width": 5, "height": 4}
REGIONS = "a,x=3,y=2,width=5,height=4; b,cx=4,cy=4,radius=2"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    np.save(path := tmp_path_factory.mktemp("live") / "frames.npy", noise(3, 12, 16))
    server = Live(path, "--paused", "--regions", REGIONS)
    yield server
    server.kill()


@pytest.fixture
def page(server):
    before = server.look_at(0)
    yield server
    after = server.look()
    assert (after["command"], after["frame"]) == (before["command"], before["frame"])


def test_it_listens_on_the_loopback_address_alone(page):
    port = f":{int(page.host.split(':')[1]):04X}"
    with open("/proc/net/tcp") as sockets:
        rows = [line.split() for line in sockets]
    assert [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"] == [
        "0100007F" + port
    ]


@pytest.mark.parametrize("host", ["example.org", "localhost.example.org:80", "127.0.0.1@x", ""])
def test_another_host_is_refused(page, host):
    assert page.fetch("table.csv", Host=host, Origin=f"http://{host}")[0] == 403


def test_a_tunnel_may_have_another_port(page):
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert page.fetch("look", json.dumps(LOOK), **tunnel)[0] == 200


@pytest.mark.parametrize("origin", ["http://example.org", "http://127.0.0.1:1", "null", None])
def test_another_origin_changes_nothing(page, origin):
    assert page.fetch("add", json.dumps(BOX), Origin=origin)[0] == 403
    assert page.fetch("table.csv", Origin=origin)[0] == (403 if origin else 200)


@pytest.mark.parametrize("path", ["/", "/table.csv", "/0123/table.csv", "/%ff/"])
def test_a_path_needs_the_secret(page, path):
    status, said = page.fetch(path)
    assert status == 403
    assert b"whole address" in said


@pytest.mark.parametrize("path", ["../server.py", "%2e%2e/server.py", "./", "look"])
def test_only_the_files_of_the_page_are_served(page, path):
    assert page.fetch(path)[0] == 404


@pytest.mark.parametrize(
    "body", ["", "[]", "{", "[" * 4000, b"\xff", '{"radius": NaN}', "9" * 4090]
)
def test_a_body_must_be_an_object(page, body):
    assert page.fetch("add", body)[0] == 400


@pytest.mark.parametrize("length", ["4097", "-1", "9" * 30, "x"])
def test_a_long_body_is_not_read(page, length):
    assert page.fetch("add", "", **{"Content-Length": length})[0] == 413


@pytest.mark.parametrize(
    ("path", "members", "said"),
    [
        ("add", BOX | {"x": "3,mask=a.npy"}, "x must be a whole number from 0 to 15"),
        ("add", BOX | {"x": 1.5}, "x must"),
        ("add", BOX | {"y": True}, "y must"),
        ("add", BOX | {"width": 14}, "width must be a whole number from 1 to 13"),
        ("add", {"cx": 1, "cy": float("nan"), "radius": 2}, "cy must"),
        ("add", {"cx": 1, "cy": 1, "radius": 10**400}, "radius must"),
        ("add", {"mask": "a.npy"}, "x must"),
        ("change", BOX | {"id": 1, "name": "b"}, "already a region named b"),
        ("change", BOX | {"id": 1, "name": ""}, "1 to 64"),
        ("change", BOX | {"id": 1, "name": "n" * 65}, "1 to 64"),
        ("change", BOX | {"id": 1, "name": "a\nb"}, "control"),
        ("change", BOX | {"id": 1, "name": "a\0b"}, "control"),
        ("change", BOX | {"id": 1, "name": "\ud800"}, "control"),
        ("change", BOX | {"id": 2, "name": "b"}, "keeps its shape"),
        ("change", BOX | {"id": 9, "name": "c"}, "another tab"),
        ("look", LOOK | {"size": [0, 1]}, "size must"),
        ("look", LOOK | {"scale": ["log"]}, "scale must"),
        ("look", LOOK | {"ends": "fixed", "low": 0, "high": float("inf")}, "high must"),
        ("look", LOOK | {"charts": {"tier": 0, "fields": ["file"]}}, "fields must"),
        ("look", LOOK | {"charts": {"tier": 0, "fields": ["sum"] * 4}}, "at most 3"),
        ("pace", {"rate": -1, "loop": False}, "rate must"),
        ("open", {"location": "a.npy"}, "no such request"),
    ],
)
def test_only_checked_values_are_taken(page, path, members, said):
    with pytest.raises(Refused, match=said):
        page.send(path, **members)


def test_regions_are_counted(page):
    made = [page.send("add", **BOX) for _ in range(22)]
    with pytest.raises(Refused, match="24 regions"):
        page.send("add", **BOX)
    for region in made:
        page.send("remove", **region)


def test_connections_are_counted(page):
    def is_served():
        try:
            return page.fetch("")[0] == 200
        except ConnectionError:
            return False

    address = ("127.0.0.1", int(page.host.split(":")[1]))
    idle = []

    def is_full():
        idle.extend(socket.create_connection(address) for _ in range(1 if idle else 64))
        return not is_served()

    eventually(is_full)
    for each in idle:
        each.close()
    eventually(is_served)
