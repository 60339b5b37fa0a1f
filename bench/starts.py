"""What needs no account: how long the program takes to start, and to export."""

from collections.abc import Iterator
from pathlib import Path

from bench import files
from bench.figures import Figure
from bench.programs import KUBEWRIGHT, NO_ACCOUNT, Ran, folder, median


def export(place: Path, document: dict) -> Ran:
    command = (
        "export",
        "cloudformation",
        "--offline",
        "-f",
        files.write(place, document),
        "--out",
        place / "out",
    )
    return median(7, KUBEWRIGHT, *command, env=NO_ACCOUNT)


def measure() -> Iterator[Figure]:
    yield Figure("--help", median(15, KUBEWRIGHT, "--help", env=NO_ACCOUNT).seconds, 0.15, "s")
    with folder() as place:
        yield Figure("Offline export of the large file", export(place, files.large()).seconds, 0.6, "s")
        wide = export(place, files.wide(100))
    yield Figure("Offline export of 100 groups and 200 service accounts", wide.seconds, 2, "s")
    yield Figure("Its memory", wide.megabytes, 200, "MB")
