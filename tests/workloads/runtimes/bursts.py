"""Does the same work again and again, 30 frames deep, and prints the nanoseconds of a usual burst.

A burst lasts for many samples. The median leaves out those that another program interrupted.
"""

import json
import statistics
import sys
import time

DOCUMENT = {f"key{number}": [number, str(number), {"n": number / 7}] for number in range(200)}


def burst(depth: int) -> int:
    if depth:
        return burst(depth - 1)
    start = time.perf_counter_ns()
    for _ in range(200):
        sorted(json.loads(json.dumps(DOCUMENT)).items(), key=lambda item: str(item[1][1]))
    return time.perf_counter_ns() - start


print(statistics.median(burst(28) for _ in range(int(sys.argv[1]))))
