def walk(read, root, address):
    table = root
    for level in (4, 3, 2, 1):
        size = 1 << 12 + 9 * (level - 1)
        entry = read(table + 8 * (address // size % 512))
        if not entry & 1:
            return None
        table = entry >> 10 << 12
        if entry & 6:
            return address - address % size, table, size, bool(entry & 4)
    return None


def lookup(tlb, process, address):
    for index, (owner, mapping) in enumerate(tlb):
        if owner == process and mapping[0] <= address < mapping[0] + mapping[2]:
            return mapping, [*tlb[:index], *tlb[index + 1 :], tlb[index]]
    return None, tlb


def fill(tlb, capacity, process, mapping):
    return [*tlb, (process, mapping)][-capacity:]
