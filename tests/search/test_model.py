import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from gitjournal.search import model_loader as model_module
from gitjournal.search.model import Model
from gitjournal.search.model_download import ModelCache
from gitjournal.search.model_loader import DEFAULT_MODEL, FALLBACK_MODEL, ModelLoader, ModelStatus
from tests.harness import WARM_PYTHON, run

# A forked process has imported the hub's client, which has read its variables already.
AIM_AT_HUB = """
import os, sys
from huggingface_hub import constants, hf_hub_url
address, constants.HF_HUB_CACHE = sys.argv[2:]
constants.HUGGINGFACE_CO_URL_TEMPLATE = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
constants.ENDPOINT, os.environ["HF_TOKEN"] = address, ""
assert hf_hub_url("some/model", "config.json").startswith(address)
"""

LOAD = """
import dataclasses, json, pathlib, sys
from gitjournal.search.model_loader import ModelLoader
loader = ModelLoader(None, pathlib.Path(sys.argv[1]))
loader.start()
sys.stdin.read() or loader.wait(None)
print(json.dumps(dataclasses.asdict(loader.status())))
"""


@pytest.fixture
def transformer(tmp_path):
    """A BERT-style model's files, in miniature."""
    folder = tmp_path / "transformer"
    folder.mkdir()
    vocabulary = {word: number for number, word in enumerate(["[UNK]", "cat", "dog", "car", "bus"])}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["[UNK]"])
    tokenizer.enable_truncation(2)
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    save_file({"embeddings.word_embeddings.weight": table}, folder / "model.safetensors")
    (folder / "config.json").write_text("{}")
    return folder


class Hub(ThreadingHTTPServer):
    """Answers for each model with its folder's files, a status code, or (for None) not at all."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.home, self.models, self.asked, self.closing = home, {}, threading.Event(), threading.Event()
        self.variables, self.tokens, self.proxied = {}, {None}, False
        """The client's own variables; the tokens that are let in; whether it came by SOCKS."""

    def start_client(self):
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        address, folder = f"http://127.0.0.1:{self.server_port}", str(self.home / "hub")
        if "WARM_PYTHON" in environment and not self.variables:
            command = [*WARM_PYTHON, "-c", AIM_AT_HUB + LOAD, str(self.home / "cache"), address, folder]
        else:
            environment |= {"HF_ENDPOINT": address, "HF_HOME": folder, "HF_TOKEN": "", **self.variables}
            command = [sys.executable, "-c", LOAD, str(self.home / "cache")]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, env=environment, text=True, **pipes)

    def load_default(self):
        return status_of(self.start_client())


def status_of(client, instruction=""):
    output, errors = client.communicate(instruction)
    assert (client.returncode, errors) == (0, "")
    return ModelStatus(**json.loads(output))


class HubHandler(BaseHTTPRequestHandler):
    def handle(self):
        """Plays the SOCKS 5 proxy too, for a client that greets it as one."""
        if self.rfile.peek(1)[:1] == b"\x05":
            self.rfile.read(3)
            self.wfile.write(b"\x05\x00")
            self.wfile.write(b"\x05\x00" + self.rfile.read(10)[2:])
            self.server.proxied = True
        super().handle()

    def do_GET(self):
        self.server.asked.set()
        name, _, file = self.path[1:].partition("/resolve/main/")
        answer = self.server.models.get(name, 404)
        if self.headers.get("Authorization") not in self.server.tokens:
            answer = 401
        if answer is None:
            self.server.closing.wait()
            return
        body = b"" if isinstance(answer, int) else (answer / file).read_bytes()
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_off_loads_nothing(tmp_path):
    loader = ModelLoader("off", tmp_path)
    assert (loader.wait(None), loader.status()) == (None, ModelStatus("off"))


def test_status_does_not_start_loading(tmp_path):
    assert ModelLoader(None, tmp_path).status() == ModelStatus("idle", DEFAULT_MODEL)


def test_a_model2vec_folder_loads_as_it_is(model_on, model_folder):
    assert model_on.status() == ModelStatus("ready", str(model_folder), 256)


def test_a_missing_model_folder_is_named(tmp_path):
    loader = ModelLoader(str(tmp_path / "typo"), tmp_path / "cache")
    assert loader.wait(None) is None
    assert loader.status().problem.startswith(f"The model folder {tmp_path / 'typo'} does not exist. Set ")


def test_a_missing_model_folder_is_tried_again_later(tmp_path, transformer, monkeypatch):
    monkeypatch.setattr(model_module, "RETRY_SECONDS", 0)
    loader = ModelLoader(str(tmp_path / "typo"), tmp_path / "cache")
    assert loader.wait(None) is None
    transformer.rename(tmp_path / "typo")
    assert loader.wait(None).dimensions == 3


def test_a_folder_without_a_model_is_named(tmp_path):
    loader = ModelLoader(str(tmp_path), tmp_path / "cache")
    assert loader.wait(None) is None
    assert "holds no usable model" in loader.status().problem


def test_a_converted_transformer_truncates_no_text(tmp_path, transformer):
    model = ModelLoader(str(transformer), tmp_path / "cache").wait(None)
    assert model.tokenize(["cat dog car bus"])[0].tolist() == [1, 2, 3, 4]


