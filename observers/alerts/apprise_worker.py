"""The process that runs Apprise: a line of JSON in for each message, and a line out when it has been tried."""

import json
import logging
import os
import signal
import sys
import threading
from typing import TextIO

from apprise import Apprise, AppriseAsset, NotifyFormat

_one_answer_at_a_time = threading.Lock()


def _send(answers: TextIO, number: int, target: str, title: str, text: str) -> None:
    sent = False
    try:
        sender = Apprise(asset=AppriseAsset(app_id="Pricewire", app_desc="Pricewire", async_mode=False))
        if service := Apprise.instantiate(target, asset=sender.asset):
            sender.add(service)
            sent = bool(sender.notify(text, title, body_format=NotifyFormat.TEXT))
    finally:
        with _one_answer_at_a_time:
            print(json.dumps([number, sent]), file=answers, flush=True)


def main() -> None:
    # Ctrl-C reaches the whole process group. This process ends when its parent closes the pipe, or dies.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        threading.Thread(target=_send, args=[answers, *json.loads(line)], daemon=True).start()
    os._exit(0)


if __name__ == "__main__":
    main()
