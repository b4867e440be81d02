from itertools import takewhile


def lookup(entry, word):
    mid, last = entry >> 12 & 15, entry >> 6 & 15
    if word < mid:
        return -(entry >> 18), mid, entry >> 16 & 3
    if word < last:
        return mid, last, entry >> 10 & 3
    return last, 8 + (entry & 15), entry >> 4 & 3


def encode(before, owned, after):
    cuts = [at for at in range(1, 8) if owned[at] != owned[at - 1]]
    if len(cuts) > 2:
        return None
    mid, last = (cuts[0], cuts[-1]) if cuts else (4, 4)
    back = min(15, len(list(takewhile(lambda each: each == owned[0], reversed(before)))))
    reach = min(15, len(list(takewhile(lambda each: each == owned[7], after))))
    return (
        back << 18
        | owned[0] << 16
        | mid << 12
        | owned[mid] << 10
        | last << 6
        | owned[7] << 4
        | reach
    )
