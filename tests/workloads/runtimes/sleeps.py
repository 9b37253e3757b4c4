"""Prints "ready". Then one thread sleeps for good, and the other again and again."""

import threading
import time


def stuck() -> None:
    time.sleep(600)


def nap() -> None:
    time.sleep(0.01)


threading.Thread(target=stuck, daemon=True).start()
time.sleep(0.1)
print("ready", flush=True)
for _ in range(60_000):
    nap()
