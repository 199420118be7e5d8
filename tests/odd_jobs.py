"""Jobs that misbehave on request. Workers import them from here."""

import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path

from csp_iu.batch.job import Exit, Job, Outcome
from csp_iu.io.output import atomic_write


@dataclass(frozen=True)
class OddJob(Job):
    name: str = ""
    folder: Path = Path()

    @property
    def data(self):
        return []

    @property
    def result_files(self):
        return [self.folder / f"{self.name}.txt"]

    def work(self):
        if self.name == "die":
            os._exit(9)
        if self.name == "raise":
            raise ZeroDivisionError("odd")
        if self.name == "noisy":
            print("stray words", flush=True)
            logging.getLogger("csp_iu.odd").warning("take note")
        if self.name == "slow":
            time.sleep(0.3)
        try:
            with atomic_write(self.outputs[0]) as partial:
                partial.write_text("half")
                if self.name.startswith("wait"):
                    (self.folder / f"{os.getpid()}.pid").touch()
                    for _ in range(3000):
                        time.sleep(0.01)
                partial.write_text("whole")
        except KeyboardInterrupt:
            return Outcome({"best": "so far"}, Exit.INTERRUPTED)
        return Outcome({"pid": os.getpid(), "threads": os.getenv("NUMBA_NUM_THREADS")}, Exit.ANSWER)


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError
