def hoist(blocks, loops):
    def always_runs(label, header, labels):
        waiting, seen = [header], {label}
        while waiting:
            if (block := waiting.pop()) not in seen:
                seen.add(block)
                if any(each == header or each not in labels for each in blocks[block][1]):
                    return False
                waiting += blocks[block][1]
        return True

    moves = {}
    for preheader, header, labels in sorted(loops, key=lambda loop: len(loop[2])):
        steps = [step for label in labels for step in blocks[label][0]]
        for label in labels:
            for step in blocks[label][0]:
                is_steady = step[0] == "guard" and ("define", step[2]) not in steps
                if is_steady and ("call",) not in steps and always_runs(label, header, labels):
                    moves[step[1]] = preheader
    return moves
