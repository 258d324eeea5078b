"""A run's counters, one for each source, with the file and the broker that their events go to."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from streamshape.outline import Message
from streamshape.streaming.counting.counter import LEAST_SCORE, Counter
from streamshape.streaming.counting.mqtt import MqttPublisher
from streamshape.streaming.counting.options import CountingOptions
from streamshape.streaming.counting.places import Places, check_in_frame
from streamshape.streaming.counting.table import EventTable
from streamshape.streaming.forks import OwnStack
from streamshape.streaming.line_file import LineFile

log = logging.getLogger(__name__)


class Counters:
    def __init__(
        self,
        places: dict[str, Places],
        labels: Sequence[str],
        table: EventTable | None,
        mqtt: MqttPublisher | None,
    ) -> None:
        self._places, self._table, self._mqtt = places, table, mqtt
        self._counters = {source: Counter(own, labels) for source, own in places.items()}

    def check_first_frame(self, source: str, size_wh: tuple[int, int]) -> None:
        check_in_frame(self._places.get(source, {}), size_wh)

    def count(self, message: Message) -> None:
        """Add its events and counts to an outline message, if its source has places, and pass them on."""
        if counter := self._counters.get(message["source"]):
            message.update(counter.count(message))
            if self._mqtt:
                self._mqtt.publish(message)
            if self._table:
                self._table.write(message["events"])

    def report(self, health: Message) -> None:
        if self._mqtt:
            self._mqtt.report(health)


@contextmanager
def open_counters(options: CountingOptions, labels: Sequence[str], threshold: float) -> Iterator[Counters]:
    """If the block ends by itself and events never reached the broker, that is an error."""
    if options.places and threshold < LEAST_SCORE:
        log.warning("outlines that score below %g are reported, but not counted", LEAST_SCORE)
    with OwnStack() as stack:
        table = None
        if options.events:
            table = EventTable(stack.enter_context(LineFile(options.events, "--events", options.inputs)))
        mqtt = stack.enter_context(MqttPublisher(options.broker)) if options.broker else None
        yield Counters(options.places, labels, table, mqtt)
