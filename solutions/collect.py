def live(roots, heap):
    return set(forward(roots, heap, 0))


def forward(roots, heap, to_space):
    queue = [owner for _, owner in roots] + [each for each in sorted(heap) if heap[each][2]]
    table, free = {}, to_space
    for address in queue:
        if address in table:
            continue
        size, pointers, is_pinned = heap[address]
        table[address] = address if is_pinned else free
        free += 0 if is_pinned else size
        queue += [owner for _, owner in pointers]
    return table


def collect(roots, heap, to_space):
    table = forward(roots, heap, to_space)

    def updated(pointers):
        return [(value - owner + table[owner], table[owner]) for value, owner in pointers]

    blocks = {
        new: (heap[old][0], updated(heap[old][1]), heap[old][2]) for old, new in table.items()
    }
    return updated(roots), blocks
