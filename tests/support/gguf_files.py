"""The smallest GGUF file that `course model` reads."""

import struct


def gguf_with(texts):
    def text(words):
        return struct.pack("<Q", len(words.encode())) + words.encode()

    entries = [
        text("layers") + struct.pack("<II", 4, 36),
        text("tokens") + struct.pack("<IIQ", 9, 8, 2) + text("a") + text("上"),
        text("scores") + struct.pack("<IIQff", 9, 6, 2, 0.5, 1.5),
        *(text(name) + struct.pack("<I", 8) + text(value) for name, value in texts.items()),
    ]
    return b"GGUF" + struct.pack("<IQQ", 3, 0, len(entries)) + b"".join(entries)
