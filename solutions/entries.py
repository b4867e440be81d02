def permission_at(entry, base, size, address):
    return entry >> 14 - 2 * ((address - base) // (size // 8)) & 3


def build(regions, base, size):
    entry = 0
    for low in range(base, base + size, size // 8):
        high = low + size // 8
        inside = [
            (min(end, high) - max(start, low), p)
            for start, end, p in regions
            if start < high and low < end
        ]
        levels = {p for _, p in inside}
        if sum(length for length, _ in inside) < high - low:
            levels.add(0)
        if len(levels) > 1:
            return None
        entry = entry << 2 | levels.pop()
    return entry


def split(entry):
    return [0x5555 * (entry >> 14 - 2 * (index // 4) & 3) for index in range(32)]
