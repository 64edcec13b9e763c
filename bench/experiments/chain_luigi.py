# mypy: disable-error-code="import-not-found,import-untyped,misc"
"""The chain as Luigi tasks: `python chain_luigi.py ACTION...`, with an action for each block."""

import sys
from typing import Any

import luigi
from chain_step import step

ACTIONS = sys.argv[1:]


class Block(luigi.Task):
    number = luigi.IntParameter()

    def requires(self) -> list[Any]:
        return [Block(self.number - 1)] if self.number > 1 else []

    def output(self) -> Any:
        return luigi.LocalTarget(f"{self.number}.txt")

    def run(self) -> None:
        step(f"{self.number - 1}.txt", self.output().path, ACTIONS[self.number - 1])


sys.exit(not luigi.build([Block(len(ACTIONS))], local_scheduler=True, log_level="WARNING"))
