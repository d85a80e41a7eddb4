"""Seeded damage to a log. A log is handled as a list of frames, each a list of lines."""

import json

from sessions_app.dsh.log.writer import encode, pack


def _packed(frames):
    return b"".join(pack(lines, compressed=True) for lines in frames if lines)


def _any_line(frames, rng):
    return rng.choice([(lines, index) for lines in frames[1:] for index in range(len(lines))])


def cut(frames, rng):
    data = _packed(frames)
    return data[: rng.randrange(len(_packed(frames[:2])), len(data))]


def lose_event(frames, rng):
    lines, index = _any_line(frames, rng)
    del lines[index]


def lose_events(frames, rng):
    for _ in range(rng.randint(2, 5)):
        lose_event(frames, rng)


def lose_frames(frames, rng):
    start = rng.randrange(1, len(frames))
    del frames[start : start + rng.randint(1, 3)]


def double_event(frames, rng):
    lines, index = _any_line(frames, rng)
    lines.insert(index, lines[index])


def double_frame(frames, rng):
    index = rng.randrange(1, len(frames))
    frames.insert(rng.randint(index, len(frames)), frames[index])


def swap_frames(frames, rng):
    index = rng.randrange(1, max(2, len(frames) - 1))
    frames[index : index + 2] = frames[index : index + 2][::-1]


def garble_line(frames, rng):
    lines, index = _any_line(frames, rng)
    lines[index] = lines[index][: rng.randrange(len(lines[index]))]


def flip_byte(frames, rng):
    data = bytearray(_packed(frames))
    data[rng.randrange(len(_packed(frames[:1])), len(data))] ^= 1 << rng.randrange(8)
    return bytes(data)


def zero_bytes(frames, rng):
    data = _packed(frames)
    start, size = rng.randrange(len(_packed(frames[:1])), len(data)), rng.choice([8, 512, 4096])
    return data[:start] + bytes(size) + data[start + size :]


def second_writer(frames, rng):
    """The end of the log once more, written a little later."""
    lines = [line for lines in frames[rng.randrange(1, len(frames)) :] for line in lines]
    frames.append([line.replace(b'"time":1', b'"time":2', 1).replace(b'"time0":1', b'"time0":2', 1) for line in lines])


def _renumbered(change):
    """Damage that the numbering does not give away, as after a repair by hand."""

    def damage(frames, rng):
        change(frames, rng)
        seq = 0
        for lines in frames[1:]:
            for index, event in enumerate(map(json.loads, lines)):
                lines[index] = encode(event | {"seq0" if "seq0" in event else "seq": seq})
                seq += len(event["data"]["dt"]) + 1 if "seq0" in event else 1

    return damage


def blank_event(frames, rng):
    """An event that a plugin's own has overwritten."""
    lines, index = _any_line(frames, rng)
    event = json.loads(lines[index])
    marker = {"ignorable": True} if rng.random() < 0.8 else {}
    lines[index] = encode({"type": "acme/note", "seq": event.get("seq", 0), "time": 1, "data": {}} | marker)


def spoil_field(frames, rng):
    """One key of an event, of its data or of its message is lost, added or given another type."""
    lines, index = _any_line(frames, rng)
    event = json.loads(lines[index])
    owner = rng.choice([event, event["data"], event["data"], event["data"].get("message", event["data"])])
    key = rng.choice([*sorted(owner.keys() - {"type", "content", "message", "data"}), "extra"])
    if owner.pop(key, None) is None or rng.random() < 0.4:
        owner[key] = rng.choice([7, "x", None, [], {}])
    lines[index] = encode(event)


WAYS = {
    way.__name__: way
    for way in (
        *(cut, lose_event, lose_events, lose_frames, double_event, double_frame, swap_frames),
        *(garble_line, flip_byte, zero_bytes, second_writer, blank_event, spoil_field),
    )
} | {"lose_and_renumber": _renumbered(lose_event), "double_and_renumber": _renumbered(double_event)}


def damaged(texts, way, rng):
    """The file, from the text of each of its frames."""
    frames = [text.split(b"\n")[:-1] for text in texts]
    return WAYS[way](frames, rng) or _packed(frames)
