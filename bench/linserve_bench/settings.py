"""What every part of a run shares."""

from dataclasses import dataclass
from pathlib import Path

RSCRIPT = Path("build/envs/r/bin/Rscript")


@dataclass(frozen=True)
class Settings:
    programs: Path
    data: Path
    scratch: Path
    quick: bool
    repeats: int

    def size(self, full: int) -> int:
        """A count of rows, words or models, which quick mode cuts down."""
        return full // 100 if self.quick else full
