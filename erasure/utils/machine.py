"""The cores and memory that this process may use, which in a container are not the machine's."""

from joblib import cpu_count


def cores() -> int:
    return int(cpu_count())
