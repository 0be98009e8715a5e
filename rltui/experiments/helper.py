"""A helper process of `lanes`: it is sent the trials, then ranges of jobs, and replies to each."""

import os
import pickle
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a user's algorithm writes must not get among the replies.
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), requests), daemon=True).start()
    sys.stdin = open(os.devnull)  # noqa: PTH123, SIM115
    trials = requests.get()
    reply: object = []
    with suppress(Exception):  # It will happen again in a job, and be reported then.
        trials.warm_up()
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        try:
            reply = trials(requests.get())
        except Exception as error:
            reply = error


def _listen(stream: BinaryIO, requests: "SimpleQueue[Any]") -> None:
    """In a thread, so that the process ends with its parent even in the middle of a run."""
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
