"""The command line, for tests of logins: it can reach nothing but this machine."""

import os
import sys

from openai.auth import WorkloadIdentityAuth

from prompt_eval.commands import main


def only_loopback(event: str, arguments: tuple) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host != "127.0.0.1":
            os.write(2, f"Traceback (most recent call last): a test reached for {host}\n".encode())
            os._exit(99)


sys.addaudithook(only_loopback)
# The one address that no variable can change.
WorkloadIdentityAuth.__init__.__kwdefaults__["token_exchange_url"] = os.environ["TEST_OPENAI_EXCHANGE"]
main()
