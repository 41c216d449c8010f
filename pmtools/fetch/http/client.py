"""Ask one service, one request at a time, and ask again where that can help."""

import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import quote, urlencode

import requests

from pmtools.errors import first_line
from pmtools.fetch import clock
from pmtools.fetch.http.errors import NotFound, QuotaSpent, RequestFailed, ServiceStopped
from pmtools.fetch.http.journal import Journal, Keep
from pmtools.fetch.http.pace import Pace
from pmtools.fetch.http.service import Refusal, Service, reason_in, seconds_in
from pmtools.fetch.http.session import CA_FILE_VARIABLE, KEY_HEADER, Session
from pmtools.progress import log
from pmtools.table.time.steps import MINUTE

T = TypeVar("T")
Query = Mapping[str, str | int]

# The waits before the second, third and fourth attempt.
BACK_OFF = (timedelta(seconds=1), timedelta(seconds=2), timedelta(seconds=4))
# A longer wait is left to the next run.
LONGEST_WAIT = 5 * MINUTE
# OpenAQ bans keys that are refused again and again.
MAX_RATE_REFUSALS = 3
# After so many requests have failed in a row, the fault is the service's and not a sensor's.
MAX_FAILURES_IN_A_ROW = 10
_LONGEST_REASON = 300


class _TryAgain(Exception):
    def __init__(self, error: RequestFailed | ServiceStopped, wait: timedelta | None = None) -> None:
        # What to raise if this was the last attempt.
        self.error = error
        self.wait = wait


