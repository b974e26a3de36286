"""The routes, error pages and guards of the console."""

import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from gitjournal.journal.spaces import Space, Spaces
from tests.harness import eventually, run, session_calls
from tests.web.console import PAGES, console


def test_requests_from_other_sites_are_refused(site):
    followed = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    for headers in ({}, {"Host": "localhost:9000"}, followed):
        assert site.get("/", headers).status == 200
    for headers in (
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "null"},
        {"Origin": "http://other.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"},
    ):
        assert site.get("/", headers).status == 403, headers


def test_every_response_has_security_headers(site):
    for path in (*PAGES, "/nowhere", "/static/console.js"):
        headers = site.get(path).headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["X-Frame-Options"], headers["Referrer-Policy"]) == ("DENY", "same-origin")
        assert "Access-Control-Allow-Origin" not in headers


def test_only_a_valid_post_from_the_console_is_accepted(site, alice):
    flag = alice.flag("Stuck")
    path = f"/entries/{flag}"
    refused = [
        site.post(path, token=""),
        site.post(path, token="wröng"),
        site.post(path, {"Origin": "http://other.example"}),
        site.post(path, {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}),
    ]
    assert [reply.status for reply in refused] == [403] * 4
    assert "larger than 1 MiB" in site.post(path, text="x" * (1 << 20)).text
    assert not alice.get(flag)["resolved"]
    assert site.post(path, {"Origin": site.address}).status == 303
    assert alice.get(flag)["resolved"]


def test_a_form_redirects_only_within_the_console(site):
    assert site.post("/", back="/board?offset=3").headers["location"] == "/board?offset=3"
    for back in ("//other.example", "/\\other.example", "/\t/other.example", "https://other.example"):
        assert site.post("/", back=back).headers["location"] == f"/?space={site.space}"


def test_bad_addresses_get_a_page_that_names_the_cause(site):
    cases = [
        ("/nowhere", {}, 404, "no such page"),
        ("/entries/123", {}, 404, "starts with 123"),
        ("/entries/" + "9" * 5000, {}, 400, "is not an id"),
        ("/", {"since": "soon"}, 400, "a date"),
        ("/", {"entries_shown": "-1"}, 400, "must be a number"),
        ("/files", {"path": "../other"}, 400, "outside the project"),
        ("/", {"q": "x" * 2001}, 400, "2,000"),
        ("/activity", {"period": "aeon"}, 400, "Day, Week, Month"),
        ("/board", {"space": "other"}, 409, "No space is named"),
    ]
    for path, query, status, cause in cases:
        page = site.get(path, **query)
        assert (page.status, cause in page.text) == (status, True), page.text
    assert site.get("/", path="x", self="y", offset="0").status == 200


def test_only_a_personal_console_shows_private_notes(site, home):
    env = {"GITJOURNAL_HOME": home}
    with session_calls(home=home) as call:
        call("create_entry", content="A private worry")
    Spaces(home).add(Space("personal", home / "personal"))
    for space in (None, site.space, "personal", str(home / "personal")):
        assert "worry" not in site.get("/", space=space, personal="true").text
    with console("--personal", "--model", "off", env=env) as private:
        assert "A private worry" in private.get("/").text
        assert "worry" not in replace(private, space=site.space).get("/").text


def test_a_personal_console_searches_by_meaning(tmp_path, model_folder):
    with session_calls(home=tmp_path) as call:
        call("create_entry", content="A private worry")
    with console("--personal", "--model", model_folder, env={"GITJOURNAL_HOME": tmp_path}) as private:
        eventually(lambda: "closest in meaning" in private.get("/", q="anxiety").text)


def test_a_personal_console_syncs_team_journals(site, home, alice, bob):
    flag = alice.flag("Stuck")
    with console(
        "--personal", "--interval-ms", 250, "--model", "off", env={"GITJOURNAL_HOME": home}
    ) as private:
        team = replace(private, space=site.space)
        bob.add("News from Bob")
        bob.sync()
        eventually(lambda: "News from Bob" in team.get("/").text)
        team.post(f"/entries/{flag}")
    bob.sync()
    assert bob.get(flag)["resolved"]


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run("web", "--port", taken.getsockname()[1], status=1).stderr


def submit_twice(site):
    page = site.get("/conflicts")
    form = {name: page.field(name) for name in ("once", "entry", "digest")}
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: site.post("/conflicts", text="Retry 7 times.", **form), range(2))
    return first, second


def test_a_form_submitted_twice_runs_once(site, contested):
    first, second = submit_twice(site)
    assert (first.status, second.status) == (303, 303)
    notice = site.follow(second)
    assert "Settled the conflict in “Retry 7 times.”" in notice.text
    assert "Settled" not in site.follow(first).text


def test_a_form_submitted_twice_can_be_undone(site, alice, contested):
    _, second = submit_twice(site)
    notice = site.follow(second)
    site.post("/undo", commits=notice.field("commits"))
    assert alice.get(contested)["has_conflicts"]
