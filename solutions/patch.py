def patch(move, escapes, registers):
    start, end, target = move

    def shift(address):
        return target - start if start <= address < end else 0

    writes = {
        slot + shift(slot): value + shift(owner) for slot, value, owner in escapes if shift(owner)
    }
    return writes, [value + shift(owner) for value, owner in registers]
