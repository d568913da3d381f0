"""Who gets in. Other programs and other sites can reach loopback too."""

import hmac
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LARGEST_REQUEST = 1_000_000


class Guard:
    """Lets through only this computer's requests for the secret address, and none that another site's page makes.

    A refusal is signed with the secret. By that, a tab that has lost its server tells it from any other program on the
    same port, before it gives the secret again.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, prefix = Headers(scope=scope), b"/%s/" % self._token
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        if (
            secrets.compare_digest(scope["raw_path"][: len(prefix)], prefix)
            and host.partition(":")[0] in ("127.0.0.1", "localhost")
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and "transfer-encoding" not in headers
            and int(length) <= _LARGEST_REQUEST
        ):
            return await self._app(scope, receive, send_with_headers)
        signature = {"X-Signature": hmac.new(self._token, scope["raw_path"], "sha256").hexdigest()}
        refusal = PlainTextResponse("Open the whole address that 'aocones review' printed.", 403, signature)
        return await refusal(scope, receive, send_with_headers)
