"""What a recording has lost. FFmpeg steps over most damage without an error, so each format is asked."""

import av
from av.container import InputContainer

SHORTFALL_SECONDS = 0.5  # a file that ends this long before its stated length was cut
EARLY_PICTURES = 3  # a break in MPEG-TS is flagged on a picture up to this far before it
MATROSKA_OVERHEAD_BYTES = 256  # more than lies between two blocks of a whole file
_STATES_ITS_LENGTH = ("mov", "matroska")
_TRANSPORT_PACKET_BYTES = (188, 192, 204)
_AVI_LENGTH_UNKNOWN = 1 << 30  # what FFmpeg writes to a pipe


class Damage:
    """Is shown every packet of a container, and what became of those of its video `stream`."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.decoded = self._undecodable = self._spoilt = 0
        self._format, self._stream = container.format.name, stream
        self._seconds, self._bytes = (container.duration or 0) / av.time_base, container.size or 0
        self._indexed = len(stream.index_entries)  # now, since reading adds to it
        self._reached = 0.0  # seconds, in any stream
        self._pictures = 0  # the stream's packets
        self._last_dts: int | None = None
        self._last_position = self._read_to = 0  # bytes
        self._suspect_until = -1  # a skip in time up to this picture is a loss, not the camera's own
        self._step = self._breaks = 0
        self._withheld: int | None = None  # pictures since a skip in time, while none has given a frame

    def note(self, packet: av.Packet) -> None:
        if not packet.size:
            return
        if packet.pts is not None and packet.time_base:
            self._reached = max(
                self._reached, float((packet.pts + (packet.duration or 0)) * packet.time_base)
            )
        self._note_position(packet)
        if packet.stream.index == self._stream.index:
            self._note_picture(packet)

    def note_frames(self, frames: list[av.VideoFrame] | None) -> None:
        """What one picture was decoded to, or None if that failed."""
        self._undecodable += frames is None
        self.decoded += len(frames or ())
        self._spoilt += sum(frame.is_corrupt for frame in frames or ())
        self._withheld = None if frames or self._withheld is None else self._withheld + 1
        # H.264 holds back, without an error, what depends on lost pictures. One alone may be half a frame.
        self._breaks += self._withheld == 2 and self._pictures > self._suspect_until

    def summary(self, broken_off: str | None) -> str | None:
        """What was lost, if anything. `broken_off` is why reading ended early."""
        if not self.decoded:
            return "no frame could be decoded"
        if self._format.startswith(_STATES_ITS_LENGTH) and self._reached < self._seconds - SHORTFALL_SECONDS:
            return f"cut short after {self.decoded} frames, at {self._reached:.1f} of {self._seconds:.1f} s"
        if broken_off or self._ends_within_a_transport_packet():
            return f"cut short after {self.decoded} frames ({broken_off or 'it ends within a packet'})"
        if missing := self._missing_from_avi():
            return f"cut short or damaged: {missing} of {self._stream.frames} frames are missing"
        faults = {
            "breaks in its data": self._breaks,
            "frames that can't be decoded": self._undecodable,
            "spoilt frames": self._spoilt,
        }
        found = ", ".join(f"{fault}: {count}" for fault, count in faults.items() if count)
        return f"damaged: {self.decoded} frames were read ({found})" if found else None

    def _note_position(self, packet: av.Packet) -> None:
        """Matroska's reader moves on to the next cluster, and only the unread bytes show it."""
        if packet.pos is None:
            return
        if self._format.startswith("matroska") and packet.pos - self._read_to > MATROSKA_OVERHEAD_BYTES:
            self._suspect_until = self._pictures + 1
        # Packets that were laced into one block have one position, and transparency lies beside its picture.
        start = self._read_to if packet.pos == self._last_position else packet.pos
        self._read_to = start + packet.size + sum(extra.data_size for extra in packet.iter_sidedata())
        self._last_position = packet.pos

    def _note_picture(self, packet: av.Packet) -> None:
        self._pictures += 1
        if packet.is_corrupt and self._format in ("mpegts", "hls"):
            # Also flagged where two parts were joined. Time then runs on or starts again, with no loss.
            self._suspect_until = self._pictures + EARLY_PICTURES
        elif packet.is_corrupt:
            self._breaks += 1
        if packet.dts is not None and self._last_dts is not None:
            step, usual = packet.dts - self._last_dts, packet.duration or self._step
            if step > 1.5 * usual > 0 and self.decoded:
                self._breaks += self._pictures <= self._suspect_until
                self._withheld = 0
            self._step = step
        self._last_dts = self._last_dts if packet.dts is None else packet.dts

    def _ends_within_a_transport_packet(self) -> bool:
        lengths = self._bytes, self._bytes - self._last_position  # it may start within one, too
        return (
            self._format == "mpegts"
            and self._bytes > 0
            and all(length % size for length in lengths for size in _TRANSPORT_PACKET_BYTES)
        )

    def _missing_from_avi(self) -> int:
        """Its header counts empty frames too, which are not delivered, but do take up time."""
        stated = self._stream.frames
        if self._format != "avi" or stated >= _AVI_LENGTH_UNKNOWN or self._last_dts is None:
            return 0
        # FFmpeg shortens the duration of a file that is smaller than its header says.
        if self._pictures == self._indexed and (self._stream.duration or 0) >= stated:
            return 0
        return max(stated - self._last_dts - 1, 0)
