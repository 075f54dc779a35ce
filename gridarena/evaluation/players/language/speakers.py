"""What answers a prompt: an OpenAI-compatible endpoint, or a Python callable."""

import concurrent.futures
import contextlib
import ipaddress
import json
import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

import httpx

from gridarena.envs.registry import locate
from gridarena.errors import InputError
from gridarena.evaluation.players.language.settings import LanguageSettings

OPENAI_URL, OPENAI_KEY = "https://api.openai.com/v1", "OPENAI_API_KEY"
MOST_RESPONSE_BYTES = 2**22
_WORTH_A_RETRY = (408, 409, 425, 429)  # and every 5xx
_NO_QUOTA = "insufficient_quota"  # a 429 that no waiting cures
_DISPENSABLE = ("max_tokens", "temperature")
_REFUSAL = re.compile("unsupported|not support|deprecated", re.IGNORECASE)
_OUTPUT_LIMIT = "output limit was reached"  # a 400, from a model that has spent its tokens on thinking
_HOW_TO_CHANGE = "llm.extra.<field>=<value> sets a field of the request, and null leaves it out."
_BROKEN_OFF = ("error", "abort", "content_filter")


class Reply(NamedTuple):
    text: str
    is_cut_off: bool = False
    tokens: int = 0


class OutageError(Exception):
    """No reply came, through no fault of the player's."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


class Speaker(ABC):
    url: str | None = None
    is_free = False  # a callable may call anyone
    refused: Collection[str] = ()
    """The fields that its server has refused, as reasoning models do, and that are no longer sent."""

    @abstractmethod
    def __call__(self, prompt: str) -> Reply: ...


class Endpoint(Speaker):
    url: str

    def __init__(self, target: str, settings: LanguageSettings) -> None:
        """`target` is a model's name, or `model@url` or `model@url#KEY_VARIABLE` for an endpoint of its own."""
        model, at, rest = target.partition("@http")
        base_url = os.environ.get("OPENAI_BASE_URL", "")
        url, key_env = settings.url or base_url, settings.key_env
        if at:  # one provider's key must not go to another
            url, _, key_env = f"http{rest}".partition("#")
        try:
            parts = httpx.URL(url)
        except httpx.InvalidURL:
            parts = httpx.URL()
        if not model or parts.scheme not in ("http", "https") or not parts.host:
            raise InputError(
                "llm.url: name a model and its endpoint, as in players=[llm:name] llm.url=http://localhost:8000/v1"
            )
        self._how_to_give_a_key = "name its variable " + ("as in model@url#NAME" if at else "with llm.key_env=NAME")
        if parts.userinfo or parts.query:
            raise InputError(f"llm.url: a key in the URL would be stored with the results; {self._how_to_give_a_key}")
        self.url, self._settings = _chat_url(url), settings
        if key_env and not os.environ.get(key_env):
            raise InputError(f"llm.key_env: ${key_env} should hold the key for {url}, and is not set")
        if not key_env and self.url == _chat_url(base_url or OPENAI_URL):  # the one service that this key is for
            key_env = OPENAI_KEY
        self._key_env = key_env
        self._key = os.environ.get(key_env, "").strip() if key_env else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"llm.key_env: ${key_env} holds characters that no key has")
        self.is_free = _is_this_machine(parts.host) and not self._key
        body = {
            "model": model,
            "temperature": settings.temperature,
            "max_tokens": settings.max_tokens,
            **settings.extra,
        }
        self._body = {key: value for key, value in body.items() if value is not None}
        self.refused: set[str] = set()
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            follow_redirects=False,  # the key and the prompts are for this URL alone
            timeout=settings.timeout_seconds,
            limits=httpx.Limits(max_connections=None),
        )

    def __call__(self, prompt: str) -> Reply:
        body = {key: value for key, value in self._body.items() if key not in self.refused}
        if "max_tokens" in self.refused:
            body.setdefault("max_completion_tokens", self._body["max_tokens"])
        response, content = self._post({**body, "messages": [{"role": "user", "content": prompt}]})
        status = response.status_code
        if status == 400 and _OUTPUT_LIMIT in content:
            return Reply("", is_cut_off=True, tokens=_guess_tokens(prompt, "") + self._settings.max_tokens)
        named = {key for key in _DISPENSABLE if key in body and key in content}
        if status == 400 and named and _REFUSAL.search(content):
            self.refused |= named
            return self(prompt)
        if (status in _WORTH_A_RETRY or status >= 500) and _NO_QUOTA not in content:
            wait = 0.0
            with contextlib.suppress(ValueError):  # it may be a date
                wait = float(response.headers.get("Retry-After", 0))
            raise OutageError(f"status {status}: {_words(content)}", wait)
        if status != 200:
            key = f"Is the key in ${self._key_env}?" if self._key_env else f"To send a key, {self._how_to_give_a_key}."
            advice = {401: key, 403: key, 400: _HOW_TO_CHANGE, 429: "With more quota, the same command and out go on."}
            raise InputError(
                f"{self.url} refused {self._body['model']} with status {status}: {_words(content)} "
                + advice.get(status, "Check llm.url and the name.")
            )
        try:
            answer = json.loads(content)
            choice, usage = answer["choices"][0], answer.get("usage") or {}
            if choice.get("error") or choice.get("finish_reason") in _BROKEN_OFF:
                raise OutageError(f"the provider broke off ({choice.get('finish_reason')})")
            if not isinstance(text := choice["message"].get("content") or "", str):  # its thoughts are other parts
                text = "".join(part["text"] for part in text if part["type"] in ("text", "output_text"))
            tokens = int(usage.get("total_tokens") or _guess_tokens(prompt, text))
            return Reply(text, choice.get("finish_reason") == "length", tokens)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise OutageError("the response is not a chat completion") from None

    def _post(self, body: dict[str, Any]) -> tuple[httpx.Response, str]:
        """The client's own time-out is for each read, so a server that trickles would never meet it."""
        deadline, content = time.monotonic() + self._settings.timeout_seconds, bytearray()
        try:
            with self._client.stream("POST", self.url, json=body) as response:
                for part in response.iter_bytes():
                    content += part
                    if time.monotonic() > deadline or len(content) > MOST_RESPONSE_BYTES:
                        raise OutageError("the response does not end")
        except httpx.HTTPError as error:
            raise OutageError(type(error).__name__) from None
        text = content.decode(errors="replace")
        is_secret = len(self._key) >= 8  # local servers take a word such as "none", which a reply may well hold
        return response, text.replace(self._key, "[the key]") if is_secret else text


