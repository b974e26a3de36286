"""GitHub on 127.0.0.1: git over HTTP, and the parts of the REST API that we use, as documented."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.loopback import HOST, _GitHandler

TOKEN = "workflow-token-of-this-test"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
FORBIDDEN = (403, {"message": "Resource not accessible by integration"}, {})
RATE_LIMITED = (
    403,
    {"message": "API rate limit exceeded for installation ID 1."},
    {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "9999999999"},
)
THROTTLED = (429, {"message": "You have exceeded a secondary rate limit."}, {"retry-after": "3600"})
BAD_GATEWAY = (502, {"message": "Server Error"}, {})


class StandIn(ThreadingHTTPServer):
    """Serves each bare repository under `root` at /OWNER/NAME.git, and the API at /api."""

    def __init__(self, root):
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.root, self.passwords, self.read_only = root, {"x-access-token": TOKEN}, ()
        self.private = {}
        self.jobs, self.runs, self.commits, self.comments, self.pulls = [], [], {}, [], []
        self.annotations = {}
        """Messages by job id, or None for a token without `checks: read`."""
        self.attempts, self.permissions, self.remarks, self.reactions = [], {}, {}, set()
        """A run's conclusions; permissions by login; people's comments by id; the paths of those reacted to."""
        self.logs, self.log_credentials = {}, []
        """Logs by job id; the Authorization header of each download."""
        self.redirects_logs = True
        """GitHub redirects to a storage host. Gitea answers with the log."""
        self.refs, self.pull_commits = [], []
        self.requests = []
        self.errors = {}
        """Responses to return instead, by HTTP method or by path."""
        self.before_push = []
        self.ids = count(1)

    def writes(self):
        return [verb for verb, _ in self.requests if verb != "GET"]

    def route(self, verb, path, query, body):
        repository, rest = re.fullmatch(r"(?:/repos/([^/]+/[^/]+))?(.*)", path).groups()
        match verb, rest.split("/")[1:]:
            case "GET", ["user"]:
                return FORBIDDEN
            case "GET", [] if repository in self.private:
                return 200, {"full_name": repository, "private": self.private[repository]}, {}
            case "GET", ["actions", "runs", _, "jobs"]:
                return self._page(self.jobs, path, query, "jobs")
            case "GET", ["actions", "jobs", number, "logs"] if int(number) in self.logs:
                if self.redirects_logs:
                    return 302, None, {"Location": f"{self.url}/storage/{number}"}
                return 200, self.logs[int(number)], {}
            case "GET", ["actions", "workflows", _, "runs"]:
                runs = [run for run in self.runs if run["head_branch"] == query["branch"]]
                runs = [run for run in runs if run["conclusion"] == query["status"]]
                return self._page(runs[::-1], path, query, "workflow_runs")
            case "GET", ["check-runs", number, "annotations"]:
                if self.annotations is None:
                    return FORBIDDEN
                return self._page(
                    [{"message": text} for text in self.annotations.get(int(number), ())], path, query
                )
            case "GET", ["actions", "runs", _, "attempts", number]:
                return 200, {"conclusion": self.attempts[int(number) - 1]}, {}
            case "GET", ["collaborators", login, "permission"] if login in self.permissions:
                return 200, {"permission": self.permissions[login]}, {}
            case "GET", ["issues" | "pulls", "comments", number] | ["pulls", _, "reviews", number]:
                return 200, {"body": self.remarks[int(number)]}, {}
            case "POST", ["issues" | "pulls", "comments", _, "reactions"] if body == {"content": "+1"}:
                self.reactions.add(rest.removesuffix("/reactions"))
                return 201, body, {}
            case "GET", ["git", "refs", *_]:
                if found := [{"ref": ref} for ref in self.refs if ref.startswith(rest.removeprefix("/git/"))]:
                    return 200, found, {}
            case "GET", ["commits", commit] if commit in self.commits:
                return 200, self.commits[commit], {}
            case "GET", ["pulls", _, "commits"]:
                return self._page(self.pull_commits, path, query)
            case "GET", ["issues", _, "comments"]:
                return self._page(self.comments, path, query)
            case "POST", ["issues", _, "comments"] if len(body["body"]) <= 65_536:
                self.comments.append({"id": next(self.ids), "user": BOT, "body": body["body"]})
                return 201, self.comments[-1], {}
            case "PATCH", ["issues", "comments", number] if len(body["body"]) <= 65_536:
                (comment,) = (comment for comment in self.comments if comment["id"] == int(number))
                comment["body"] = body["body"]
                return 200, comment, {}
            case "DELETE", ["issues", "comments", number]:
                self.comments[:] = [comment for comment in self.comments if comment["id"] != int(number)]
                return 204, None, {}
            case "POST", ["pulls"]:
                self.pulls.append(body | {"html_url": f"{self.url}/{repository}/pull/{next(self.ids)}"})
                return 201, self.pulls[-1], {}
            case "POST" | "PATCH", _:
                return 422, {"message": "Validation Failed"}, {}
        return 404, {"message": "Not Found"}, {}

    def _page(self, items, path, query, key=None):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f'<{self.url}/api{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        shown = items[size * (page - 1) : size * page]
        answer = {"total_count": len(items), key: shown} if key else shown
        return 200, answer, {"Link": following} if items[size * page :] else {}


class _Handler(_GitHandler):
    def do_GET(self):
        if self.path.startswith("/storage/"):
            self.server.log_credentials.append(self.headers.get("Authorization"))
            self._answer(200, {}, self.server.logs[int(self.path.removeprefix("/storage/"))])
            return
        if not self.path.startswith("/api/"):
            if self.command == "POST" and self.path.endswith("git-receive-pack") and self.server.before_push:
                self.server.before_push.pop()()
            super().do_GET()
            return
        address, body = urlsplit(self.path.removeprefix("/api")), json.loads(self._body() or "null")
        self.server.requests.append((self.command, address.path))
        if self.headers.get("Authorization") not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            status, answer, headers = 401, {"message": "Bad credentials"}, {}
        else:
            error = self.server.errors.get(self.command) or self.server.errors.get(address.path)
            status, answer, headers = error or self.server.route(
                self.command, address.path, dict(parse_qsl(address.query)), body
            )
        content = json.dumps(answer).encode() if isinstance(answer, dict | list) else answer or b""
        self._answer(status, headers | {"Content-Type": "application/json"}, content)

    do_POST = do_PATCH = do_DELETE = do_GET


@contextmanager
def stand_in(root):
    with StandIn(root) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def job(name, conclusion, *failed_steps):
    steps = [{"name": "Set up job", "status": "completed", "conclusion": "success"}]
    steps += [{"name": step, "status": "completed", "conclusion": "failure"} for step in failed_steps]
    status = "completed" if conclusion else "in_progress"
    return {"name": name, "status": status, "conclusion": conclusion, "steps": steps}
