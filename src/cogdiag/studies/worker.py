"""A local worker process: reads a plan and then tasks, and answers each with a line."""

import json
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor


def serve() -> None:
    # Whatever a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    from cogdiag.studies.replication import replicate

    def answer(plan: str, line: str) -> None:
        try:
            print(replicate(plan, json.loads(line)), file=answers, flush=True)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    plan, pool = sys.stdin.readline(), ThreadPoolExecutor(1)
    for line in sys.stdin:
        pool.submit(answer, plan, line)
    # The driver is done, or dead. Either way nobody waits for a fit in progress.
    os._exit(0)


if __name__ == "__main__":
    serve()
