OFFSET_BITS = 20


def translate(table, address, is_write):
    number, offset = divmod(address, 1 << OFFSET_BITS)
    if number not in table:
        return None
    base, size, grows_down, is_writable = table[number]
    if grows_down:
        offset -= (1 << OFFSET_BITS) - size
    if not 0 <= offset < size or (is_write and not is_writable):
        return None
    return base + offset


def make_room(places, number, more, downwards, memory):
    base, size = places[number]
    below = more if downwards else 0
    others = sorted(place for index, place in enumerate(places) if index != number)
    starts = [memory[0], *(low + length for low, length in others)]
    holes = list(zip(starts, [*(low for low, _ in others), memory[1]], strict=True))
    if any(start <= base - below and base - below + size + more <= end for start, end in holes):
        return []
    for start, end in holes:
        if end - start >= size + more:
            return [(number, start + below)]
    if sum(end - start for start, end in holes) < size + more:
        return None
    # Those below the gap slide down, lowest first, and those above it slide up, highest first.
    order = sorted(range(len(places)), key=lambda index: places[index])
    gap = order.index(number) + (not downwards)
    moves, (low, high) = [], memory
    for index in order[:gap]:
        moves.append((index, low))
        low += places[index][1]
    for index in reversed(order[gap:]):
        high -= places[index][1]
        moves.append((index, high))
    return [(index, new) for index, new in moves if new != places[index][0]]
