"""Jobs that misbehave on request. Workers import them from here."""

import logging
import os
import time
from dataclasses import dataclass
from functools import partial

from csp_iu.batch.inputs import Inputs
from csp_iu.batch.job import Job
from csp_iu.io.output import atomic_write
from csp_iu.io.runs.names import Outputs
from csp_iu.io.runs.owner import Owner
from csp_iu.tasks.results import Exit, Result


@dataclass(frozen=True)
class Odd(Result):
    facts: dict

    @property
    def is_final(self):
        return "best" not in self.facts

    @property
    def exit_status(self):
        return Exit.ANSWER if self.is_final else Exit.INTERRUPTED

    def record(self):
        return self.facts

    def write(self, outputs):
        path = outputs.files["txt"]
        try:
            with atomic_write(path) as unfinished:
                unfinished.write_text("half")
                if self.owner.name.startswith("wait"):
                    (path.parent / f"{os.getpid()}.pid").touch()
                    for _ in range(3000):
                        time.sleep(0.01)
                unfinished.write_text("whole")
            yield path
        except KeyboardInterrupt:
            self.facts["best"] = "so far"


def odd_task(name):
    if name == "die":
        os._exit(9)
    if name == "raise":
        raise ZeroDivisionError("odd")
    if name == "noisy":
        print("stray words", flush=True)
        logging.getLogger("csp_iu.odd").warning("take note")
    if name == "slow":
        time.sleep(0.3)
    facts = {"pid": os.getpid(), "threads": os.getenv("NUMBA_NUM_THREADS")}
    return Odd(facts, owner=Owner.of("odd", name=name))


def show_nothing(name, result):
    return []


def odd_job(name, folder):
    outputs = Outputs.in_folder(folder, name, ["txt"])
    return Job("odd", Inputs(name), partial(odd_task, name), show_nothing, outputs)


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError
