"""Answers equal those of the Python calls, and what is refused changes nothing."""

import copy
import inspect
import json
import socket
import sys
from contextlib import ExitStack
from select import select

import pytest
from servers import JSON, PATIENCE, rows_of

import latentia as lt
from command_line import CommandLine
from latentia.server import access, calls, limits

TOKEN = "a-token-for-tests-only"
GOOD = {"user": "newcomer", "item": "item-1"}


@pytest.fixture(scope="module")
def server(model, serve_for_all, tmp_path_factory):
    """No test changes its model."""
    model.save(file := tmp_path_factory.mktemp("shop") / "model")
    return serve_for_all(file)


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("recommend", {"users": "user-1"}),
        ("recommend", {"users": ["user-1", "nobody"], "n": 3, "exclude": {"user-1": ["item-2"]}}),
        ("recommend", {"users": "user-1", "only_seen": True, "n": 500}),
        ("recommend", {"users": []}),
        ("recommend_next", {"after": ["item-1", "item-2"], "include_seen": True}),
        ("recommend_next", {"after": {"user": ["a", "b"], "item": ["item-1", "item-2"]}}),
        ("recommend_for", {"ratings": {"item-1": 2.5}, "candidates": ["item-2", "item-3"]}),
        ("similar_items", {"item": ["item-1", "item-2"], "n": 2}),
        ("similar_items", {"item": "item-1", "where": [["price", ">", 30]], "fill": True}),
        ("recommend", {"users": "user-1", "where": [["shelf", "in", ["a"]], ["price", "<", 20]]}),
        (
            "recommend",
            {"users": "user-1", "where": [[["price", "<", 9]], [["shelf", "in", ["a"]]]]},
        ),
        ("recommend_next", {"after": "item-1", "max_per": {"shelf": 1}}),
        ("recommend_users", {"items": ["item-1", "item-2"], "n": 4, "exclude": "user-1"}),
    ],
)
def test_a_list_is_that_of_the_python_call(server, model, call, arguments):
    expected = rows_of(getattr(model, call)(**arguments))
    assert server.post("/" + call.replace("_", "-"), **arguments) == {"rows": expected}


@pytest.mark.parametrize("call", calls.ARGUMENTS)
def test_every_argument_of_a_call_can_be_given(call):
    names = list(inspect.signature(getattr(lt.RatingModel, call)).parameters)[1:]
    assert list(calls.ARGUMENTS[call].__struct_fields__) == names


def test_a_warning_goes_to_each_caller_and_not_to_the_log(server):
    for n in 5, 5, 500:
        [warning] = server.post("/recommend-for", ratings=["item-1", "odd"], n=n)["warnings"]
        assert "'odd'" in warning
    assert "odd" not in server.log


def events(**bad):
    return {"events": [GOOD | {"id": 1}, GOOD | {"id": 1}, GOOD | bad]}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/recommend", b"{", "truncated"),
        ("/recommend", b'{"users": "\xff"}', "cannot be used"),
        ("/recommend", b'{"x": ' + b"[" * 100_000, "unknown field `x`"),
        ("/recommend", {}, "required field `users`"),
        ("/recommend", {"users": "user-1", "n": "5"}, "$.n"),
        ("/recommend", {"users": "user-1", "n": -1}, "n must be"),
        ("/recommend", {"users": "user-1", "n": limits.MAX_N + 1}, "<= 10000"),
        ("/recommend", {"users": [1] * 1001, "n": 1}, "1,001 lists"),
        ("/recommend", {"users": [1] * 11, "n": 10_000}, "100,000 rows"),
        ("/recommend-next", {"after": {"user": [*range(1001)], "item": [1] * 1001}}, "1,001 lists"),
        ("/recommend", {"users": "user-1", "where": [["colour", "=", 1]]}, "colour"),
        ("/recommend", {"users": "user-1", "where": [["price", "<", "low"]]}, "price"),
        ("/recommend-users", {"items": ["item-1"] * 1001}, "1,001 lists"),
        ("/similar-items", {"item": "odd"}, "does not know the item 'odd'"),
        ("/predict", {"users": "user-1", "items": "item-1"}, "predicts no ratings"),
        ("/events", events(user=None), "$.events[2].user"),
        ("/events", events(user="undefined"), "events[2]: the user id"),
        ("/events", events(item=" "), "events[2]: the item id"),
        ("/events", events(time="soon"), "events[2]: the time 'soon'"),
        ("/events", events(time=1_700_000_000_000), "milliseconds"),
        ("/events", events(weight=1e300), "events[2]"),
        ("/events", events(rating=5), "fitted on interactions"),
        ("/events", events(id=""), "$.events[2].id"),
        ("/forget", {}, "forget needs"),
        ("/forget", {"items": [f"item-{n}" for n in range(41)]}, "no data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_its_cause_and_changes_nothing(server, model, path, body, cause):
    status, text = server.request("POST", path, body if type(body) is bytes else json.dumps(body))
    assert status == 400 and cause in json.loads(text)["error"]
    assert server.metric("latentia_unsaved_changes") == 0
    assert server.metric("latentia_users") == len(model.user_ids_)


def test_text_is_never_the_name_of_a_file(server):
    def answers():
        name = str(server.folder / "rows.csv")
        bodies = [("/predict", {"users": name}), ("/forget", {"pairs": name})]
        bodies += [("/events", {"events": name}), ("/recommend-for", {"ratings": name})]
        bodies += [("/recommend-next", {"after": name}), ("/forget", {"users": name})]
        for argument in calls.ARGUMENTS["recommend"].__struct_fields__:
            bodies += [("/recommend", {"users": "user-1", argument: name})]
        return [server.request("POST", path, json.dumps(body)) for path, body in bodies]

    without = answers()
    (server.folder / "rows.csv").write_text("user,item\nuser-1,item-1\nuser-1,item-2\n")
    assert answers() == without


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 415),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        (JSON | {"Origin": "null"}, 403),
        (JSON | {"Origin": "http://localhost:3000"}, 403),
        (JSON | {"Host": "shop.example:8000"}, 403),
        (JSON | {"Host": "127.0.0.1.example"}, 403),
        (JSON | {"Host": "localhost.example"}, 403),
        (JSON | {"Host": "[::1]:8000"}, 200),
        ({"Content-Type": "Application/JSON; charset=utf-8", "Host": "localhost"}, 200),
    ],
)
def test_what_a_web_page_can_send_is_refused(server, headers, status):
    assert server.request("POST", "/events", '{"events": []}', headers)[0] == status


def test_there_are_no_other_pages(server):
    assert server.request("GET", "/health") == (200, '{"status":"ok"}')
    assert server.request("GET", "/events")[0] == 405
    for path in "/", "/schema", "/schema/swagger", "/events/":
        assert server.request("GET", path)[0] == 404
    assert server.metric('latentia_request_seconds_count{route="other",status="404"}') == 4


