"""How a run is carried out, as opposed to what it compares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

# Told the stage, and how many of its cases are done of how many.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Options:
    env: Mapping[str, str] = field(repr=False)  # where keys and base URLs are looked up
    cache_dir: Path | None = None
    concurrency: int | None = None
    # These tighten the config's `budget`.
    max_calls: int | None = None
    max_dollars: float | None = None
    # With `shard` (K, N), a run only samples its part into `shard_dir`. Without it, a run merges the
    # shards in `shard_dir` and decides.
    shard: tuple[int, int] | None = None
    shard_dir: Path | None = None
    progress: Progress = lambda stage, done, total: None
    reproduce: str = ""  # the command that repeats the run, without `--suite`
