def allows(region, count, address, size, need):
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if region(middle)[0] <= address else (low, middle)
    at = address
    for index in range(low, count):
        start, end, permission = region(index)
        if not start <= at < end or permission < need:
            return False
        at = end
        if at >= address + size:
            return True
    return False
