def plan(blocks, space, budget):
    ends = [space[0], *(start + size for start, size, _ in blocks)]
    starts = [*(start for start, _, _ in blocks), space[1]]
    holes = list(zip(ends, starts, strict=True))
    best, longest = [], max(end - start for start, end in holes)
    for first in range(len(blocks)):
        for last in range(first, len(blocks)):
            window = range(first, last + 1)
            if blocks[last][2] or sum(blocks[i][1] for i in window) > budget:
                break
            if starts[last + 1] - ends[first] <= longest:
                continue
            outside, moves = [list(hole) for hole in holes[:first] + holes[last + 2 :]], []
            for index in sorted(window, key=lambda i: -blocks[i][1]):
                fitting = [hole for hole in outside if hole[1] - hole[0] >= blocks[index][1]]
                if fitting:
                    hole = min(fitting, key=lambda hole: hole[1] - hole[0])
                    moves.append((index, hole[0]))
                    hole[0] += blocks[index][1]
            if len(moves) == len(window):
                best, longest = moves, starts[last + 1] - ends[first]
    return best
