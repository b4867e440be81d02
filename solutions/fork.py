def share(table, counts):
    shared, counts = {}, dict(counts)
    for page, (frame, writable, is_cow) in table.items():
        shared[page] = frame, False, writable or is_cow
        counts[frame] += 1
    return shared, counts


def write_fault(entry, counts, allocate, copy):
    frame, _, is_cow = entry
    if not is_cow:
        return None, counts
    if counts[frame] == 1:
        return (frame, True, False), counts
    own = allocate()
    copy(own, frame)
    return (own, True, False), counts | {frame: counts[frame] - 1, own: 1}


def fork_by_patching(copies, escapes, registers):
    shifts = {start: target - start for start, _, target in copies}
    writes = {}
    for slot, value, owner in escapes:
        holder = next(start for start, size, _ in copies if start <= slot < start + size)
        if owner in shifts:
            writes[slot + shifts[holder]] = value + shifts[owner]
    return writes, [value + shifts.get(owner, 0) for value, owner in registers]