class Client:
    def __init__(self, service: Service, session: Session, journal: Journal, timeout: float, trusted: str) -> None:
        self.service = service
        self._session = session
        self._journal = journal
        self._timeout = timeout
        self._trusted = trusted
        self._key = service.key()
        self._pace = Pace(service.limits)
        self._failures_in_a_row = 0
        self._stop: ServiceStopped | None = None

    @property
    def has_key(self) -> bool:
        return self._key is not None

    def get(
        self, host: str, path: str, query: Query, parse: Callable[[bytes], T], keep: Keep = Keep.NEVER, cost: float = 1
    ) -> T:
        """The parsed reply. `parse` raises ValueError for a body that is cut short or is not what was asked for."""
        target = path
        if query:
            target += "?" + urlencode(query, safe=",:", quote_via=quote)
        url = self.service.origin(host) + target
        kept = self._journal.find(url, keep)
        if kept is not None:
            log.debug(f"{self.service.name}: {target} was kept from an unfinished run")
            # A damaged file is asked for again.
            with suppress(ValueError):
                return parse(kept)

        if self._stop:
            raise self._stop
        log.debug(f"{self.service.name}: {target}")
        try:
            body, parsed = self._with_retries(url, parse, cost)
        except ServiceStopped as stop:
            self._stop = stop
            raise
        except NotFound:
            self._failures_in_a_row = 0
            raise
        except RequestFailed:
            self._count_failure()
            raise
        self._failures_in_a_row = 0
        self._journal.add(url, keep, body)
        return parsed

    def _count_failure(self) -> None:
        self._failures_in_a_row += 1
        if self._failures_in_a_row == MAX_FAILURES_IN_A_ROW:
            self._stop = ServiceStopped(f"{self.service.name} failed {MAX_FAILURES_IN_A_ROW} requests in a row")

    def _with_retries(self, url: str, parse: Callable[[bytes], T], cost: float) -> tuple[bytes, T]:
        back_off = list(BACK_OFF)
        rate_refusals = 0
        while True:
            try:
                body = self._ask(url, cost)
                return body, self._parsed(body, parse)
            except _TryAgain as failure:
                error = failure.error
                wait = failure.wait
            if isinstance(error, QuotaSpent):
                rate_refusals += 1
            if not back_off or rate_refusals == MAX_RATE_REFUSALS:
                raise error
            wait = max(back_off.pop(0), wait or timedelta(0))
            if wait > LONGEST_WAIT:
                raise QuotaSpent(f"{error}, and asks for a wait of {wait / MINUTE:,.0f} minutes")
            log.debug(f"{error}; asking again")
            self._pace.pause(wait)

    def _ask(self, url: str, cost: float) -> bytes:
        self._wait_for_turn(cost)
        self._pace.note(cost)
        response = self._send(url)
        self._heed_rate_headers(response.headers)
        if response.status_code != HTTPStatus.OK:
            raise self._meaning_of(response)
        return response.content

    def _wait_for_turn(self, cost: float) -> None:
        wait = self._pace.time_to_wait(cost)
        if wait > LONGEST_WAIT:
            raise QuotaSpent(f"{self.service.name} allows no more requests for {wait / MINUTE:,.0f} minutes")
        if wait > BACK_OFF[-1]:
            log.info(f"waiting {wait.total_seconds():.0f} s for {self.service.name}'s rate limit")
        if wait:
            clock.sleep(wait)

    def _send(self, url: str) -> requests.Response:
        name = self.service.name
        headers = {KEY_HEADER: self._key} if self._key else {}
        try:
            return self._session.get(url, headers=headers, timeout=self._timeout, verify=self._trusted)
        except requests.RequestException as error:
            cause = _first_cause(error)
            is_unreachable = isinstance(error, requests.ConnectTimeout) or _never_connected(error, cause)
        # These are raised outside the handler, as the library's error holds the request and so the key.
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise ServiceStopped(
                f"{name}'s certificate cannot be verified ({cause.verify_message}); "
                f"give the certificate of its issuer with --ca-file or {CA_FILE_VARIABLE}"
            )
        problem = self._quoted(first_line(cause))
        if is_unreachable:
            raise _TryAgain(ServiceStopped(f"{name} cannot be reached ({problem}); check the network"))
        if isinstance(cause, TimeoutError):
            raise _TryAgain(RequestFailed(f"{name} was silent for {self._timeout:g} s; --timeout allows longer"))
        raise _TryAgain(RequestFailed(f"{name}'s reply broke off ({problem})"))

    def _heed_rate_headers(self, headers: Mapping[str, str]) -> None:
        """The service's count includes other runs with the same key."""
        reset = seconds_in(headers, "x-ratelimit-reset")
        if reset is not None and headers.get("x-ratelimit-remaining", "").strip() == "0":
            self._pace.pause(reset)

    def _meaning_of(self, response: requests.Response) -> Exception:
        status = response.status_code
        reason = self._quoted(reason_in(response.content.decode(errors="replace"), status))
        wait = seconds_in(response.headers, "retry-after")
        if wait is None and status == HTTPStatus.TOO_MANY_REQUESTS:
            wait = seconds_in(response.headers, "x-ratelimit-reset")
        if self.service.judge:
            wait = self.service.judge(Refusal(status, reason, wait)) or wait

        text = f"{self.service.name} answered {status} ({reason})"
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return _TryAgain(QuotaSpent(text), MINUTE if wait is None else wait)
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return _TryAgain(RequestFailed(text), wait)
        if status == HTTPStatus.NOT_FOUND:
            return NotFound(text)
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) and self.service.key_variable:
            return ServiceStopped(f"{text}; check {self.service.key_variable}, and what its plan allows")
        return RequestFailed(text)

    def _parsed(self, body: bytes, parse: Callable[[bytes], T]) -> T:
        try:
            return parse(body)
        except ValueError as error:
            problem = self._quoted(first_line(error))
        raise _TryAgain(RequestFailed(f"{self.service.name}'s reply cannot be read ({problem})"))

    def _quoted(self, text: str) -> str:
        """Another's words, fit for a message. A service may repeat the key that it was sent."""
        if self._key:
            text = text.replace(self._key, "***").replace(quote(self._key, safe=""), "***")
        return text[:_LONGEST_REASON]


def _first_cause(error: BaseException) -> BaseException:
    """The system's own error, which the libraries wrap in several of theirs."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _never_connected(error: requests.RequestException, cause: BaseException) -> bool:
    """Whether the host is unknown or refuses connections. A connection that breaks may be one request's fault."""
    broke_later = isinstance(cause, TimeoutError | ConnectionResetError | BrokenPipeError)
    return isinstance(error, requests.ConnectionError) and isinstance(cause, OSError) and not broke_later
