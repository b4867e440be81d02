PAGE = 4096


def negotiate(address, blocks):
    start = address - address % PAGE
    end, before = start + PAGE, None
    while before != (start, end):
        before = start, end
        for low, high, _ in blocks:
            if low < start < high:
                start = low - low % PAGE
            if low < end < high:
                end = high + -high % PAGE
    pinned = any(pin and start <= low < end for low, _, pin in blocks)
    return None if pinned or end - start > 3 * PAGE else (start, end)