def test_a_converted_transformer_ignores_special_tokens(tmp_path, transformer):
    model = ModelLoader(str(transformer), tmp_path / "cache").wait(None)
    assert (model.norms > 0).tolist() == [False, True, True, True, True]


def test_a_damaged_conversion_is_made_again(tmp_path, transformer):
    first = ModelLoader(str(transformer), tmp_path / "cache").wait(None)
    (weights,) = tmp_path.glob("cache/*/model.safetensors")
    weights.write_bytes(b"junk")
    assert ModelLoader(str(transformer), tmp_path / "cache").wait(None).fingerprint == first.fingerprint


def test_the_default_model_is_downloaded_only_once(hub, model_folder):
    hub.models = {DEFAULT_MODEL: model_folder}
    assert hub.load_default() == ModelStatus("ready", DEFAULT_MODEL, 256)
    shutil.rmtree(hub.home / "hub")
    hub.asked.clear()
    assert hub.load_default().state == "ready"
    assert not hub.asked.is_set()


def test_a_model_that_does_not_load_is_kept_until_another_is_downloaded(hub, model_folder):
    folder = ModelCache(hub.home / "cache").folder_of(DEFAULT_MODEL)
    shutil.copytree(model_folder, folder, ignore=shutil.ignore_patterns("prepared", "tokenizer.json"))
    hub.models = {DEFAULT_MODEL: 400}
    assert hub.load_default().state == "failed"
    assert (folder / "model.safetensors").exists()
    hub.models = {DEFAULT_MODEL: model_folder}
    assert hub.load_default().state == "ready"


def test_an_interrupted_download_is_made_again(hub, model_folder):
    draft = hub.home / "cache" / f"{DEFAULT_MODEL.replace('/', '--')}.draft"
    draft.mkdir(parents=True)
    (draft / "model.safetensors").write_bytes(b"half")
    hub.models = {DEFAULT_MODEL: model_folder}
    assert hub.load_default().state == "ready"
    assert not draft.exists()


def test_a_refused_download_makes_every_process_use_the_fallback(hub, transformer):
    hub.models = {DEFAULT_MODEL: 403, FALLBACK_MODEL: transformer}
    clients = [hub.start_client(), hub.start_client()]
    for client in clients:
        client.stdin.close()
        client.stdin = None
    assert [status_of(client, None) for client in clients] == [ModelStatus("ready", FALLBACK_MODEL, 3)] * 2
    hub.asked.clear()
    assert hub.load_default().name == FALLBACK_MODEL
    assert not hub.asked.is_set()


@pytest.mark.parametrize("answer", [400, 403])
def test_a_hub_that_serves_nothing_is_asked_for_the_default_again(hub, transformer, answer):
    hub.models = {DEFAULT_MODEL: answer, FALLBACK_MODEL: answer}
    assert "GITJOURNAL_MODEL" in hub.load_default().problem
    hub.models = {DEFAULT_MODEL: transformer, FALLBACK_MODEL: transformer}
    assert hub.load_default().name == DEFAULT_MODEL


@pytest.mark.parametrize("let_in", [None, "Bearer mine"], ids=["the token is stale", "a mirror wants it"])
def test_a_token_is_sent_only_where_it_is_needed(hub, transformer, let_in):
    hub.models, hub.variables, hub.tokens = {DEFAULT_MODEL: transformer}, {"HF_TOKEN": "mine"}, {let_in}
    assert hub.load_default() == ModelStatus("ready", DEFAULT_MODEL, 3)


def test_the_model_is_downloaded_through_a_socks_proxy(hub, transformer):
    hub.models = {DEFAULT_MODEL: transformer}
    hub.variables = {"ALL_PROXY": f"socks5://127.0.0.1:{hub.server_port}"}
    assert (hub.load_default(), hub.proxied) == (ModelStatus("ready", DEFAULT_MODEL, 3), True)


def test_the_demo_ends_well_with_a_model_that_misses_its_question(transformer):
    shown = run("demo", env={"GITJOURNAL_MODEL": transformer}).stdout
    assert ("misses the decision with this model" in shown, "resolved by Bob" in shown) == (True, True)


@pytest.mark.cold
def test_a_hanging_hub_does_not_block_exit(hub):
    hub.models = {DEFAULT_MODEL: None}
    client = hub.start_client()
    assert hub.asked.wait(60)
    assert status_of(client, "exit now").state == "loading"


def test_a_model_is_prepared_again_only_after_damage_or_a_change(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "own", ignore=shutil.ignore_patterns("prepared"))
    before, plain = sorted(folder.iterdir()), Model("plain", folder)

    def load():
        model = ModelCache(tmp_path / "cache").load(str(folder))
        assert (model.table == plain.table).all()
        assert model.tokenize(["Wörld ☃ a_b"])[0].tolist() == plain.tokenize(["Wörld ☃ a_b"])[0].tolist()
        (table,) = tmp_path.glob("cache/*/table.npy")
        return table, table.stat().st_mtime_ns

    table, made = load()
    assert load() == (table, made)
    table.write_bytes(table.read_bytes()[:-4] + b"\x01\x02\x03\x04")
    made = load()[1]
    (folder / "config.json").touch()
    assert (load()[1] != made, sorted(folder.iterdir())) == (True, before)
