"""As much of the Hub's HTTP interface as `huggingface_hub` uses to push and pull a model, on a loopback port."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import yaml

TOKEN = "test-token"
PART_SIZE = 60_000  # a larger weights file is uploaded in parts, as one of several gigabytes is on the Hub
REPO = r"([^/]+/[^/]+)"


@dataclass
class Repository:
    private: bool
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def sha(self):
        return hashlib.sha1(repr(sorted(self.files.items())).encode()).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.parts, self.refuses_parts = {}, {}, False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        for pattern, route in self.routes.items():
            if match := re.fullmatch(pattern, urlsplit(self.path).path):
                return route(self, *match.groups())
        return self.send({"error": "no such route"}, 404)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def send(self, content, status=200, **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(content)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def readable(self, name):
        repository = self.server.repositories.get(name)
        if repository and (self.signed_in or not repository.private):
            return repository
        return self.send({"error": "Repository not found"}, 404, X_Error_Code="RepoNotFound")

    def create(self):
        if not self.signed_in:
            return self.send({"error": "Invalid username or password."}, 401)
        request = json.loads(self.body)
        name = f"{request['organization'] or 'me'}/{request['name']}"
        status = 409 if name in self.server.repositories else 200
        private = request.get("private") or request.get("visibility") == "private"
        self.server.repositories.setdefault(name, Repository(private))
        return self.send({"url": f"{self.server.url}/{name}"}, status)

    def validate(self):
        yaml.safe_load(json.loads(self.body)["content"].split("---\n")[1])
        self.send({})

    def info(self, name):
        if repository := self.readable(name):
            siblings = [{"rfilename": path} for path in repository.files]
            self.send({"id": name, "sha": repository.sha, "private": repository.private, "siblings": siblings})

    def tree(self, name):
        if repository := self.readable(name):
            self.send([{"type": "file", "path": path, "size": 0, "oid": ""} for path in repository.files])

    def resolve(self, name, path):
        if repository := self.readable(name):
            if (content := repository.files.get(path)) is None:
                return self.send(b"", 404, X_Error_Code="EntryNotFound", X_Repo_Commit=repository.sha)
            self.send(content, ETag=f'"{hashlib.sha256(content).hexdigest()}"', X_Repo_Commit=repository.sha)
        return None

    def preupload(self, name):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        self.send({"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]})

    def batch(self, name):
        def upload(oid, size):
            address = f"{self.server.url}/parts/{oid}"
            if size <= PART_SIZE:
                return {"href": f"{address}/1"}
            parts = {f"{number + 1:05}": f"{address}/{number + 1}" for number in range(-(-size // PART_SIZE))}
            return {"href": f"{self.server.url}/complete", "header": {"chunk_size": str(PART_SIZE), **parts}}

        objects = [item | {"actions": {"upload": upload(**item)}} for item in json.loads(self.body)["objects"]]
        self.send({"transfer": "multipart", "objects": objects})

    def part(self, oid, number):
        if self.server.refuses_parts:
            return self.send({"error": "storage is full"}, 400)
        self.server.parts.setdefault(oid, {})[int(number)] = self.body
        return self.send(b"", ETag=number)

    def commit(self, name):
        repository = self.server.repositories[name]
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                repository.files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                repository.files[value["path"]] = b"".join(
                    p for _, p in sorted(self.server.parts[value["oid"]].items())
                )
            elif kind == "deletedFile":
                del repository.files[value["path"]]
        self.send({"commitUrl": f"{self.server.url}/{name}/commit/{repository.sha}", "commitOid": repository.sha})

    routes = {  # noqa: RUF012
        "/api/repos/create": create,
        "/api/validate-yaml": validate,
        f"/api/models/{REPO}(?:/revision/.+)?": info,
        f"/api/models/{REPO}/tree/[^/]+": tree,
        f"/api/models/{REPO}/preupload/.+": preupload,
        f"/api/models/{REPO}/commit/.+": commit,
        f"/{REPO}.git/info/lfs/objects/batch": batch,
        f"/{REPO}/resolve/[^/]+/(.+)": resolve,
        r"/parts/(\w+)/(\d+)": part,
        "/complete": lambda self: self.send({}),
    }