class Agent(Speaker):
    """A function from text to text, or a class whose instances are, as TextArena's agents are."""

    def __init__(self, path: str, settings: LanguageSettings) -> None:
        found = locate(path, "players")
        try:
            agent = found() if isinstance(found, type) else found
        except TypeError as error:
            raise InputError(f"players: {path} cannot be made with no arguments ({error}); name an instance") from None
        if not callable(agent):
            raise InputError(f"players: {path} should be callable, from an observation's text to a reply's")
        self._path, self._agent, self._settings = path, agent, settings

    def __call__(self, prompt: str) -> Reply:
        answer: concurrent.futures.Future[Any] = concurrent.futures.Future()
        threading.Thread(target=self._ask, args=(prompt, answer), daemon=True).start()  # one that hangs is left behind
        try:
            text = answer.result(self._settings.timeout_seconds)
        except Exception as error:  # most are a client's, for a server that is down; their words may hold a key
            raise OutageError(type(error).__name__) from None
        if not isinstance(text, str):
            raise InputError(f"players: {self._path} returned a {type(text).__name__}, and it should return text")
        return Reply(text, tokens=_guess_tokens(prompt, text))

    def _ask(self, prompt: str, answer: concurrent.futures.Future[Any]) -> None:
        try:
            answer.set_result(self._agent(prompt))
        except Exception as error:
            answer.set_exception(error)


def _chat_url(base: str) -> str:
    return base.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _words(content: str) -> str:
    return " ".join(content.split())[:300]


def _guess_tokens(prompt: str, reply: str) -> int:
    return (len(prompt) + len(reply)) // 4
