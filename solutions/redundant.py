def redundant(blocks):
    every = {step[2:] for steps, _ in blocks.values() for step in steps if step[0] == "guard"}

    def through(steps, facts, found):
        for step in steps:
            if step[0] == "call":
                facts = set()
            elif step[0] == "define":
                facts = {fact for fact in facts if fact[0] != step[1]}
            else:
                _, number, pointer, size, kind = step
                found += [number] * (step[2:] in facts)
                facts = facts | {
                    f for f in every if f[0] == pointer and f[1] <= size and kind in (f[2], "store")
                }
        return facts

    top, before = {label: set(every) for label in blocks}, None
    top[next(iter(blocks))] = set()
    while top != before:
        before, found = dict(top), []
        for label, (steps, successors) in blocks.items():
            facts = through(steps, top[label], found)
            for successor in successors:
                top[successor] = top[successor] & facts
    return found