def test_a_large_body_is_refused_before_it_is_sent(server):
    with server.begin("/events", limits.MAX_BODY_BYTES + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        headers = "Host: localhost\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked"
        size = limits.MAX_BODY_BYTES + 1
        request = f"POST /events HTTP/1.1\r\n{headers}\r\n\r\n{size:x}\r\n{' ' * size}"
        connection.sendall(request.encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_too_many_requests_are_refused_and_slow_ones_make_room(file, serve):
    few = {"MAX_REQUESTS": 4, "MAX_CHANGES": 2, "MAX_BODY_SECONDS": PATIENCE}
    server = serve(file, changed_limits=few)
    body = json.dumps({"events": [GOOD]}).encode()
    with ExitStack() as stack:

        def overfill(path, *start):
            begun = [stack.enter_context(server.begin(path, len(body), *start)) for _ in range(3)]
            [refused] = select(begun, [], [], PATIENCE)[0]
            assert refused.recv(12) == b"HTTP/1.1 503"
            return [each for each in begun if each is not refused]

        server.pause("before append")
        changes = overfill("/events", body)
        assert server.post("/recommend", users="user-1")["rows"]
        overfill("/recommend")
        assert server.request("GET", "/health")[0] == 200
        server.resume("before append")
        assert [each.recv(12) for each in changes] == [b"HTTP/1.1 200"] * 2
    assert server.post("/recommend", users="user-1")["rows"]
    server.kill()
    server = serve(file, changed_limits={"MAX_BODY_SECONDS": 0.1})
    with server.begin("/events", 10) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_ratings_behind_a_token(tmp_path, serve):
    made = lt.datasets.synthetic(30, 20, 300)
    model = lt.Recommender().fit(
        lt.Ratings(made.users, made.items, made.values, ["2024-01-05"] * 300)
    )
    model.save(tmp_path / "model")
    (tmp_path / "token").write_text(TOKEN + "\n")
    server = serve(tmp_path / "model", "--token-file", "token", token=TOKEN)
    for given in {}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": f"Basic {TOKEN}"}:
        for method, path in ("POST", "/forget"), ("GET", "/metrics"), ("GET", "/openapi.json"):
            assert server.request(method, path, headers=JSON | given)[0] == 401
    assert server.request("GET", "/health", headers={})[0] == 200
    assert (
        server.request("GET", "/metrics", None, server.headers | {"Host": "shop.example"})[0] == 200
    )

    rated = {"user": 99, "item": 1, "rating": 4, "time": "2024-02-01T10:00:00Z"}
    server.post("/events", 400, events=[rated, {"user": 99, "item": ""}])
    server.post("/recommend", 400, users=99, unknown="error")
    server.post("/events", events=[rated, {"user": 99, "item": 2, "event": "view"}])
    expected = copy.copy(model).update(lt.Ratings([99], [1], [4], [rated["time"]]))
    expected.update(lt.Interactions([99], [2], kinds=["view"]))
    rows = [{"user": 99, "item": n, "prediction": expected.predict(99, n)} for n in (3, 4)]
    assert server.post("/predict", users=99, items=[3, 4])["rows"] == rows
    assert server.post("/predict", users=[[99, 3], [99, 4]])["rows"] == rows
    [row] = server.post("/predict", users=99, items=3, times="2024-02-01")["rows"]
    assert row["prediction"] == expected.predict(99, 3, times="2024-02-01")
    assert server.post("/forget", pairs=[[99, 1]])["forgotten"]
    assert TOKEN not in server.log


@pytest.mark.parametrize(
    ("options", "token", "cause"),
    [
        ("--host 0.0.0.0", None, "needs a token"),
        ("--host ::", None, "needs a token"),
        ("--host 192.0.2.1", None, "needs a token"),
        ("--host shop.example", TOKEN, "IP address"),
        ("--host ''", None, "IP address"),
        ("--host 0.0.0.0", "", "16 or more"),
        ("--token-file absent", None, "absent"),
        ("", TOKEN, "no such file"),
    ],
)
def test_a_start_is_refused_before_any_bind(options, token, cause, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would bind"))
    monkeypatch.delenv("LATENTIA_TOKEN", raising=False)
    if token is not None:
        monkeypatch.setenv("LATENTIA_TOKEN", token)
    assert cause in CommandLine(capfd)(f"serve no-model {options}", 1).err
    assert not list(tmp_path.iterdir())


def test_a_token_allows_another_address():
    assert access.checked_address("192.0.2.1", TOKEN) == "192.0.2.1"
    assert access.checked_address("localhost", None) == "127.0.0.1"


def test_a_wrong_time_and_a_missing_extra_are_named(monkeypatch, capfd):
    assert "such as 30s" in CommandLine(capfd)("serve no-model --refit-every 0", 2).err
    monkeypatch.setitem(sys.modules, "litestar", None)
    assert "latentia[serve]" in CommandLine(capfd)("serve no-model", 1).err
