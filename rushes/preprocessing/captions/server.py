"""Requests to an OpenAI-compatible server, patient with outages."""

import logging
import os
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.errors import SetupError, UsageError

T = TypeVar("T")
URL_VARIABLE = "OPENAI_BASE_URL"
PASSING_STATUSES = (408, 409, 425, 429)
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 20.0
FIRST_CONTACT_S = 5.0
"""How long to try an address that has never answered, and is most likely mistyped."""


class OutageError(Exception):
    """Worth trying again."""

    def __init__(self, cause: str, retry_after_s: float = 0, is_unreachable: bool = False) -> None:
        super().__init__(cause)
        self.retry_after_s, self.is_unreachable = retry_after_s, is_unreachable


class RefusedError(SetupError):
    """The server will not take this request, however often it is sent."""

    def __init__(self, message: str, is_about_content: bool) -> None:
        super().__init__(message)
        self.is_about_content = is_about_content


def server_url(config: CaptionConfig) -> str:
    """There is no default address: frames go only where the user sends them."""
    url = config.url or os.environ.get(URL_VARIABLE)
    if not url:
        raise UsageError(
            f"caption.backend=openai needs caption.url or {URL_VARIABLE}, such as http://localhost:8000/v1"
        )
    try:
        CaptionConfig(url=url)
    except ValueError:
        raise UsageError(f"{URL_VARIABLE} must be http(s)://host:port/v1, with no password or query") from None
    url = url.rstrip("/").removesuffix("/chat/completions")
    return url if url.count("/") > 2 else f"{url}/v1"


class Server:
    """Shared by threads. One that is told to wait holds back the others, and one that gives up stops them."""

    def __init__(self, config: CaptionConfig) -> None:
        self._config, self.url = config, server_url(config)
        self._key = os.environ.get(config.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SetupError(f"{config.key_variable} holds characters that a key cannot have")
        self._session = requests.Session()
        self._session.mount(self.url, HTTPAdapter(pool_maxsize=config.concurrency))
        # Clusters often set a proxy for everything. It would get the frames and the key, and not find this machine.
        self._proxies = dict.fromkeys(("http", "https", "all"), "") if _is_loopback(self.url) else {}
        self._quiet_until_s = 0.0
        self._failure: SetupError | None = None
        self._given_up = threading.Event()
        self._warned_s = -float("inf")

    def patiently(self, attempt: Callable[[], T], is_first_contact: bool = False) -> T:
        failing_since_s, pause_s, wake_s = None, FIRST_PAUSE_S, 0.0
        while True:
            while (wait_s := max(self._quiet_until_s, wake_s) - time.monotonic()) > 0 and not self._failure:
                self._given_up.wait(wait_s)
            if self._failure:
                raise self._failure
            try:
                return attempt()
            except OutageError as outage:
                now_s = time.monotonic()
                failing_since_s = failing_since_s or now_s
                limit_s = self._config.patience_s
                if is_first_contact and outage.is_unreachable:
                    limit_s = min(limit_s, FIRST_CONTACT_S)
                if now_s + outage.retry_after_s >= failing_since_s + limit_s:
                    self._give_up(outage, now_s - failing_since_s)
                self._warn(outage, now_s, failing_since_s)
                self._quiet_until_s = max(self._quiet_until_s, now_s + outage.retry_after_s)
                wake_s = min(now_s + pause_s * random.uniform(1, 1.5), failing_since_s + limit_s)
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def request(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """One try. Redirects are not followed, since they would take the frames elsewhere."""
        try:
            reply = self._session.request(
                "POST" if body else "GET",
                f"{self.url}/{path}",
                json=body,
                auth=self._signed,
                timeout=self._config.timeout_s,
                allow_redirects=False,
                proxies=dict(self._proxies),
            )
        except requests.exceptions.SSLError:
            raise SetupError(f"No secure connection to {self.url}. REQUESTS_CA_BUNDLE names certificates.") from None
        except requests.Timeout as error:
            raise OutageError("it timed out", is_unreachable=isinstance(error, requests.ConnectTimeout)) from None
        except requests.RequestException:
            raise OutageError("the connection failed", is_unreachable=True) from None
        if reply.status_code >= 500 or reply.status_code in PASSING_STATUSES:
            raise OutageError(self._said(reply), _retry_after_s(reply))
        if reply.status_code >= 300:
            is_key = reply.status_code in (401, 403)
            check = f"the key in {self._config.key_variable}" if is_key else "caption.url, .model and .frames"
            raise RefusedError(
                f"The caption server {self.url} refused a request: {self._said(reply)}. Check {check}",
                is_about_content=reply.status_code == 400
                and any(code in reply.text for code in ("content_filter", "content_policy")),
            )
        try:
            return reply.json()
        except ValueError:
            raise OutageError(f"its reply is not JSON: {self._said(reply)}") from None

    def _signed(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _said(self, reply: requests.Response) -> str:
        """Some servers quote the key back."""
        text = reply.text.replace(self._key, "[key]") if self._key else reply.text
        return f"HTTP {reply.status_code} {' '.join(text.split())[:300]!r}"

    def _give_up(self, outage: OutageError, waited_s: float) -> None:
        asked = f", and asks for {outage.retry_after_s:.0f} s more" if outage.retry_after_s else ""
        self._failure = SetupError(
            f"The caption server {self.url} has failed for {waited_s:.0f} s{asked}: {outage}. "
            "Check caption.url, or raise caption.patience_s"
        )
        self._given_up.set()

    def _warn(self, outage: OutageError, now_s: float, failing_since_s: float) -> None:
        if now_s + outage.retry_after_s > failing_since_s + FIRST_CONTACT_S and now_s > self._warned_s + 60:
            self._warned_s = now_s
            logging.getLogger("rushes").warning("Waiting for the caption server %s: %s", self.url, outage)


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost"


def _retry_after_s(reply: requests.Response) -> float:
    """Given in seconds or as a date."""
    header = reply.headers.get("Retry-After", "")
    with suppress(InvalidHeader):
        return float(header) if header.replace(".", "", 1).isdecimal() else Retry().parse_retry_after(header)
    return 0
