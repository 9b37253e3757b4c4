"""Samples as objects, with the registers of those whose raw data is one of Intel's PEBS records."""

import struct

EVTYPE_GENERIC = 0
EVTYPE_PEBS = 1
EVTYPE_PEBS_LL = 2
EVTYPE_IBS = 3

# A record has the flags, the instruction pointer and 16 registers. Nehalem added four words.
_PEBS_SIZE = 18 * 8
_NEHALEM_SIZE = _PEBS_SIZE + 4 * 8


class PerfEvent:
    """Any sample. Each of these classes counts its instances."""

    event_num = 0

    def __init__(
        self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
        ev_type: int = EVTYPE_GENERIC,
    ) -> None:
        self.name = name
        self.comm = comm
        self.dso = dso
        self.symbol = symbol
        self.raw_buf = raw_buf
        self.ev_type = ev_type
        PerfEvent.event_num += 1

    def show(self) -> None:
        print(
            f"PMU event: name={self.name:>12}, symbol={self.symbol:>24}, "
            f"comm={self.comm:>8}, dso={self.dso:>12}"
        )


class PebsEvent(PerfEvent):
    """A sample with registers."""

    pebs_num = 0

    def __init__(
        self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
        ev_type: int = EVTYPE_PEBS,
    ) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        self.flags, self.ip = struct.unpack_from("2Q", raw_buf)
        self.ax, self.bx, self.cx, self.dx = struct.unpack_from("4Q", raw_buf, 2 * 8)
        self.si, self.di, self.bp, self.sp = struct.unpack_from("4Q", raw_buf, 6 * 8)
        PebsEvent.pebs_num += 1


class PebsNHM(PebsEvent):
    """A sample that also has a load's address, source and latency."""

    pebs_nhm_num = 0

    def __init__(
        self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
        ev_type: int = EVTYPE_PEBS_LL,
    ) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        self.status, self.dla, self.dse, self.lat = struct.unpack_from("4Q", raw_buf, _PEBS_SIZE)
        PebsNHM.pebs_nhm_num += 1


def create_event(name: str, comm: str, dso: str, symbol: str, raw_buf: bytes) -> PerfEvent:
    """An object of the class that the size of the raw data suggests."""
    kind = {_PEBS_SIZE: PebsEvent, _NEHALEM_SIZE: PebsNHM}.get(len(raw_buf), PerfEvent)
    return kind(name, comm, dso, symbol, raw_buf)
