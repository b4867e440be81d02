PAGES = 8192  # after the bitmap: for each page, its permission plus one if it is all alike


def permit(read, write, start, end, permission):
    for page in range(start // 4096, (end + 4095) // 4096):
        write(PAGES + page, permission + 1 if start <= 4096 * page <= end - 4096 else 0)
    for index in range(start // 128, (end + 127) // 128):
        low, high = max(start - 128 * index, 0) // 4, min(end - 128 * index, 128) // 4
        mask = (1 << 2 * high) - (1 << 2 * low)
        old = read(index) if high - low < 32 else 0
        write(index, old & ~mask | mask & 0x5555555555555555 * permission)


def check(read, write, address):
    word, at = read(address // 128), address % 128 // 4
    fields = [word >> 2 * each & 3 for each in range(32)]
    if len(set(fields)) == 1 and read(PAGES + address // 4096):
        return address & -4096, (address & -4096) + 4096, fields[0]
    low, high = at, at + 1
    while low and fields[low - 1] == fields[at]:
        low -= 1
    while high < 32 and fields[high] == fields[at]:
        high += 1
    base = address - address % 128
    return base + 4 * low, base + 4 * high, fields[at]
